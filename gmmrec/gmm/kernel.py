"""The statistics kernel: frames and mixtures in, log-likelihoods and posterior-weighted sums out.

It works on blocks of frames that stay in cache. With z = [x, x^2, 1], all log-densities are one matrix product, and
all statistics a second one.
"""

import math
from typing import NamedTuple

import numpy as np

from gmmrec.runtime.jit.compiling import inlined, kernel, subroutine
from gmmrec.runtime.jit.matrix import MEDIUM, multiply
from gmmrec.runtime.jit.simd import LANES, exp2, if_greater, load, log, maximum, prefetch, spread, store, transpose

BLOCK = 128 if LANES == 16 else 48  # Whole tiles, and with AVX2 no more than the first-level cache holds.
FLUSH_FRAMES = 4096  # Sums move from float32 to float64 about this often.
_LN2 = math.log(2)


class Packed(NamedTuple):
    """The G Gaussians of C mixtures, over centred and scaled features: float32 would lose the variances otherwise."""

    coefficients: np.ndarray  # (G rounded up to ROWS, W) log2(w N(x)) = coefficients @ z
    bounds: np.ndarray  # (C + 1,) where each mixture's rows begin
    centre: np.ndarray  # (D rounded up to LANES,)
    scale: np.ndarray  # The same shape; it multiplies.
    least_posterior: float  # Smaller ones count as 0.


class Scratch(NamedTuple):
    """W is 2D + 1 rounded up to LANES."""

    rows: np.ndarray  # (BLOCK + 2, W) z by frame
    columns: np.ndarray  # (W + LANES, BLOCK) z by dimension
    posteriors: np.ndarray  # (G, BLOCK)
    logs: np.ndarray  # (BLOCK,)
    sums: np.ndarray  # (G, W)


@subroutine
def fetch_ahead(frames: np.ndarray, start: int, quarter: int) -> None:
    """Ask for a quarter of the block at `start`. Spread between the steps, the wait for memory hides behind them."""
    size = BLOCK // 4 * frames.shape[1]
    for offset in range(0, size, 16):
        prefetch(frames, start * frames.shape[1] + quarter * size + offset)


@subroutine
def _expand(frames: np.ndarray, start: int, count: int, packed: Packed, scratch: Scratch) -> None:
    rows, columns, centre, scale = scratch.rows, scratch.columns, packed.centre, packed.scale
    dimension, width = frames.shape[1], rows.shape[1]
    # Whole vectors are loaded and stored. What overhangs is scaled to 0, or overwritten by a later store.
    for t in range(count):
        source, target = (start + t) * dimension, t * width
        if source + len(centre) <= frames.size:
            for d in range(len(centre) - LANES, -1, -LANES):
                x = (load(frames, source + d, LANES) - load(centre, d, LANES)) * load(scale, d, LANES)
                store(rows, target + d, x)
                store(rows, target + dimension + d, x * x)
        else:
            for d in range(dimension):
                value = (frames[start + t, d] - centre[d]) * scale[d]
                rows[t, d], rows[t, dimension + d] = value, value * value
        rows[np.uintp(t), np.uintp(2 * dimension)] = 1.0
    for t in range(0, count, LANES):
        for d in range(0, dimension, LANES):
            transpose(rows, t * width + d, width, columns, d * BLOCK + t, BLOCK)
        for d in range(dimension):
            x = load(columns, d * BLOCK + t, LANES)
            store(columns, (dimension + d) * BLOCK + t, x * x)
        store(columns, 2 * dimension * BLOCK + t, spread(1.0, LANES))


@inlined
def log_densities(frames: np.ndarray, start: int, count: int, upcoming: int, packed: Packed, scratch: Scratch) -> None:
    """Fill the scratch's rows with z, and its posteriors with log2(w N(x)). The next block begins at `upcoming`."""
    fetch_ahead(frames, upcoming, np.int64(0))
    _expand(frames, start, count, packed, scratch)
    fetch_ahead(frames, upcoming, np.int64(1))
    padded, depth = (count + LANES - 1) // LANES * LANES, 2 * frames.shape[1] + 1
    multiply(packed.coefficients, scratch.columns, scratch.posteriors, depth, padded, np.bool_(False))
    fetch_ahead(frames, upcoming, np.int64(2))


@subroutine
def normalise(first: int, last: int, count: int, least: float, wanted: bool, scratch: Scratch) -> None:
    """Turn one mixture's log-densities into frame log-likelihoods and, if wanted, posteriors."""
    values = scratch.posteriors
    for t in range(0, count, MEDIUM):
        top = load(values, first * BLOCK + t, MEDIUM)
        for m in range(first + 1, last):
            top = maximum(load(values, m * BLOCK + t, MEDIUM), top)
        total = spread(0.0, MEDIUM)
        for m in range(first, last):
            density = exp2(load(values, m * BLOCK + t, MEDIUM) - top)
            store(values, m * BLOCK + t, density)
            total = total + density
        store(scratch.logs, t, log(total) + top * _LN2)
        if wanted:
            inverse = 1.0 / total
            for m in range(first, last):
                posterior = load(values, m * BLOCK + t, MEDIUM) * inverse
                store(values, m * BLOCK + t, if_greater(posterior, least, posterior, 0.0))


@subroutine
def flush(sums: np.ndarray, target: np.ndarray) -> None:
    for m in range(len(target)):
        for w in range(target.shape[1]):
            target[m, w] += sums[m, w]


@kernel
def accumulate(
    frames: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    slots: np.ndarray,
    packed: Packed,
    scratch: Scratch,
    log_likelihoods: np.ndarray,
    statistics: np.ndarray,
) -> None:
    """Add span r's log-likelihoods to log_likelihoods[r] (R, C), and its sums of z to statistics[slots[r]] (S, G, W).

    With S = 0, no statistics are computed.
    """
    wanted, bounds = len(statistics) > 0, packed.bounds
    logs, pending = scratch.logs, 0
    for span in range(len(starts)):
        for start in range(starts[span], ends[span], BLOCK):
            count = min(BLOCK, ends[span] - start)
            upcoming = start + count if start + count < ends[span] else starts[min(span + 1, len(starts) - 1)]
            log_densities(frames, start, count, upcoming, packed, scratch)
            for mixture in range(len(bounds) - 1):
                normalise(bounds[mixture], bounds[mixture + 1], count, packed.least_posterior, wanted, scratch)
                even = odd = 0.0  # Two chains of additions run at twice the speed of one.
                for t in range(count // 2):
                    even += logs[2 * t]
                    odd += logs[2 * t + 1]
                log_likelihoods[span, mixture] += even + odd + (logs[count - 1] if count % 2 else 0.0)
            fetch_ahead(frames, upcoming, np.int64(3))
            if wanted:
                multiply(scratch.posteriors, scratch.rows, scratch.sums, count, scratch.sums.shape[1], pending > 0)
                pending += count
                slot_ends = start + count == ends[span] and (span + 1 == len(starts) or slots[span + 1] != slots[span])
                if slot_ends or pending >= FLUSH_FRAMES:
                    flush(scratch.sums, statistics[slots[span]])
                    pending = 0
