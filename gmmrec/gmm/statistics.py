"""Running the kernel, and the sums that every estimator starts from."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gmmrec.gmm.kernel import BLOCK, Packed, Scratch, accumulate
from gmmrec.gmm.model import Gmm
from gmmrec.runtime.batch import Batch
from gmmrec.runtime.jit.matrix import ROWS
from gmmrec.runtime.jit.simd import LANES, aligned_zeros, round_up

HTK_LEAST_POSTERIOR = math.exp(-10)


@dataclass(frozen=True)
class Statistics:
    """Sums over frames, each weighted by a component's posterior. There may be further axes in front."""

    counts: np.ndarray  # (M,)
    first: np.ndarray  # (M, D) of x
    second: np.ndarray  # (M, D) of x^2

    def __getitem__(self, components: slice) -> Statistics:
        return Statistics(self.counts[components], self.first[components], self.second[components])


def _carved(shapes: Sequence[tuple[int, ...]]) -> list[np.ndarray]:
    """Arrays of zeros from one allocation, since each would hand the GIL over. Their sizes are multiples of LANES."""
    bounds = [0, *itertools.accumulate(map(math.prod, shapes))]
    block = aligned_zeros(bounds[-1])
    return [block[bounds[n] : bounds[n + 1]].reshape(shape) for n, shape in enumerate(shapes)]


class Scorer:
    """Mixtures made ready for the kernel. `sums` are in its own units: add and weight them freely, then `decode`."""

    def __init__(self, gmms: Sequence[Gmm], least_posterior: float = HTK_LEAST_POSTERIOR) -> None:
        weights, means, variances, gconsts = (
            np.concatenate([getattr(gmm, name) for gmm in gmms]).astype(np.float64)
            for name in ("weights", "means", "variances", "gconsts")
        )
        self.gaussians, self.dimension = means.shape
        self.width = round_up(2 * self.dimension + 1)
        centre, scale = aligned_zeros(2, round_up(self.dimension))
        centre[: self.dimension] = np.average(means, axis=0, weights=weights)
        self._centre = centre[: self.dimension].astype(np.float64)
        scale[: self.dimension] = np.average(variances + (means - self._centre) ** 2, axis=0, weights=weights) ** -0.5
        self._scale = scale[: self.dimension].astype(np.float64)

        means, precisions = (means - self._centre) * self._scale, 1 / (variances * self._scale**2)
        constants = np.log(np.maximum(weights, 1e-300)) - (gconsts + (means**2 * precisions).sum(axis=1)) / 2
        terms = np.column_stack([means * precisions, -precisions / 2, constants]) / math.log(2)
        terms[weights == 0] = [0] * 2 * self.dimension + [-1e38]
        coefficients = aligned_zeros(round_up(self.gaussians, ROWS), self.width)
        coefficients[: self.gaussians, : terms.shape[1]] = terms
        bounds = np.cumsum([0, *(gmm.size for gmm in gmms)])
        self.mixtures = [slice(first, last) for first, last in itertools.pairwise(bounds.tolist())]
        self._packed = Packed(coefficients, bounds, centre, scale, max(least_posterior, 1e-20))

    def log_likelihoods(self, batch: Batch) -> np.ndarray:
        """(R, C) each span's total under each mixture."""
        return self.sums(batch, batch.labels, 0)[0]

    def sums(self, batch: Batch, slots: np.ndarray, slot_count: int) -> tuple[np.ndarray, np.ndarray]:
        """Log-likelihoods (R, C), and sums (slot_count, G, W) with span r added into slot slots[r]."""
        log_likelihoods = np.zeros((len(batch), len(self.mixtures)))
        sums = np.zeros((slot_count, self.gaussians, self.width))
        if len(batch):
            accumulate(*self._arguments(batch, slots), log_likelihoods, sums)
        return log_likelihoods, sums

    def _arguments(
        self, batch: Batch, slots: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, Packed, Scratch]:
        """What a kernel takes first."""
        if batch.frames.shape[1] != self.dimension:
            raise ValueError(f"the model takes {self.dimension} values per frame, got {batch.frames.shape[1]}")
        rows = len(self._packed.coefficients)
        shapes = (BLOCK + 2, self.width), (self.width + LANES, BLOCK), (rows, BLOCK), (BLOCK,), (rows, self.width)
        starts, ends, slots = (np.ascontiguousarray(part, np.int64) for part in (batch.starts, batch.ends, slots))
        return batch.frames, starts, ends, slots, self._packed, Scratch(*_carved(shapes))

    def decode(self, sums: np.ndarray) -> Statistics:
        """Sums (..., G, W) as statistics of the features themselves."""
        size = self.dimension
        counts = sums[..., 2 * size, None]
        centred = sums[..., :size] / self._scale
        first = centred + counts * self._centre
        second = sums[..., size : 2 * size] / self._scale**2 + (centred + first) * self._centre
        return Statistics(counts[..., 0], first, second)

    def statistics(self, batch: Batch) -> Statistics:
        """Each span's own statistics: counts (R, G), first and second (R, G, D)."""
        return self.decode(self.sums(batch, np.arange(len(batch)), len(batch))[1])
