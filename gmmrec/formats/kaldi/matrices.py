"""Kaldi's matrices and vectors, alone or in archives.

kaldiio's own loaders unpickle and run commands when a file tells them to. Only its decoder of binary matrices
is used, and only once the header has been checked against the size of the file.
"""

import io
import math
import re
import struct
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from gmmrec.formats.htk.parameters import MAX_VALUES, require_size

BINARY = b"\0B"
ENTRY_ENDING = re.compile(r"(\||:[0-9]+(\[[0-9:, ]*\])?)$")  # Of a command, or of a place in an archive.
# After the type's name: the layout of the sizes, then the bytes per value and per column.
_TYPES = {
    b"FM": ("<xixi", 4, 0), b"DM": ("<xixi", 8, 0), b"FV": ("<xi", 4, 0), b"DV": ("<xi", 8, 0),
    b"CM": ("<8xii", 1, 8), b"CM2": ("<8xii", 2, 0), b"CM3": ("<8xii", 1, 0),
}  # fmt: skip
_LONGEST_HEADER = 20
_LONGEST_LINE = 1 << 20
_KEY = re.compile(rb"\s*([^\s\0]+)[ \t]")


def read_array(stream: BinaryIO) -> np.ndarray:
    """The matrix or vector that starts here, with its mark if it is binary. Raises ValueError."""
    return read_binary(stream) if _take_mark(stream) else read_text(stream)


def read_binary(stream: BinaryIO) -> np.ndarray:
    from kaldiio.matio import read_matrix_or_vector

    data = stream.read(_binary_size(stream))
    try:
        with np.errstate(all="ignore"):  # Damaged values come out as NaN, which whoever uses them refuses.
            return read_matrix_or_vector(io.BytesIO(BINARY + data))
    except AssertionError:
        raise ValueError("the header of a Kaldi matrix is damaged") from None


def read_text(stream: BinaryIO) -> np.ndarray:
    """`[ 1 2 ]` on one line is a vector; a matrix has a line for each row. kaldiio takes `[ 0 0.5 ]` for integers."""
    rows: list[np.ndarray] = []
    line, is_matrix = stream.readline(_LONGEST_LINE).lstrip(), False
    if not line.startswith(b"["):
        raise ValueError("no Kaldi matrix starts here")
    line = line[1:]
    while True:
        text, closed, rest = line.partition(b"]")
        if not closed and not line.endswith(b"\n"):
            raise ValueError("a text matrix lacks its closing ], or has a line of over 1 MB")
        if words := text.split():
            rows.append(np.array(words, np.float64))
            if len(words) != len(rows[0]):
                raise ValueError(f"row {len(rows)} of a text matrix has {len(words)} values, not {len(rows[0])}")
            require_size(len(rows), len(words))
        if closed:
            stream.seek(-len(rest), io.SEEK_CUR)
            return np.empty((0, 0)) if not rows else np.array(rows) if is_matrix else rows[0]
        line, is_matrix = stream.readline(_LONGEST_LINE), True


def write_matrix(stream: BinaryIO, matrix: np.ndarray, text: bool = False, compress: bool = False) -> int:
    """Returns the bytes written."""
    if text:  # kaldiio writes a value at a time. Nine digits carry a float32 exactly.
        row = "\n  " + "%.9g " * matrix.shape[1]
        return stream.write(f" [{''.join(row % tuple(values) for values in matrix.tolist())}]\n".encode())
    from kaldiio.compression_header import kAutomaticMethod
    from kaldiio.matio import write_array

    return write_array(stream, matrix, compression_method=kAutomaticMethod if compress else None)


def index_archive(stream: BinaryIO) -> Iterator[tuple[str, int]]:
    """Each entry's key and offset, as a script file would give them. Raises ValueError."""
    while (start := stream.read(4096)).strip():
        at = stream.tell() - len(start)
        if not (key := _KEY.match(start)):
            raise ValueError(f"expected the key of an archive entry at byte {at}")
        yield key[1].decode(errors="replace"), stream.seek(at + key.end())
        if _take_mark(stream):
            stream.seek(_binary_size(stream), io.SEEK_CUR)
        else:
            read_text(stream)


def _take_mark(stream: BinaryIO) -> bool:
    start = stream.read(len(BINARY))
    if start != BINARY:
        stream.seek(-len(start), io.SEEK_CUR)
    return start == BINARY


def _binary_size(stream: BinaryIO) -> int:
    """The bytes that the array here takes, all of which the file has. The position does not move."""
    at = stream.tell()
    name, _, header = stream.read(_LONGEST_HEADER).partition(b" ")
    held = stream.seek(0, io.SEEK_END) - at
    stream.seek(at)
    if name not in _TYPES or len(header) < struct.calcsize(_TYPES[name][0]):
        raise ValueError(f"expected a Kaldi matrix or vector of real numbers, got {name[:8]!r}")
    layout, value_bytes, column_bytes = _TYPES[name]
    shape = struct.unpack_from(layout, header)
    size = len(name) + 1 + struct.calcsize(layout) + math.prod(shape) * value_bytes + shape[-1] * column_bytes
    if min(shape) < 0 or max(shape) > MAX_VALUES or size > held:
        raise ValueError(f"the header promises {' x '.join(map(str, shape))} values, but only {held} bytes follow")
    require_size(shape[0], math.prod(shape[1:]))
    return size
