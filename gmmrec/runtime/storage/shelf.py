"""Keeping more frames than should stay in memory."""

import sys
import tempfile
import threading
import weakref
from typing import IO, Any

import numpy as np

RESIDENT_BYTES = 512 << 20
_EXTENT_BYTES = 1 << 30
_ARENA_BYTES = 32 << 20  # NumPy asks for huge pages for one this large, which spares 511 page faults in 512.
_LEAST_PACKED_BYTES = 1 << 18


class Shelf:
    """The first RESIDENT_BYTES stay in memory, packed into arenas. The rest go to nameless files, and are mapped.

    A mapping holds a file descriptor, so many arrays share each large, sparse file.
    """

    def __init__(self, room: int | None = None) -> None:
        self._room = RESIDENT_BYTES if room is None else room
        self._lock = threading.Lock()
        self._file: IO[bytes] | None = None
        self._mapped = np.empty(0, np.uint8)
        self._used = 0
        self._arena = np.empty(0, np.uint8)  # What is still free of it.
        self._packs = self._room < sys.maxsize

    def __reduce__(self) -> Any:
        # A worker gets a fresh copy with every task, so it cannot count; it leaves memory to Dask.
        return Shelf, (sys.maxsize,)

    def keep(self, array: np.ndarray) -> np.ndarray:
        with self._lock:
            self._room -= array.nbytes
            if self._room < 0 and array.nbytes:
                try:
                    return self._spill(array)
                except OSError as error:
                    error.filename = f"{tempfile.gettempdir()} (set TMPDIR to a disk with room for the features)"
                    raise
            if not (self._packs and _LEAST_PACKED_BYTES <= array.nbytes <= _ARENA_BYTES // 2):
                return array
            place = self._reserve(array.nbytes).view(array.dtype).reshape(array.shape)
        np.copyto(place, array)  # The original's pages then serve for the next one.
        return place

    def _reserve(self, size: int) -> np.ndarray:
        if size > len(self._arena):
            self._arena = np.empty(_ARENA_BYTES, np.uint8)
        place, self._arena = self._arena[:size], self._arena[size + -size % 64 :]
        return place

    def _spill(self, array: np.ndarray) -> np.ndarray:
        if self._file is None or self._used + array.nbytes > len(self._mapped):
            self._file = tempfile.TemporaryFile()  # noqa: SIM115 - closed with the shelf
            weakref.finalize(self, self._file.close)
            self._mapped = np.asarray(np.memmap(self._file, np.uint8, "w+", shape=max(array.nbytes, _EXTENT_BYTES)))
            self._used = 0
        # Written through the file: on a full disk that raises, where writing to the mapping would kill the process.
        self._file.seek(self._used)
        self._file.write(array.data)
        self._file.flush()
        start, self._used = self._used, self._used + array.nbytes
        return self._mapped[start : self._used].view(array.dtype).reshape(array.shape)
