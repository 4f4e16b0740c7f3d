"""RASTA (Hermansky and Morgan, 1994): a band-pass filter along time, which takes away a fixed or drifting channel."""

import numpy as np

from gmmrec.runtime.jit.compiling import kernel

POLE = 0.98


def rasta_filter(tracks: np.ndarray) -> np.ndarray:
    """(T, D) filtered by 0.1 z^4 (2 + z^-1 - z^-3 - 2 z^-4) / (1 - 0.98 z^-1). Beyond each end its value is held."""
    held = np.pad(tracks, ((4, 4), (0, 0)), "edge")
    slopes = np.ascontiguousarray(0.1 * (2 * (held[4:] - held[:-4]) + held[3:-1] - held[1:-3]), np.float32)
    _integrate(slopes)
    return slopes[4:]


@kernel
def _integrate(rows: np.ndarray) -> None:
    for t in range(1, len(rows)):
        for column in range(rows.shape[1]):
            rows[t, column] += POLE * rows[t - 1, column]
