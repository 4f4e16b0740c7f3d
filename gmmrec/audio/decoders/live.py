"""Decoding a WAV stream or headerless audio as it arrives, without waiting for more than has come."""

import io
from collections.abc import Iterator
from typing import Any

import numpy as np
import soundfile

from gmmrec.audio.decoders.decoded import Decoded
from gmmrec.audio.decoders.headers import wav_header
from gmmrec.audio.decoders.sndfile import raw_layout
from gmmrec.errors import AudioError

_READ_BYTES = 1 << 16
_LONGEST_HEADER = 1 << 20
# The codings in which each sample stands alone, and its bytes.
_WIDTHS = {"PCM_U8": 1, "ULAW": 1, "ALAW": 1, "PCM_16": 2, "PCM_24": 3, "PCM_32": 4, "FLOAT": 4, "DOUBLE": 8}


def decode_live(stream: io.BufferedIOBase, headerless: str | None) -> Decoded:
    """Waits for the header, if there is one."""
    layout, head, size = (raw_layout(headerless), b"", None) if headerless else _read_header(stream)
    if layout["subtype"] not in _WIDTHS:
        raise AudioError(f"{layout['subtype']} cannot be read as a live stream: give PCM, floats, A-law or mu-law")
    return Decoded(layout["samplerate"], layout["channels"], None, _blocks(stream, layout, head, size))


def _read_header(stream: io.BufferedIOBase) -> tuple[dict[str, Any], bytes, int | None]:
    """The samples' layout, those of their bytes that were read with it, and their size if it is stated."""
    head = b""
    while not (wav := wav_header(head)):
        if not b"RIFF".startswith(head[:4]) or len(head) > _LONGEST_HEADER or not (more := stream.read1(_READ_BYTES)):
            advice = "a live stream must be WAV, or headerless with its coding given, as in -#ulaw@8000"
            raise AudioError(advice if head else "it is empty")
        head += more
    try:
        facts = soundfile.info(io.BytesIO(head[: wav.start]))
    except soundfile.LibsndfileError as error:
        raise AudioError(f"not readable as audio: {error.error_string.rstrip('.')}") from None
    layout = {"format": "RAW", "subtype": facts.subtype, "endian": "LITTLE"}
    return layout | {"samplerate": facts.samplerate, "channels": facts.channels}, head[wav.start :], wav.size


def _blocks(stream: io.BufferedIOBase, layout: dict[str, Any], data: bytes, size: int | None) -> Iterator[np.ndarray]:
    width, left = _WIDTHS[layout["subtype"]] * layout["channels"], 1 << 62 if size is None else size
    while True:
        if count := min(len(data), left) // width * width:
            yield soundfile.read(io.BytesIO(data[:count]), dtype="float32", always_2d=True, **layout)[0]
        left -= count
        if left < width or not (more := stream.read1(_READ_BYTES)):
            return
        data = data[count:] + more
