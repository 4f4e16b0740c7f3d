"""Decoding a run of short WAV files at once.

Python hands the GIL over at every system call, so threads that open and read file by file mostly wait for each other.
"""

import itertools
import os
from collections.abc import Iterator, Sequence

import numpy as np
from numba import types

from gmmrec.audio.decoders.decoded import Decoded
from gmmrec.audio.decoders.opening import plain_wav, scaled_pcm16
from gmmrec.audio.sources import Recording, Source
from gmmrec.runtime.jit.compiling import kernel

LEAST_FILES = 8  # Fewer are not worth loading the kernel for.
_RUN_FILES, _LARGEST_BYTES = 8, 1 << 20

# C's own, with addresses as integers.
_fopen = types.ExternalFunction("fopen", types.uintp(types.uintp, types.uintp))
_fread = types.ExternalFunction("fread", types.intp(types.uintp, types.intp, types.intp, types.uintp))
_fclose = types.ExternalFunction("fclose", types.intc(types.uintp))


def decode_in_bulk(sources: Sequence[Source | None], sizes: Sequence[int]) -> Iterator[Decoded | None]:
    """For each source, its audio if it is a plain WAV file of that many bytes. The rest, faults too, are `decode`'s.

    The size of anything but a regular file must be given as 0.
    """
    paths = list(map(_short_wav_path, sources, sizes, strict=True))
    wanted = [(path, size) for path, size in zip(paths, sizes, strict=True) if path]
    if len(wanted) < LEAST_FILES:
        return itertools.repeat(None, len(paths))
    found = itertools.chain.from_iterable(map(_decode_run, itertools.batched(wanted, _RUN_FILES, strict=False)))
    return (next(found) if path else None for path in paths)


def _short_wav_path(source: Source | None, size: int) -> str | None:
    if isinstance(source, Recording) and not source.headerless and 0 < size < _LARGEST_BYTES:
        return source.path if source.path[-4:].lower() == ".wav" else None
    return None


def _decode_run(files: Sequence[tuple[str, int]]) -> Iterator[Decoded | None]:
    names = [os.fsencode(path) + b"\0" for path, _ in files]
    # Each file starts on a whole sample, and has room to show that it has grown.
    bounds = [0, *itertools.accumulate(size // 2 * 2 + 2 for _, size in files)]
    content, counts = np.empty(bounds[-1], np.uint8), np.zeros(len(files), np.int64)
    text, name_starts = np.frombuffer(b"".join([b"rb\0", *names]), np.uint8), np.cumsum([3, *map(len, names)])
    _read_files(text, name_starts, np.array(bounds), content, counts)
    values = scaled_pcm16(content)
    for (_, size), start, count in zip(files, bounds, counts.tolist(), strict=False):
        yield plain_wav(content[start : start + size].tobytes(), values[start // 2 :]) if count == size else None


@kernel
def _read_files(
    text: np.ndarray, names: np.ndarray, bounds: np.ndarray, content: np.ndarray, counts: np.ndarray
) -> None:
    """`text` holds C strings: fopen's mode, and from names[n] on the path of file n. `counts` gets the bytes read."""
    for n in range(len(counts)):
        file = _fopen(text[names[n] :].ctypes.data, text.ctypes.data)
        if file:
            counts[n] = _fread(content[bounds[n] :].ctypes.data, 1, bounds[n + 1] - bounds[n], file)
            _fclose(file)
