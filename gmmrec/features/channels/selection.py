"""Giving each person of a call an utterance of their own, and everything else one channel to be read from."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from gmmrec.audio.commands import command_output
from gmmrec.audio.decoders.mono import states_mono
from gmmrec.audio.reading import TELEPHONE_RATE, Reader
from gmmrec.audio.sources import HELD_IN_MEMORY, Command, Crosstalk, Encoded, Source
from gmmrec.corpus.inputs.channels import rereadable
from gmmrec.corpus.inputs.resolving import Channel, select_sources
from gmmrec.corpus.utterance import Utterance
from gmmrec.errors import AudioError
from gmmrec.features.voice.spectra import FRAME_SECONDS
from gmmrec.runtime.options import Runtime
from gmmrec.runtime.parallel.shards import ordered_map
from gmmrec.runtime.parallel.workers import share_out
from gmmrec.runtime.progress import progress

_IN_PHASE = 0.7  # Waveforms less correlated than this would partly cancel in a mix.
_KEPT_OUTPUT_BYTES = 512 << 20  # Of all commands. Those beyond it run again when their audio is needed.


@dataclass(frozen=True)
class _Side:
    audio: Source
    speech: np.ndarray | None = None  # (T,) bool, the speech of its own person. Only in a call.


def select_voices(utterances: list[Utterance], channel: Channel, use_feats: bool, runtime: Runtime) -> list[Utterance]:
    """`select_sources`, where no `channel` means an utterance for each channel that has a voice of its own."""
    if channel is None and not use_feats:
        return _separate(utterances, runtime)
    selected = select_sources(utterances, channel, use_feats, runtime)
    return _without_crosstalk(selected, runtime) if str(channel).lower() == "each" else selected


def select_sides(audio: Source, channel: Channel, runtime: Runtime) -> list[Source]:
    """`select_voices` for one whole recording. Each of several has its `channel`."""
    return [u.audio or audio for u in select_voices([Utterance("", "", audio)], channel, False, runtime)]


def _separate(utterances: list[Utterance], runtime: Runtime) -> list[Utterance]:
    sources = dict.fromkeys(u.audio for u in utterances if u.audio and not u.audio.channel)
    # A command without permission is refused by whoever needs its audio; ready-made features may do without it.
    allowed = (source for source in sources if runtime.allow_commands or not isinstance(source, Command))
    if not (found := _examine([source for source in allowed if not states_mono(source)], runtime)):
        return utterances
    turns: dict[tuple[Source, str], list[Utterance]] = {}
    for utterance in utterances:
        if utterance.audio in found:
            turns.setdefault((utterance.audio, utterance.speaker), []).append(utterance)
    chosen = {key: _sides_of_speaker(found[key[0]], spans) for key, spans in turns.items()}
    selected: list[Utterance] = []
    for utterance in utterances:
        sides = chosen[utterance.audio, utterance.speaker] if utterance.audio in found else []
        if len(sides) > 1:
            heard = [side for side in sides if _speech_frames(side, [utterance])]
            selected += [utterance.as_side(side.audio) for side in heard or sides]
        else:
            selected.append(utterance._replace(audio=sides[0].audio) if sides else utterance)
    return selected


def _sides_of_speaker(sides: list[_Side], segments: Sequence[Utterance]) -> list[_Side]:
    """A list may give each person's turns without their channel. The other's "uh-huh" within them does not count."""
    if len(sides) == 1:
        return sides
    counts = [_speech_frames(side, segments) for side in sides]
    return [
        side
        for side, count in zip(sides, counts, strict=True)
        if count and 2 * count >= min(max(counts), int(np.count_nonzero(np.asarray(side.speech))))
    ]


def _speech_frames(side: _Side, segments: Sequence[Utterance]) -> int:
    spans = (slice(round(u.start / FRAME_SECONDS), u.end and round(u.end / FRAME_SECONDS)) for u in segments)
    return sum(int(np.count_nonzero(np.asarray(side.speech)[span])) for span in spans)


def _without_crosstalk(utterances: list[Utterance], runtime: Runtime) -> list[Utterance]:
    """After `--channel each`, so that it reads the two sides of a call as the default does."""
    channels = list(dict.fromkeys(u.audio for u in utterances if u.audio and u.side))
    numbers = [*(audio.channel for audio in channels), 1]
    # More than two are more likely a batch in an array than a call.
    pairs = {
        replace(channels[at], channel=None): channels[at : at + 2]
        for at in range(len(channels))
        if numbers[at : at + 3] == [1, 2, 1]
    }
    clean: dict[Source | None, Source] = {}
    for whole, sides in _examine(list(pairs), runtime).items():
        if len(sides) == 2:
            clean |= {audio: side.audio for audio, side in zip(pairs[whole], sides, strict=True)}
    return [utterance._replace(audio=clean.get(utterance.audio, utterance.audio)) for utterance in utterances]


def _examine(sources: list[Source], runtime: Runtime) -> dict[Source, list[_Side]]:
    """The sides of each source. One that is to be read as it is has no entry."""
    held = dict(zip(sources, _hold(sources, runtime), strict=True))
    found = {source: [_Side(copy)] for source, copy in held.items() if copy is not source}
    if unsure := [source for source in sources if source not in found or not states_mono(held[source])]:
        shards = share_out([held[source] for source in unsure], runtime)
        results = progress(shards.map(partial(_find_voices, runtime.allow_commands)), "channels", len(unsure))
        for source, voices in zip(unsure, results, strict=True):
            if voices:
                found[source] = [
                    _Side(replace(held[source], channel=channel, crosstalk=crosstalk), speech)
                    for channel, crosstalk, speech in voices
                ]
    return found


def _hold(sources: list[Source], runtime: Runtime) -> Iterator[Source]:
    """Each source, or its content if that is a pipe's, which comes only once, or a command's, which is costly."""
    room = _KEPT_OUTPUT_BYTES * (runtime.scheduler is None)

    def hold(source: Source) -> Source:
        with contextlib.suppress(AudioError, OSError):  # Whoever reads it will report why.
            if not (isinstance(source, Command) and room > 0):
                return rereadable(source)
            with command_output(source.text, runtime.allow_commands) as output:
                if len(data := output.read(HELD_IN_MEMORY)) < HELD_IN_MEMORY:
                    return Encoded(data, str(source))
        return source

    for source, copy in zip(sources, ordered_map(hold, sources, runtime.jobs), strict=True):
        room -= len(copy.data) if isinstance(copy, Encoded) and copy is not source else 0
        yield copy


def _find_voices(allow_commands: bool, source: Source) -> list[tuple[int, Crosstalk | None, np.ndarray | None]]:
    """The channel, crosstalk and own speech of each voice. Empty if the channels are best mixed, or cannot be read."""
    try:
        if Reader(TELEPHONE_RATE, lambda message: None, allow_commands).count_channels(source) == 1:
            return []
        from gmmrec.features.channels.tracks import read_tracks
        from gmmrec.features.channels.voices import as_crosstalk, distinct_voices, leaked_frames

        tracks, correlations = read_tracks(source, allow_commands)
    except AudioError:
        return []
    if len(voices := distinct_voices(tracks)) > 1:
        leaks = [leaked_frames(voice, voices) for voice in voices]
        return [
            (voice.channel, as_crosstalk(voice, leaked), voice.speech & ~leaked)
            for voice, leaked in zip(voices, leaks, strict=True)
        ]
    is_spoilt_by_mixing = voices and np.abs(correlations[voices[0].channel - 1]).min() < _IN_PHASE
    return [(voices[0].channel, None, None)] if is_spoilt_by_mixing else []
