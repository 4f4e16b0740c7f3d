"""The few header fields that libsndfile keeps to itself: whether a file states its length, and what it states."""

import struct
from typing import NamedTuple

# Programs that write to a pipe cannot go back to fill in the size: they leave 0, or a value near 2 or 4 GiB.
_OPEN_SIZES = (range(1), range(0x7FFF0000, 0x80000001), range(0xFFFF0000, 0x100000000))
_PCM = 1


class WavHeader(NamedTuple):
    coding: int
    channels: int
    rate: int
    bits: int
    start: int  # Of the samples, in bytes.
    size: int | None  # Their bytes; None in a streamed file.

    @property
    def is_pcm16(self) -> bool:
        return (self.coding, self.bits) == (_PCM, 16)

    @property
    def is_mono_pcm16(self) -> bool:
        return self.is_pcm16 and self.channels == 1


def wav_header(head: bytes) -> WavHeader | None:
    """From a file's first bytes; None unless they hold a WAV header up to its samples."""
    if head[:4] != b"RIFF" or head[8:12] != b"WAVE":
        return None
    at, layout = 12, None
    while at + 8 <= len(head):
        name, size = struct.unpack_from("<4sI", head, at)
        at += 8
        if name == b"fmt " and not layout and size >= 16 and at + 16 <= len(head):
            layout = struct.unpack_from("<HHI6xH", head, at)
        elif name == b"data" and layout:
            # A finished file may also have no samples, and then more chunks that its RIFF size counts.
            finished = not size and at < int.from_bytes(head[4:8], "little") + 8 == len(head) and _is_chunk(head[at:])
            streamed = not finished and any(size in sizes for sizes in _OPEN_SIZES)
            coding, channels, rate, bits = layout
            return WavHeader(coding, channels, rate, bits, at, None if streamed else size)
        at += size + size % 2
    return None


def _is_chunk(data: bytes) -> bool:
    return data[:4].strip().isalnum() and int.from_bytes(data[4:8], "little") <= len(data) - 8


def tag_size(head: bytes) -> int:
    """The bytes of the ID3 tag before an MP3's first frame."""
    if head[:3] != b"ID3":
        return 0
    return 10 + sum((byte & 0x7F) << 7 * place for place, byte in enumerate(reversed(head[6:10])))


def mp3_states_length(first_frame: bytes) -> bool:
    return any(mark in first_frame[:48] for mark in (b"Xing", b"Info"))
