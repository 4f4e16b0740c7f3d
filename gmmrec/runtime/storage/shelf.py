"""Keeping more frames than should stay in memory."""

import contextlib
import tempfile
import threading
import weakref
from typing import IO, Any

import numpy as np

RESIDENT_BYTES = 512 << 20
MODEST_BYTES = 128 << 20  # For a shelf that is seldom read, or that stands beside others.
_EXTENT_BYTES = 1 << 30


class Shelf:
    """The first `room` bytes stay as they are. The rest go to nameless temporary files, and are mapped.

    A mapping holds a file descriptor, so many arrays share each large, sparse file.
    """

    def __init__(self, room: int | None = None) -> None:
        self._room = RESIDENT_BYTES if room is None else room
        self._lock = threading.Lock()
        self._file: IO[bytes] | None = None
        self._mapped = np.empty(0, np.uint8)
        self._used = 0

    def __reduce__(self) -> Any:
        # A worker gets a fresh copy with every task, so it cannot count; it leaves spilling to Dask.
        return Shelf, (1 << 62,)

    def keep(self, array: np.ndarray) -> np.ndarray:
        with self._lock:
            self._room -= array.nbytes
            if self._room >= 0 or not array.nbytes:
                return array
            try:
                return self._spill(array)
            except OSError as error:
                error.filename = f"{tempfile.gettempdir()} (set TMPDIR to a disk with room for the features)"
                raise

    def _spill(self, array: np.ndarray) -> np.ndarray:
        if self._file is None or self._used + array.nbytes > len(self._mapped):
            self._file = tempfile.TemporaryFile()  # noqa: SIM115 - closed with the shelf
            weakref.finalize(self, _discard, self._file)
            self._mapped = np.asarray(np.memmap(self._file, np.uint8, "w+", shape=max(array.nbytes, _EXTENT_BYTES)))
            self._used = 0
        # Written through the file: on a full disk that raises, where writing to the mapping would kill the process.
        self._file.seek(self._used)
        self._file.write(array.data)
        self._file.flush()
        start, self._used = self._used, self._used + array.nbytes
        return self._mapped[start : self._used].view(array.dtype).reshape(array.shape)


def _discard(file: IO[bytes]) -> None:
    with contextlib.suppress(OSError):  # On a full disk, closing tries the failed write again.
        file.close()
