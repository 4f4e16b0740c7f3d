"""Non-negative orthogonal matching pursuit: each frame as a sum of a few atoms with positive weights.

Frames go through in blocks, in step. Matching all their residuals against all atoms is then one matrix product, and
choosing the best atoms one pass of vector comparisons. Only the small least-squares fits are done frame by frame.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gmmrec.runtime.jit.compiling import kernel, subroutine
from gmmrec.runtime.jit.lanes import lane_sum
from gmmrec.runtime.jit.matrix import MEDIUM, multiply
from gmmrec.runtime.jit.simd import LANES, aligned_zeros, if_greater, load, maximum, round_up, spread, store, transpose

BLOCK = MEDIUM
_PANEL = 32  # Atoms matched at a time, so that their correlations stay in the first-level cache.
_NEGLIGIBLE = 1e-5  # Of unit vectors: a match, or the squared part of an atom outside the others' span, that is noise.


@dataclass(frozen=True)
class Codes:
    """Frame t is about weights[t] @ atoms[chosen[t]]. A slot that is not needed has weight 0."""

    chosen: np.ndarray  # (T, K) int32
    weights: np.ndarray  # (T, K) float32
    errors: np.ndarray  # (T,) the squared length of what is left

    def energies(self, atoms: int) -> np.ndarray:
        """(atoms,) each atom's sum of squared weights."""
        return np.bincount(self.chosen.ravel(), np.square(self.weights).ravel(), atoms)


class _Scratch(NamedTuple):
    """W is the dimension rounded up to LANES."""

    frames: np.ndarray  # (BLOCK, W)
    residuals: np.ndarray  # (BLOCK, W)
    columns: np.ndarray  # (W, BLOCK) the residuals by dimension
    matches: np.ndarray  # (_PANEL, BLOCK)
    best: np.ndarray  # (2, BLOCK) each frame's highest match, and the atom that gives it
    factors: np.ndarray  # (BLOCK, K, K + 1) Cholesky factors, 1/x on the diagonal; then the frame in their basis
    sizes: np.ndarray  # (BLOCK,) atoms in use
    solution: np.ndarray  # (K,)


class SparseCoder:
    """Codes frames over `atoms` (P, D). Atoms have unit length, and frames about that. Threads may share one."""

    def __init__(self, atoms: np.ndarray, cardinality: int) -> None:
        count, self._dimension = atoms.shape
        self._cardinality = cardinality
        self._atoms = aligned_zeros(round_up(count, _PANEL), round_up(self._dimension))
        self._atoms[:count, : self._dimension] = atoms

    def __call__(self, frames: np.ndarray) -> Codes:
        if frames.shape[1] != self._dimension:
            raise ValueError(f"expected frames of {self._dimension} values, got {frames.shape[1]}")
        count, slots, width = len(frames), self._cardinality, self._atoms.shape[1]
        codes = Codes(np.zeros((count, slots), np.int32), np.zeros((count, slots), np.float32), np.zeros(count))
        scratch = _Scratch(
            frames=aligned_zeros(BLOCK, width),
            residuals=aligned_zeros(BLOCK, width),
            columns=aligned_zeros(width, BLOCK),
            matches=aligned_zeros(_PANEL, BLOCK),
            best=aligned_zeros(2, BLOCK),
            factors=np.zeros((BLOCK, slots, slots + 1)),
            sizes=np.zeros(BLOCK, np.int64),
            solution=np.zeros(slots),
        )
        frames = np.require(frames, np.float32, ["C", "W"])
        _pursue(frames, self._atoms, scratch, codes.chosen, codes.weights, codes.errors)
        return codes


@subroutine
def _dot(left: np.ndarray, left_row: int, right: np.ndarray, right_row: int) -> float:
    width, total = left.shape[1], spread(0.0, LANES)
    for d in range(0, width, LANES):
        total = total + load(left, left_row * width + d, LANES) * load(right, right_row * width + d, LANES)
    return lane_sum(total)


