"""Fingerprints for those who decode no audio otherwise, such as `split`. Only files that may be copies are decoded."""

import contextlib
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from gmmrec.audio.decoders.headers import tag_size, wav_header
from gmmrec.audio.reading import TELEPHONE_RATE, Reader
from gmmrec.audio.sources import Command, Recording, Source
from gmmrec.corpus.utterance import Utterance
from gmmrec.errors import AudioError
from gmmrec.runtime.parallel.shards import ordered_map
from gmmrec.runtime.progress import progress

MOST_COMPARED_BY_LENGTH = 5000  # Among more files, lengths coincide so often that nearly all would be decoded.
_SAMPLED_BYTES = 64


def find_fingerprints(utterances: Sequence[Utterance], jobs: int) -> dict[int, int]:
    """By row. They serve to compare these utterances with one another, and no others."""
    files = {u.audio.path: u.audio for u in utterances if isinstance(u.audio, Recording)}
    suspects = _alike({path: _sample_of_bytes(path) for path in files})
    if len(files) <= MOST_COMPARED_BY_LENGTH:
        suspects |= _alike({path: _stated_length(path) for path in files})
    sources = [replace(files[path], channel=None) for path in suspects]
    found = progress(ordered_map(_decoded, sources, jobs), "comparing", len(sources))
    return by_row(utterances, {source: value for source, value in zip(sources, found, strict=True) if value})


def by_row(utterances: Sequence[Utterance], decoded: Mapping[Source, int]) -> dict[int, int]:
    """The fingerprints of the audio that was decoded. For the rest, its path or its command stands in."""
    known = {str(source): value for source, value in decoded.items()}
    places = (str(u.audio) if isinstance(u.audio, Recording | Command) else u.features for u in utterances)
    return {row: known.get(place) or hash(place) for row, place in enumerate(places) if place}


def _alike(keys: Mapping[str, object]) -> set[str]:
    counts = Counter(keys.values())
    return {path for path, key in keys.items() if key and counts[key] > 1}


def _sample_of_bytes(path: str) -> tuple[int, bytes] | None:
    """The size of the audio in the file, and some bytes from its middle."""
    with contextlib.suppress(OSError, ValueError):
        if os.path.isfile(path):  # noqa: PTH113 - a pipe cannot be read twice
            with open(path, "rb", buffering=0) as file:  # noqa: PTH123
                wav = wav_header(head := file.read(4096))
                start = wav.start if wav else tag_size(head)
                size = (wav and wav.size) or file.seek(0, os.SEEK_END) - start
                file.seek(start + size // 2)
                return size, file.read(_SAMPLED_BYTES)
    return None


def _stated_length(path: str) -> tuple[int, int] | None:
    import soundfile

    from gmmrec.audio.decoders.mp3 import quietly

    with contextlib.suppress(soundfile.SoundFileError, OSError, TypeError, ValueError), quietly():
        if os.path.isfile(path):  # noqa: PTH113
            with soundfile.SoundFile(path) as sound:
                return sound.frames, sound.samplerate
    return None


def _decoded(source: Source) -> int | None:
    with contextlib.suppress(AudioError):  # Whoever needs the audio reports its fault.
        return Reader(TELEPHONE_RATE, lambda message: None).fingerprint(source)
    return None
