"""Decoding through libsndfile, with the cases mended in which it would lose samples and say nothing."""

import contextlib
import io
import os
import re
from collections.abc import Callable, Iterator
from typing import IO, Any

import numpy as np
import soundfile

from gmmrec.audio.decoders.decoded import Decoded, block_frames
from gmmrec.audio.decoders.headers import mp3_states_length, tag_size, wav_header
from gmmrec.audio.decoders.mp3 import quietly
from gmmrec.audio.sources import coding_parts
from gmmrec.errors import AudioError

CODINGS = {
    "alaw": ("ALAW", "FILE"),
    "ulaw": ("ULAW", "FILE"),
    "gsm": ("GSM610", "FILE"),
    "u8": ("PCM_U8", "FILE"),
    "s16le": ("PCM_16", "LITTLE"),
    "s16be": ("PCM_16", "BIG"),
    "f32le": ("FLOAT", "LITTLE"),
}
_UNKNOWN_FRAMES = 1 << 62
_LARGEST_HEADER = 8192
_MP3_BITRATE_SPAN = 40  # The highest bit rate over the lowest.
# How libsndfile's log gives away a file that is shorter than it says.
_SHORT_CHUNK = re.compile(r"^ *(?:SSND|Data Size|riff|Riff size) *: (\d+) \(should be (\d+)\)", re.MULTILINE)
_NO_LAST_PAGE = "Last page lacks an end-of-stream bit"


class UnknownFormat(AudioError):
    """libsndfile cannot open the file; another decoder may."""


class _Sequential(soundfile.SoundFile):
    def seekable(self) -> bool:
        """Otherwise soundfile seeks after each read, which restarts the MP3 decoder and changes the samples."""
        return False


class _Mended:
    """A file as libsndfile should see it: with some bytes replaced, or seemingly of another size."""

    def __init__(self, file: IO[bytes], size: int, patch_at: int = 0, patch: bytes = b"") -> None:
        self._file, self._size, self._position = file, size, 0
        self._patch = dict(enumerate(patch, patch_at))

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def tell(self) -> int:
        return self._position

    def read(self, size: int) -> bytes:
        start = self._file.seek(self._position)
        data = bytearray(self._file.read(size))
        if not data and start + size == self._size:  # The MP3 decoder looks for a tag at the supposed end.
            data = bytearray(size)
        self._position += len(data)
        for at, byte in self._patch.items():
            if start <= at < self._position:
                data[at - start] = byte
        return bytes(data)


@contextlib.contextmanager
def decode_with_libsndfile(
    file: IO[bytes], head: bytes, headerless: str | None, warn: Callable[[str], None]
) -> Iterator[Decoded]:
    """`head` is the start of the file. `headerless` is a coding and a rate, such as alaw@8000."""
    size, wav = file.seek(0, os.SEEK_END), None if headerless else wav_header(head)
    if wav and wav.size is None:
        if size >> 32:
            raise AudioError("a WAV file cannot hold over 4 GiB; write FLAC or RF64")
        sound = _open(_Mended(file, size, wav.start - 4, b"\xff" * 4))
    else:
        sound = _open(file, **raw_layout(headerless))
    states_length = sound.frames < _UNKNOWN_FRAMES
    if sound.format == "MP3":
        file.seek(tag_size(head))
        states_length = mp3_states_length(file.read(48))
        sound.close()
        # libsndfile would guess the length from the first frame's bit rate and the file's size, and stop there.
        sound = _open(file if states_length else _Mended(file, size * _MP3_BITRATE_SPAN))
    with sound:
        if not sound.frames and size > _LARGEST_HEADER:
            raise AudioError(f"its header counts no samples, though the file has {size} bytes")
        if (wav and (wav.size or 0) > size - wav.start) or _is_cut_short(sound, head):
            warn(_truncated(sound.frames, sound.samplerate))
        seconds = sound.frames / sound.samplerate if states_length else None
        blocks = _blocks(sound, states_length, warn)
        yield Decoded(sound.samplerate, sound.channels, seconds, blocks, sound.subtype.startswith("PCM"))


def _open(file: Any, **layout: Any) -> soundfile.SoundFile:
    file.seek(0)
    try:
        if not isinstance(file, _Mended | io.BytesIO):
            # libsndfile reads a descriptor without the GIL. It gets a copy, since it closes it when it fails.
            os.lseek(file.fileno(), 0, os.SEEK_SET)
            file = os.dup(file.fileno())
        with quietly():
            return _Sequential(file, **layout)
    except soundfile.LibsndfileError as error:
        raise UnknownFormat(f"not readable as audio: {error.error_string.rstrip('.')}") from None


def raw_layout(headerless: str | None) -> dict[str, Any]:
    if not headerless:
        return {}
    coding, rate, channels = coding_parts(headerless)
    if coding not in CODINGS or len(rate) > 6:
        raise AudioError(f"expected #CODING@RATE, with a rate in Hz and one of {', '.join(CODINGS)}")
    subtype, endian = CODINGS[coding]
    return {"format": "RAW", "subtype": subtype, "endian": endian, "samplerate": int(rate), "channels": channels}


def _is_cut_short(sound: soundfile.SoundFile, head: bytes) -> bool:
    if sound.format == "NIST":
        stated = re.search(rb"sample_count -i ([0-9]{1,18})", head[:1024])
        return bool(stated and int(stated[1]) > sound.frames)
    log = sound.extra_info
    return _NO_LAST_PAGE in log or any(int(stated) > int(real) + 8 for stated, real in _SHORT_CHUNK.findall(log))


def _blocks(sound: soundfile.SoundFile, states_length: bool, warn: Callable[[str], None]) -> Iterator[np.ndarray]:
    size, done, broken = block_frames(sound.samplerate, sound.channels), 0, False
    while done < sound.frames and not broken:
        block = np.empty((min(size, sound.frames - done), sound.channels), np.float32)
        try:
            with quietly():
                block = sound.read(out=block)
        except soundfile.LibsndfileError as error:
            block, broken = block[: _frames_read(sound) - done], True
            if not done + len(block):
                raise AudioError(f"damaged audio: {error.error_string.removeprefix('Error : ')}") from None
        if not len(block):
            break
        done += len(block)
        yield block
    if broken or (states_length and done < sound.frames):
        warn(_truncated(done, sound.samplerate))


def _frames_read(sound: soundfile.SoundFile) -> int:
    try:
        return sound.tell()
    except soundfile.LibsndfileError:
        return 0


def _truncated(frames: int, rate: int) -> str:
    return f"truncated or damaged: only the first {frames / rate:.2f} s can be read"
