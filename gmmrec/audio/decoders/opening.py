"""Opening a source, and choosing its decoder by its content."""

import contextlib
import io
import os
import shutil
import stat
import tempfile
from collections.abc import Callable, Generator, Iterator
from functools import partial
from typing import IO

import numpy as np

from gmmrec.audio.decoders.arrays import decode_array
from gmmrec.audio.decoders.decoded import Decoded
from gmmrec.audio.decoders.headers import wav_header
from gmmrec.audio.resampling import resample_blocks
from gmmrec.audio.sources import Command, Encoded, Recording, Source, Waveform
from gmmrec.errors import AudioError

HEADERLESS_SUFFIXES = {
    **dict.fromkeys((".al", ".alaw"), "alaw@8000"),
    **dict.fromkeys((".ul", ".ulaw", ".mulaw"), "ulaw@8000"),
    ".gsm": "gsm@8000",
}
_HEAD_BYTES = 1 << 20
PCM16_STEP = np.float32(2**-15)


def decode(source: Source, allow_commands: bool, warn: Callable[[str], None], held: contextlib.ExitStack) -> Decoded:
    """Whatever is opened stays so until `held` closes. Messages leave it to the caller to name the source."""
    if isinstance(source, Waveform):
        return decode_array(source)
    if isinstance(source, Encoded):
        file: IO[bytes] = io.BytesIO(source.data)
        head = source.data[:_HEAD_BYTES]
    elif isinstance(source, Command):
        from gmmrec.audio.commands import command_output

        file = held.enter_context(command_output(source.text, allow_commands))
        head = file.read(_HEAD_BYTES)
    else:
        file, head = _open(source.path, held)
    if not head:
        raise AudioError("it is empty")
    headerless = None if isinstance(source, Command) else source.headerless
    if not headerless and (decoded := plain_wav(head)):
        return decoded
    if not (headerless := headerless or implied_coding(source, head)):
        from gmmrec.audio.decoders.joins import find_parts

        if parts := find_parts(file, head):
            return _decode_parts(file, parts, warn, held)
    return _decode_file(file, head, headerless, warn, held)


def _open(path: str, held: contextlib.ExitStack) -> tuple[IO[bytes], bytes]:
    if "\0" in path:
        raise AudioError("a path cannot hold a null character")
    file = held.enter_context(io.FileIO(path))
    status = os.fstat(file.fileno())
    if stat.S_ISREG(status.st_mode):
        return file, file.read(min(status.st_size, _HEAD_BYTES))
    if not stat.S_ISFIFO(status.st_mode):
        raise AudioError("a device, not an audio file")
    copy = _on_disk(file, held)
    return copy, copy.read(_HEAD_BYTES)


def _on_disk(stream: IO[bytes], held: contextlib.ExitStack) -> IO[bytes]:
    copy = held.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    shutil.copyfileobj(stream, copy)
    copy.seek(0)
    return copy


def plain_wav(head: bytes, scaled: np.ndarray | None = None) -> Decoded | None:
    """A short mono 16-bit WAV file, the bulk of most corpora, is already here whole and needs no library.

    `scaled` is every pair of its bytes as a sample, the header's too, if the caller has those.
    """
    wav = wav_header(head)
    if not (wav and wav.is_mono_pcm16 and wav.rate and wav.size and wav.start + wav.size <= len(head)):
        return None
    if len(head) == _HEAD_BYTES or head.find(b"RIFF", wav.start + wav.size) >= 0:  # Another file may be joined to it.
        return None
    if scaled is None:
        scaled = np.frombuffer(head, "<i2", len(head) // 2) * PCM16_STEP
    samples = scaled[wav.start // 2 :][: wav.size // 2]
    return Decoded(wav.rate, 1, len(samples) / wav.rate, iter([samples[:, None]]), whole_numbers=True)


def implied_coding(source: Source, head: bytes) -> str | None:
    """The coding that a headerless file's name stands for."""
    if head.startswith((b"RIFF", b"NIST_1A", b".snd")):
        return None
    suffix = os.path.splitext(str(source))[1]  # noqa: PTH122
    if isinstance(source, Recording) and len(suffix) == 4 and suffix[3] in "Aa":
        label = source.path[:-1] + ("O" if suffix[3] == "A" else "o")
        if os.path.exists(label):  # noqa: PTH110 - SpeechDat: A10001S1.CSA has its SAM label in A10001S1.CSO.
            return "alaw@8000"
    return HEADERLESS_SUFFIXES.get(suffix.lower())


def _decode_file(
    file: IO[bytes], head: bytes, headerless: str | None, warn: Callable[[str], None], held: contextlib.ExitStack
) -> Decoded:
    from gmmrec.audio.decoders.sndfile import UnknownFormat, decode_with_libsndfile

    try:
        return held.enter_context(decode_with_libsndfile(file, head, headerless, warn))
    except UnknownFormat as error:
        from gmmrec.audio.decoders.ffmpeg import decode_with_ffmpeg, find_container

        if headerless or not (container := find_container(head)):
            raise error from None
    if isinstance(file, io.BytesIO):
        file.seek(0)
        file = _on_disk(file, held)
    return held.enter_context(decode_with_ffmpeg(file, container, warn))


def _decode_parts(
    file: IO[bytes], parts: list[tuple[int, int]], warn: Callable[[str], None], held: contextlib.ExitStack
) -> Decoded:
    """Joined files as one, at the highest rate and with the most channels of any."""

    def each_part(warn: Callable[[str], None]) -> Generator[Decoded]:
        for number, (start, end) in enumerate(parts, 1):
            file.seek(start)
            data, place = file.read(end - start), f"part {number} of {len(parts)}"
            with contextlib.ExitStack() as opened:
                try:
                    yield _decode_file(io.BytesIO(data), data[:_HEAD_BYTES], None, partial(_say, warn, place), opened)
                except AudioError as error:  # A recorder that is stopped may leave just the start of a header.
                    warn(f"{place} is left out: {error}")

    layouts = [(part.rate, part.channels, part.seconds) for part in each_part(lambda message: None)]
    if not layouts:
        raise AudioError(f"none of its {len(parts)} parts is readable as audio")
    rates, counts, lengths = zip(*layouts, strict=True)

    def blocks() -> Iterator[np.ndarray]:
        for part in held.enter_context(contextlib.closing(each_part(warn))):
            for block in resample_blocks(part.blocks, part.rate, max(rates), part.channels):
                if len(block):
                    yield block[:, np.arange(max(counts)) % part.channels]

    return Decoded(max(rates), max(counts), sum(lengths) if all(lengths) else None, blocks())


def _say(warn: Callable[[str], None], place: str, message: str) -> None:
    warn(f"{place}: {message}")