@subroutine
def _match(atoms: np.ndarray, depth: int, scratch: _Scratch) -> None:
    """Find the atom that points most nearly along each residual."""
    width, matches = atoms.shape[1], scratch.matches
    for t in range(0, BLOCK, LANES):
        for d in range(0, width, LANES):
            transpose(scratch.residuals, t * width + d, width, scratch.columns, d * BLOCK + t, BLOCK)
    top = which = spread(0.0, BLOCK)
    for first in range(0, len(atoms), _PANEL):
        multiply(atoms[first : first + _PANEL], scratch.columns, matches, depth, np.int64(BLOCK), np.bool_(False))
        for atom in range(_PANEL):
            match = load(matches, atom * BLOCK, BLOCK)
            which = if_greater(match, top, first + atom, which)
            top = maximum(match, top)
    store(scratch.best, 0, top)
    store(scratch.best, BLOCK, which)


@subroutine
def _factorise(
    atoms: np.ndarray, frames: np.ndarray, t: int, chosen: np.ndarray, slot: int, factor: np.ndarray
) -> bool:
    """Fill the factor's row for the atom in `slot`. False if the atoms before it already span that one."""
    atom, last = np.int64(chosen[slot]), factor.shape[1] - 1
    outside, projection = np.float64(_dot(atoms, atom, atoms, atom)), np.float64(_dot(atoms, atom, frames, t))
    for i in range(slot):
        value = np.float64(_dot(atoms, atom, atoms, np.int64(chosen[i])))
        for j in range(i):
            value -= factor[slot, j] * factor[i, j]
        value *= factor[i, i]
        factor[slot, i] = value
        outside -= value * value
        projection -= value * factor[i, last]
    factor[slot, slot] = 1 / np.sqrt(max(outside, _NEGLIGIBLE))
    factor[slot, last] = projection * factor[slot, slot]
    return bool(outside > _NEGLIGIBLE)


@subroutine
def _refit(atoms: np.ndarray, scratch: _Scratch, t: int, chosen: np.ndarray, weights: np.ndarray, size: int) -> int:
    """Lawson and Hanson's inner loop: move towards the least-squares weights, dropping each atom that reaches 0."""
    factor, solution = scratch.factors[t], scratch.solution
    while True:
        step, leaving = 1.0, -1
        for i in range(size - 1, -1, -1):
            value = factor[i, len(weights)]
            for j in range(i + 1, size):
                value -= factor[j, i] * solution[j]
            solution[i] = value = value * factor[i, i]
            if value < 0 and weights[i] <= step * (weights[i] - value):
                step, leaving = weights[i] / (weights[i] - value), i
        for i in range(size):
            weights[i] = max(weights[i] + step * (solution[i] - weights[i]), 0.0)
        if leaving < 0:
            return size
        size -= 1
        for i in range(leaving, size):
            chosen[i], weights[i] = chosen[i + 1], weights[i + 1]
            _factorise(atoms, scratch.frames, t, chosen, i, factor)
        weights[size] = 0.0


@kernel
def _pursue(
    frames: np.ndarray,
    atoms: np.ndarray,
    scratch: _Scratch,
    all_chosen: np.ndarray,
    all_weights: np.ndarray,
    errors: np.ndarray,
) -> None:
    dimension, width = frames.shape[1], atoms.shape[1]
    block, residuals, sizes = scratch.frames, scratch.residuals, scratch.sizes
    for start in range(0, len(frames), BLOCK):
        count = min(BLOCK, len(frames) - start)
        for t in range(count):
            sizes[t] = 0
            for d in range(dimension):
                block[t, d] = residuals[t, d] = frames[start + t, d]
        for _ in range(all_chosen.shape[1]):
            _match(atoms, dimension, scratch)
            for t in range(count):
                chosen, weights, size = all_chosen[start + t], all_weights[start + t], sizes[t]
                chosen[size] = np.int32(scratch.best[1, t])
                if scratch.best[0, t] > _NEGLIGIBLE and _factorise(atoms, block, t, chosen, size, scratch.factors[t]):
                    sizes[t] = size = _refit(atoms, scratch, t, chosen, weights, size + 1)
                    for d in range(0, width, LANES):
                        left = load(block, t * width + d, LANES)
                        for i in range(size):
                            left = left - load(atoms, chosen[i] * width + d, LANES) * weights[i]
                        store(residuals, t * width + d, left)
        for t in range(count):
            errors[start + t] = _dot(residuals, t, residuals, t)
