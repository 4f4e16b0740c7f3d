"""Decoding through the ffmpeg program, for the formats that libsndfile lacks."""

import contextlib
import os
import re
import shutil
import struct
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from typing import IO, NamedTuple

import numpy as np

from gmmrec.audio.decoders.decoded import Decoded, block_frames
from gmmrec.errors import AudioError

_LOG_BYTES = 1 << 16


class Container(NamedTuple):
    signature: bytes  # A pattern for the file's first bytes.
    demuxer: str
    name: str


# ffmpeg is told the format and never left to find it, so a playlist cannot send it to other files or to the network.
_CONTAINERS = (
    Container(rb"....(ftyp|moov|mdat|wide)", "mov", "m4a or MP4"),
    Container(rb"\x1a\x45\xdf\xa3", "matroska", "WebM or Matroska"),
    Container(rb"ajkg", "shn", "shorten"),
    Container(rb"NIST_1A.{0,1000}embedded-shorten", "nistsphere", "shorten-compressed SPHERE"),
    Container(rb"#!AMR", "amr", "AMR"),
    Container(rb"\x30\x26\xb2\x75", "asf", "WMA"),
    Container(rb"\xff[\xf0\xf1\xf8\xf9]", "aac", "AAC"),
    Container(rb"RIFF....WAVE", "wav", "a damaged or unusual WAV file"),
    Container(rb"OggS", "ogg", "a damaged or unusual Ogg file"),
    Container(rb"caff", "caf", "a damaged or unusual CAF file"),
)


def find_container(head: bytes) -> Container | None:
    return next((container for container in _CONTAINERS if re.match(container.signature, head, re.DOTALL)), None)


@contextlib.contextmanager
def decode_with_ffmpeg(file: IO[bytes], container: Container, warn: Callable[[str], None]) -> Iterator[Decoded]:
    """The first audio stream of a file that has a descriptor, which is all that ffmpeg gets to see."""
    if not (program := shutil.which("ffmpeg")):
        raise AudioError(
            f"reading {container.name} needs the ffmpeg program, which is not installed "
            "(apt install ffmpeg, brew install ffmpeg or conda install ffmpeg)"
        )
    # The cache protocol lets it seek in its standard input: an m4a's index is usually at the end.
    reading = f"-protocol_whitelist cache,pipe -read_ahead_limit -1 -threads 1 -f {container.demuxer} -i cache:pipe:0"
    writing = "-map 0:a:0 -map_metadata -1 -c:a pcm_f32be -f au pipe:1"
    arguments = [program, *f"-nostdin -hide_banner -nostats -v level+info {reading} {writing}".split()]
    os.lseek(file.fileno(), 0, os.SEEK_SET)
    with tempfile.TemporaryFile("a+b") as log:
        process = subprocess.Popen(arguments, stdin=file, stdout=subprocess.PIPE, stderr=log)
        with process:
            try:
                yield _read_output(process, log, container, warn)
            finally:
                process.kill()


def _read_output(
    process: subprocess.Popen[bytes], log: IO[bytes], container: Container, warn: Callable[[str], None]
) -> Decoded:
    def output(size: int) -> bytes:
        return process.stdout.read(size) if process.stdout else b""

    def logged(pattern: str) -> list[str]:
        text = os.pread(log.fileno(), _LOG_BYTES, 0)  # ffmpeg shares the file's position, and moves it as it writes.
        return re.findall(pattern, text.decode(errors="replace"), re.MULTILINE)

    def complaint() -> str:
        lines = logged(r"^(?!\[cache )(?:\[.*?\] )?\[(?:error|fatal)\] (?:cache:pipe:0: )?(.*)")
        return "" if not lines else "it has no audio" if "matches no streams" in lines[0] else lines[0].strip()

    def failure() -> AudioError:
        status = process.wait()
        return AudioError(f"ffmpeg cannot read it as {container.name}: {complaint() or f'status {status}'}")

    header = output(24)
    if len(header) < 24:
        raise failure()
    start, rate, channels = struct.unpack(">4xI8xII", header)
    output(start - 24)

    def blocks() -> Iterator[np.ndarray]:
        while data := output(4 * channels * block_frames(rate, channels)):
            frames = len(data) // (4 * channels)
            yield np.frombuffer(data, ">f4", frames * channels).astype(np.float32).reshape(frames, channels)
        if process.wait():
            raise failure()
        if said := complaint():
            warn(f"truncated or damaged, and read as far as possible ({said})")

    times = logged(r"^\[info\]   Duration: (\d+:\d+:[\d.]+)")
    seconds = sum(float(part) * 60**place for place, part in enumerate(times[0].split(":")[::-1])) if times else None
    return Decoded(rate, channels, seconds, blocks())
