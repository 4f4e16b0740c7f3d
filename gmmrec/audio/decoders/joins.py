"""Finding the parts of a file that is several audio files end to end, as stream recorders and `cat` write them.

Decoders take the first part's header for the whole file's, and stop after it.
"""

import contextlib
import io
import mmap
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import IO

from gmmrec.audio.decoders.headers import tag_size
from gmmrec.audio.decoders.mp3 import mp3_parts

Bytes = bytes | mmap.mmap

_OGG_FIRST_PAGE = b"OggS\0\2" + bytes(8)
# What a file starts with, as a literal to search for, the bytes before it, and what follows it.
_SIGNATURES = (
    (b"fLaC", 0, rb"[\0\x80]\0\0\x22"),
    (b"\x1a\x45\xdf\xa3", 0, rb".{1,8}\x42\x86\x81\x01"),
    (b"ftyp", 4, rb"(?<=\0\0\0.ftyp)[\w ]{4}\0\0"),
    (b"#!AMR", 0, rb"(?:-WB)?\n"),
)


def find_parts(file: IO[bytes], head: bytes) -> list[tuple[int, int]]:
    """The start and end of each part. Empty for a file that can be decoded as it is."""
    with _content(file, head) as data:
        if head.startswith(_OGG_FIRST_PAGE):
            starts = list(_ogg_links(data))
        elif head.startswith(b"RIFF"):
            starts = list(_riff_starts(data))
        elif signature := next((each for each in _SIGNATURES if head.startswith(each[0], each[1])), None):
            starts = list(_recurrences(data, *signature))
        else:
            return mp3_parts(data) if tag_size(head) or head[0] == 0xFF else []
        return list(pairwise([*starts, len(data)])) if len(starts) > 1 else []


@contextlib.contextmanager
def _content(file: IO[bytes], head: bytes) -> Iterator[Bytes]:
    if isinstance(file, io.BytesIO):
        yield file.getvalue()
    elif file.seek(0, io.SEEK_END) == len(head):
        yield head
    else:
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped:
            yield mapped


def _recurrences(data: Bytes, literal: bytes, before: int = 0, following: bytes = b"") -> Iterator[int]:
    at, rest = -1, re.compile(following, re.DOTALL)
    while (at := data.find(literal, at + 1)) >= 0:
        if rest.match(data, at + len(literal)):
            yield at - before


def _ogg_links(data: Bytes) -> Iterator[int]:
    """Streams that play at once, such as video and audio, have their first pages together, and make one link."""
    end = -1
    for start in _recurrences(data, _OGG_FIRST_PAGE):
        if start != end:
            yield start
        segments = sum(data[start + 26 : start + 27])
        end = start + 27 + segments + sum(data[start + 27 : start + 27 + segments])


def _riff_starts(data: Bytes) -> Iterator[int]:
    at = 0
    while data[at : at + 4] == b"RIFF" and data[at + 8 : at + 12] == b"WAVE":
        yield at
        at += 8 + int.from_bytes(data[at + 4 : at + 8], "little")
        at += data[at : at + 1] == b"\0"  # Padding to an even size.
