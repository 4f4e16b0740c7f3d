"""Decoding a run of short WAV files at once.

Python hands the GIL over at every system call, so threads that open and read file by file mostly wait for each other.
"""

import itertools
import os
from collections.abc import Iterator, Sequence

import numpy as np
from numba import types

from gmmrec.audio.decoders.decoded import Decoded
from gmmrec.audio.decoders.opening import PCM16_STEP, plain_wav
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
    text, name_starts = np.frombuffer(b"".join([b"rb\0", *names]), np.uint8), np.cumsum([3, *map(len, names)])
    bounds = [0, *itertools.accumulate(size // 2 + 1 for _, size in files)]  # With room to show that a file has grown.
    words, scaled = np.empty(bounds[-1], np.int16), np.empty(bounds[-1], np.float32)
    counts = np.zeros(len(files), np.int64)
    _read_files(text, name_starts, np.array(bounds), words, scaled, counts)
    for (_, size), start, count in zip(files, bounds[:-1], counts.tolist(), strict=True):
        yield plain_wav(words[start:].view(np.uint8)[:size].tobytes(), scaled[start:]) if count == size else None


@kernel
def _read_files(
    text: np.ndarray, names: np.ndarray, bounds: np.ndarray, words: np.ndarray, scaled: np.ndarray, counts: np.ndarray
) -> None:
    """Read file n into `words` and `scaled` from bounds[n] on, and note its bytes in counts[n].

    `text` holds C strings: fopen's mode, and from names[n] on the path of file n.
    """
    for n in range(len(counts)):
        file = _fopen(text[names[n] :].ctypes.data, text.ctypes.data)
        if file:
            own, samples = words[bounds[n] : bounds[n + 1]], scaled[bounds[n] :]
            counts[n] = _fread(own.ctypes.data, 1, 2 * len(own), file)
            _fclose(file)
            for at in range(len(own)):
                samples[at] = own[at] * PCM16_STEP
