"""Opening a source, and choosing its decoder by its content."""

import contextlib
import io
import os
import shutil
import stat
import tempfile
from collections.abc import Callable
from typing import IO

import numpy as np

from gmmrec.audio.decoders.arrays import decode_array
from gmmrec.audio.decoders.decoded import Decoded
from gmmrec.audio.decoders.headers import wav_header
from gmmrec.audio.sources import Command, Encoded, Recording, Source, Waveform
from gmmrec.errors import AudioError

HEADERLESS_SUFFIXES = {
    **dict.fromkeys((".al", ".alaw"), "alaw@8000"),
    **dict.fromkeys((".ul", ".ulaw", ".mulaw"), "ulaw@8000"),
    ".gsm": "gsm@8000",
}
_HEAD_BYTES = 1 << 20
_PCM16_STEP = np.float32(2**-15)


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
        file, head = _open(source.path if isinstance(source, Recording) else source.file.name, held)
    if not head:
        raise AudioError("it is empty")
    headerless = source.headerless if isinstance(source, Recording) else None
    if not headerless and (decoded := _plain_wav(head)):
        return decoded
    return _decode_file(file, head, headerless or implied_coding(source, head), warn, held)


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


def _plain_wav(head: bytes) -> Decoded | None:
    """A short mono 16-bit WAV file, the bulk of most corpora, is already here whole and needs no library."""
    wav = wav_header(head)
    if not (wav and wav.is_mono_pcm16 and wav.rate and wav.size and wav.start + wav.size <= len(head)):
        return None
    samples = np.frombuffer(head, "<i2", wav.size // 2, wav.start) * _PCM16_STEP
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
