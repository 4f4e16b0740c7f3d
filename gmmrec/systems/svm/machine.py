"""One-against-rest SVMs with an RBF kernel, as arrays: their decision values, and the gradient of their loss."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gmmrec.runtime.jit.compiling import kernel
from gmmrec.runtime.jit.lanes import lane_sum
from gmmrec.runtime.jit.matrix import ROWS, multiply
from gmmrec.runtime.jit.simd import LANES, aligned_zeros, exp2, load, maximum, round_up, spread, store

_BLOCK = 16  # Points whose kernel values stay in cache.
_FLUSH = 4096  # Points after which sums move from float32 to float64.
_LEAST_EXPONENT = -60.0  # Keeps products of kernel values clear of the slow denormal range.


class _Packed(NamedTuple):
    """M is rounded up to LANES. With z the scaled point, [z, |z|^2, 1] @ centres is log2 of the kernel values."""

    mean: np.ndarray  # (D,)
    scale: np.ndarray  # (D,) it multiplies
    centres: np.ndarray  # (D + 2, M)
    coefficients: np.ndarray  # (K, M)
    offsets: np.ndarray  # (K,)


@dataclass(frozen=True)
class RbfMachine:
    """Machine k gives offsets[k] + the sum over m of coefficients[m, k] exp(-gamma |z - centres[m]|^2).

    z is the standardised point. Two classes share one machine, which is positive for the first.
    """

    mean: np.ndarray  # (D,)
    deviation: np.ndarray  # (D,)
    gamma: float
    centres: np.ndarray  # (M, D) standardised: support vectors, or landmarks
    coefficients: np.ndarray  # (M, K)
    offsets: np.ndarray  # (K,)

    def __post_init__(self) -> None:
        (count, dimension), machines = self.centres.shape, len(self.offsets)
        shapes = (self.mean.shape, self.deviation.shape, self.coefficients.shape, self.offsets.shape)
        if shapes != ((dimension,), (dimension,), (count, machines), (machines,)) or not self.centres.size:
            raise ValueError(f"the parts of an SVM do not fit centres of shape {self.centres.shape}: {shapes}")
        if self.gamma <= 0 or (self.deviation <= 0).any():
            raise ValueError("an SVM's gamma and deviations must be positive")

    @property
    def classes(self) -> int:
        return max(2, len(self.offsets))

    def decisions(self, points: np.ndarray) -> np.ndarray:
        """(N, classes) from (N, D)."""
        values = self._run(points, np.empty(0, np.int64), np.empty((0, 0), np.float32))[0]
        return np.hstack([values, -values]) if len(self.offsets) == 1 else values

    def squared_hinge(self, costs: np.ndarray, points: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """(M + 2, K): the gradient of each machine's loss by its coefficients, then by its offset, then the loss.

        costs[c, k] is what a point of class c pays machine k for each squared unit by which it misses the margin.
        """
        costs, labels = np.ascontiguousarray(costs, np.float32), np.ascontiguousarray(labels, np.int64)
        total = np.zeros((len(self.centres) + 2, len(self.offsets)))
        for start in range(0, len(points), _FLUSH):
            _, gradient, sums = self._run(points[start : start + _FLUSH], labels[start : start + _FLUSH], costs)
            total[:-2] += gradient[: len(self.offsets), : len(self.centres)].T
            total[-2:] += sums
        return total

    def _run(self, points: np.ndarray, labels: np.ndarray, costs: np.ndarray) -> tuple[np.ndarray, ...]:
        if points.shape[1] != len(self.mean):
            raise ValueError(f"expected points of {len(self.mean)} values, got {points.shape[1]}")
        packed = self._packed
        machines, width = packed.coefficients.shape
        values, sums = np.empty((len(points), machines), np.float32), np.zeros((2, machines))
        slopes, gradient = (aligned_zeros(round_up(machines, ROWS), size) for size in (_BLOCK, width))
        block, kernels = aligned_zeros(_BLOCK, len(packed.centres)), aligned_zeros(_BLOCK, width)
        points = np.require(points, np.float32, ["C", "W"])
        _evaluate(points, labels, costs, packed, block, kernels, slopes, values, gradient, sums)
        return values, gradient, sums

    @cached_property
    def _packed(self) -> _Packed:
        count, dimension = self.centres.shape
        root = math.sqrt(self.gamma / math.log(2))
        scaled = self.centres.astype(float) * root
        centres, coefficients = (aligned_zeros(rows, round_up(count)) for rows in (dimension + 2, len(self.offsets)))
        centres[:, :count] = np.vstack([2 * scaled.T, np.full(count, -1), -(scaled**2).sum(axis=1)])
        coefficients[:, :count] = self.coefficients.T
        mean, scale, offsets = (array.astype(np.float32) for array in (self.mean, root / self.deviation, self.offsets))
        return _Packed(mean, scale, centres, coefficients, offsets)


@kernel
def _evaluate(
    points: np.ndarray,
    labels: np.ndarray,
    costs: np.ndarray,
    packed: _Packed,
    block: np.ndarray,
    kernels: np.ndarray,
    slopes: np.ndarray,
    values: np.ndarray,
    gradient: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Fill `values`. With labels, also add to `gradient`, and to `sums` the offsets' gradient and the loss."""
    dimension, (machines, width) = points.shape[1], packed.coefficients.shape
    for start in range(0, len(points), _BLOCK):
        count = min(_BLOCK, len(points) - start)
        for t in range(count):
            length = np.float32(0)
            for d in range(dimension):
                z = (points[start + t, d] - packed.mean[d]) * packed.scale[d]
                block[t, d] = z
                length += z * z
            block[t, dimension], block[t, dimension + 1] = length, 1.0
        multiply(block, packed.centres, kernels, dimension + 2, width, np.bool_(False))
        for at in range(0, count * width, LANES):
            store(kernels, at, exp2(maximum(load(kernels, at, LANES), _LEAST_EXPONENT)))
        for t in range(count):
            for k in range(machines):
                total = spread(0.0, LANES)
                for m in range(0, width, LANES):
                    total = total + load(kernels, t * width + m, LANES) * load(
                        packed.coefficients, k * width + m, LANES
                    )
                values[start + t, k] = value = lane_sum(total) + packed.offsets[k]
                if len(labels):
                    label = labels[start + t]
                    side = 1.0 if label == k else -1.0
                    shortfall = max(1 - side * value, 0.0)
                    slopes[k, t] = slope = -2 * side * shortfall * costs[label, k]
                    sums[0, k] += slope
                    sums[1, k] += shortfall * shortfall * costs[label, k]
        if len(labels):
            multiply(slopes, kernels, gradient, count, width, np.bool_(True))
