"""A float32 matrix product for blocks that fit the cache, callable from kernels."""

from typing import Any

import numpy as np

from gmmrec.runtime.jit.compiling import subroutine
from gmmrec.runtime.jit.simd import LANES, load, spread, store

ROWS = 4
# Columns per tile: ROWS rows of sums, one row of the right factor and a scalar must all fit in the registers.
WIDE, MEDIUM = (5 * LANES, 4 * LANES) if LANES == 16 else (3 * LANES, 2 * LANES)


def _panel(width: int) -> Any:
    def panel(left: np.ndarray, right: np.ndarray, out: np.ndarray, depth: int, column: int, add: bool) -> None:
        stride, out_stride = right.shape[1], out.shape[1]
        for row in range(0, left.shape[0], ROWS):
            a = b = c = d = spread(0.0, width)
            for k in range(depth):
                values = load(right, k * stride + column, width)
                a = a + values * left[np.uintp(row), np.uintp(k)]
                b = b + values * left[np.uintp(row + 1), np.uintp(k)]
                c = c + values * left[np.uintp(row + 2), np.uintp(k)]
                d = d + values * left[np.uintp(row + 3), np.uintp(k)]
            at = row * out_stride + column
            if add:
                a = a + load(out, at, width)
                b = b + load(out, at + out_stride, width)
                c = c + load(out, at + 2 * out_stride, width)
                d = d + load(out, at + 3 * out_stride, width)
            store(out, at, a)
            store(out, at + out_stride, b)
            store(out, at + 2 * out_stride, c)
            store(out, at + 3 * out_stride, d)

    # Kernels link to a subroutine by name. With one name for all widths, cached kernels would get each other's.
    panel.__qualname__ = f"panel{width}"
    return subroutine(panel)


_wide_panel, _medium_panel, _narrow_panel = _panel(WIDE), _panel(MEDIUM), _panel(LANES)


@subroutine
def multiply(left: np.ndarray, right: np.ndarray, out: np.ndarray, depth: int, columns: int, add: bool) -> None:
    """out[:, :columns] = left[:, :depth] @ right[:depth, :columns], on top of what `out` holds if `add`.

    `left` has a multiple of ROWS rows, and `columns` is a multiple of LANES.
    """
    column = 0
    while column < columns:
        remaining = columns - column
        if remaining >= WIDE and (remaining % MEDIUM != 0 or remaining % WIDE == 0):
            _wide_panel(left, right, out, depth, column, add)
            column += WIDE
        elif remaining >= MEDIUM:
            _medium_panel(left, right, out, depth, column, add)
            column += MEDIUM
        else:
            _narrow_panel(left, right, out, depth, column, add)
            column += LANES
