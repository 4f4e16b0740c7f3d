"""Changing the sampling rate."""

from collections.abc import Iterable, Iterator

import numpy as np


def resample(samples: np.ndarray, rate: int, target: int) -> np.ndarray:
    if rate == target:
        return samples
    import soxr

    return soxr.resample(samples, rate, target)


def resample_blocks(
    blocks: Iterable[np.ndarray], rate: int, target: int, channels: int | None = None
) -> Iterator[np.ndarray]:
    """`resample` for a recording that arrives in float32 blocks: (time,), or (time, channels) if those are given."""
    if rate == target:
        yield from blocks
        return
    import soxr

    stream = soxr.ResampleStream(rate, target, channels or 1)
    for block in blocks:
        yield stream.resample_chunk(block)
    yield stream.resample_chunk(np.empty((0, channels) if channels else 0, np.float32), last=True)
