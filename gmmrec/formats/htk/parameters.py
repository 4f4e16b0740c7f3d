"""HTK parameter files: plain, compressed (_C) and checksummed (_K)."""

import io
import struct
from typing import BinaryIO, NamedTuple

import numpy as np

from gmmrec.errors import AudioError
from gmmrec.formats.htk.kinds import Kind
from gmmrec.runtime.storage.files import PathLike

TICKS_PER_SECOND = 10_000_000  # HTK's unit of time is 100 ns.
MAX_VALUES = 1 << 28  # In one utterance's features: 19 hours of 39 values every 10 ms.
MAX_DIMENSION = 8191  # The header gives the bytes per frame as a signed 16-bit number.

_HEADER = struct.Struct(">iihH")
_CHECKSUM_MODULUS = 36897
_SCALE_ROWS = 4  # A compressed file's two float32 vectors count as four of its int16 frames.


class Parameters(NamedTuple):
    frames: np.ndarray  # (T, D) float32
    kind: Kind  # Without _C and _K, which describe only the file.
    frame_seconds: float


def read_parameters(path: PathLike) -> Parameters:
    """Raises AudioError."""
    try:
        with open(path, "rb") as stream:  # noqa: PTH123
            return decode_parameters(stream)
    except OSError as error:
        raise AudioError(f"{path}: {error.strerror}") from None
    except ValueError as error:
        raise AudioError(f"{path}: {error}") from None


def has_parameter_header(start: bytes) -> bool:
    """Whether a file that starts with these 12 bytes is likely to hold features, not audio."""
    try:
        _parse_header(start)
    except ValueError:
        return False
    return True


def decode_parameters(stream: BinaryIO, span: slice = slice(None)) -> Parameters:
    """Read a file from its start. With a `span` of frames only those are read, so the checksum goes unchecked."""
    count, period, frame_bytes, kind = _parse_header(stream.read(_HEADER.size))
    compressed, checked = kind.count("C"), kind.count("K")
    promised, held = count * frame_bytes + 2 * checked, stream.seek(0, io.SEEK_END) - _HEADER.size
    if promised != held:
        raise ValueError(f"the HTK header promises {promised} bytes of features, but the file holds {held}")
    count -= _SCALE_ROWS * compressed
    first, last = span.start or 0, count if span.stop is None else span.stop
    if not first <= last <= count:
        raise ValueError(f"frames {first} to {last - 1} are not among the file's {count}")
    dimension = frame_bytes // (2 if compressed else 4)
    require_size(last - first, dimension)
    stream.seek(_HEADER.size)
    scales = stream.read(_SCALE_ROWS * frame_bytes * compressed)
    stream.seek(first * frame_bytes, io.SEEK_CUR)
    body = stream.read((last - first) * frame_bytes)
    if checked and last - first == count and stream.read(2) != _checksum(scales + body):
        raise ValueError("the checksum is wrong, so the file is damaged")
    frames = np.frombuffer(body, ">i2" if compressed else ">f4").reshape(-1, dimension).astype(np.float32)
    if compressed:
        gain, offset = np.frombuffer(scales, ">f4").reshape(2, dimension)
        with np.errstate(all="ignore"):  # A damaged scale gives NaN, which whoever uses the frames refuses.
            frames += offset
            frames /= gain
    return Parameters(frames, kind.without("CK"), period / TICKS_PER_SECOND)


def encode_parameters(parameters: Parameters, compress: bool = False, checksum: bool = False) -> bytes:
    frames = parameters.frames
    if frames.shape[1] > MAX_DIMENSION:
        raise ValueError(f"an HTK file holds at most {MAX_DIMENSION} values per frame, got {frames.shape[1]}")
    body = _compress(frames) if compress else frames.astype(">f4").tobytes()
    kind = Kind(parameters.kind.base, parameters.kind.qualifiers | set("C" * compress + "K" * checksum))
    header = _HEADER.pack(
        len(frames) + _SCALE_ROWS * compress,
        round(parameters.frame_seconds * TICKS_PER_SECOND),
        frames.shape[1] * (2 if compress else 4),
        kind.code,
    )
    return header + body + (_checksum(body) if checksum else b"")


def require_size(rows: int, columns: int) -> None:
    if rows * columns > MAX_VALUES:
        raise ValueError(f"{rows} frames of {columns} values are over the limit of {MAX_VALUES} values: cut them up")


def _parse_header(start: bytes) -> tuple[int, int, int, Kind]:
    count, period, frame_bytes, code = _HEADER.unpack(start) if len(start) == _HEADER.size else (0, 0, 0, 0)
    kind = Kind.decode(code)
    value_bytes = 2 if kind.count("C") else 4
    if not (count >= _SCALE_ROWS * kind.count("C") and 0 < period <= TICKS_PER_SECOND and frame_bytes > 0):
        raise ValueError("not a big-endian HTK parameter file")
    if kind.base in ("WAVEFORM", "DISCRETE", "IREFC") or kind.count("V") or frame_bytes % value_bytes:
        raise ValueError(f"HTK files of kind {kind} with {frame_bytes} bytes per frame are not supported as features")
    return count, period, frame_bytes, kind


def _compress(frames: np.ndarray) -> bytes:
    values = frames.astype(np.float64)
    low, high = (values.min(axis=0), values.max(axis=0)) if len(values) else np.zeros((2, values.shape[1]))
    varies = high - low > 1e-30
    spread = np.where(varies, high - low, 1)
    scales = np.where(varies, [65534 / spread, 32767 * (high + low) / spread], [np.ones_like(low), low]).astype(">f4")
    stored = np.clip(values * scales[0] - scales[1], -32767, 32767)
    return scales.tobytes() + np.trunc(stored + np.copysign(0.5, stored)).astype(">i2").tobytes()


def _checksum(body: bytes) -> bytes:
    return (int.from_bytes(body) % _CHECKSUM_MODULUS).to_bytes(2)
