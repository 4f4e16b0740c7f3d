"""Knowing a mono file by its header, without the cost of starting a decoder."""

import os
import re
import struct
from collections.abc import Callable

from gmmrec.audio.decoders.headers import tag_size, wav_header
from gmmrec.audio.sources import Command, Encoded, Recording, Source, Spooled, Waveform, coding_parts

_HEAD_BYTES = 4096
_INDEX_BYTES = 1 << 16  # Of an MP4's index, within which it describes its tracks.
_MONO = re.compile(
    rb"OggS.{24}\x01vorbis.{4}\x01"
    rb"|(?:OggS|\x1a\x45\xdf\xa3).*?OpusHead.\x01"
    rb"|fLaC.{16}[\x00\x01\x10\x11\x20\x21\x30\x31\x40\x41\x80\x81]"  # The usual rates' last bits, then channels - 1.
    rb"|\xff[\xe2\xe3\xf2\xf3\xfa\xfb].[\xc0-\xff]"  # MP3
    rb"|NIST_1A.*?\nchannel_count -i 1\n"
    rb"|#!AMR(?:-WB)?\n",
    re.DOTALL,
)
_ONE_CHANNEL = re.compile(
    r"\bsph2pipe\s.*-c [12]\s|\bffmpeg\s.*-i .* -ac 1\s|\bsox\s.* (?:remix [0-9]+|channels 1)\s*$"
)
# In an MP4, the two bytes of AAC's configuration. They follow 13 bytes that start with 0x40, for MPEG-4 audio.
_AAC_CONFIGURATION = re.compile(rb"esds.{8,24}?\x40.{12}\x05\x80{0,3}.(..)", re.DOTALL)


def states_mono(source: Source) -> bool:
    """False also where the header does not tell. Only a regular file is opened, so a pipe stays unread."""
    if isinstance(source, Recording | Encoded | Spooled) and source.headerless:
        return coding_parts(source.headerless)[2] == 1
    if isinstance(source, Encoded):
        return _is_mono(lambda size, at: source.data[at : at + size])
    if isinstance(source, Waveform):
        return len(shape := source.samples.shape) == 1 or 1 in shape
    if isinstance(source, Command):
        return bool(_ONE_CHANNEL.search(source.text.rpartition("|")[2]))
    if not isinstance(source, Recording):
        return False
    if not os.path.isfile(source.path):  # noqa: PTH113 - unlike pathlib, it never raises
        return False
    try:
        descriptor = os.open(source.path, os.O_RDONLY)
        try:
            return _is_mono(lambda size, at: os.pread(descriptor, size, at))
        finally:
            os.close(descriptor)
    except OSError, OverflowError:
        return False


def _is_mono(read: Callable[[int, int], bytes]) -> bool:
    head = read(_HEAD_BYTES, 0)
    if wav := wav_header(head):
        return wav.channels == 1
    if head[4:8] == b"ftyp":
        return _is_mono_mp4(read)
    return bool(_MONO.match(read(_HEAD_BYTES, skipped) if (skipped := tag_size(head)) else head))


def _is_mono_mp4(read: Callable[[int, int], bytes]) -> bool:
    at = 0
    while len(box := read(16, at)) == 16:
        size, name, long_size = struct.unpack(">I4sQ", box)
        if name == b"moov":
            match = _AAC_CONFIGURATION.search(read(min(size, _INDEX_BYTES), at))
            return bool(match and match[1][1] >> 3 & 0xF == 1)
        if (size := long_size if size == 1 else size) < 8:
            break
        at += size
    return False
