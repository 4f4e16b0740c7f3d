"""What libsndfile's MP3 decoder, mpg123, needs help with: files that were joined, and its complaints."""

import contextlib
import ctypes
import mmap
import os
import platform
import re
import sys
import threading
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from gmmrec.audio.decoders.headers import mp3_states_length, tag_size

_SYNC = re.compile(rb"\xff[\xe2\xe3\xf2\xf3\xfa\xfb]")  # Layer III.
_RATES = (44100, 48000, 32000)
_KILOBITS = (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320)
_KILOBITS_AT_LOW_RATES = (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)
_STATED = re.compile(rb"(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f](....)(....)", re.DOTALL)  # Frames, then bytes.
_LAST_TAG_BYTES = 128


class _Frame(NamedTuple):
    size: int
    layout: tuple[int, bool]  # The rate, and whether it is mono.


@cache
def _frame(header: bytes) -> _Frame | None:
    version, bit_rate, rate = header[1] >> 3 & 3, header[2] >> 4, header[2] >> 2 & 3
    if bit_rate in (0, 15) or rate == 3:
        return None
    hertz = _RATES[rate] >> {3: 0, 2: 1, 0: 2}[version]
    bits = 1152000 * _KILOBITS[bit_rate - 1] if version == 3 else 576000 * _KILOBITS_AT_LOW_RATES[bit_rate - 1]
    return _Frame(bits // 8 // hertz + (header[2] >> 1 & 1), (hertz, header[3] >= 0xC0))


def _frame_at(data: bytes | mmap.mmap, at: int) -> _Frame | None:
    return _frame(data[at : at + 4]) if at + 4 <= len(data) and _SYNC.match(data, at) else None


def mp3_parts(data: bytes | mmap.mmap) -> list[tuple[int, int]]:
    """The start and end of each run of frames that one decoder can read. Empty if there is just one, or none."""
    at = tag_size(data[:10])
    stated = _STATED.search(data[at : at + 64])
    if not _frame_at(data, at) or (stated and at + int.from_bytes(stated[2]) + _LAST_TAG_BYTES >= len(data)):
        return []
    parts: list[tuple[int, int]] = []
    while (start := _next_run(data, at)) is not None:
        parts.append((start, at := _end_of_run(data, start)))
    return parts if len(parts) > 1 else []


def _next_run(data: bytes | mmap.mmap, at: int) -> int | None:
    """Past tags and damage. A picture in a tag may hold what looks like one frame, but hardly three in a row."""
    while skipped := tag_size(data[at : at + 10]):
        at += skipped
    while match := _SYNC.search(data, at):
        at, layouts = match.start(), list[tuple[int, bool]]()
        while len(layouts) < 3 and (frame := _frame_at(data, at)):
            layouts.append(frame.layout)
            at += frame.size
        if len(layouts) == 3 and len(set(layouts)) == 1:
            return match.start()
        at = match.start() + 1
    return None


def _end_of_run(data: bytes | mmap.mmap, start: int) -> int:
    stated, first = _STATED.search(data[start : start + 64]), _frame_at(data, start)
    at, left = start, int.from_bytes(stated[1]) + 1 if stated else len(data)
    while left and first and (frame := _frame_at(data, at)) and frame.layout == first.layout:
        if at > start and mp3_states_length(data[at : at + 48]):
            break
        at, left = at + frame.size, left - 1
    return min(at, len(data))


class _Silencer:
    """mpg123 prints to C's `stderr`, without the file's name, and libsndfile has no switch for that.

    So that variable points at the null device while any thread decodes. Python does not write through it.
    """

    def __init__(self) -> None:
        self._lock, self._users = threading.Lock(), 0
        self._original: int | None = None

    @contextlib.contextmanager
    def __call__(self) -> Iterator[None]:
        variable, null = _c_streams()
        with self._lock:
            if not self._users:
                self._original, variable.value = variable.value, null
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    variable.value = self._original


@cache
def _c_streams() -> tuple[ctypes.c_void_p, int | None]:
    """The variable `stderr`, and a stream to the null device. Other C libraries than these two make it a constant."""
    if sys.platform == "darwin" or platform.libc_ver()[0] == "glibc":
        library = ctypes.CDLL(None)
        library.fopen.restype = ctypes.c_void_p
        if null := library.fopen(os.devnull.encode(), b"w"):
            return ctypes.c_void_p.in_dll(library, "__stderrp" if sys.platform == "darwin" else "stderr"), null
    return ctypes.c_void_p(), None


quietly = _Silencer()
