"""I-vectors (Dehak and others, 2011): the few hidden factors that best explain how speech shifts a background model."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

_AT_ONCE = 64


@dataclass(frozen=True)
class TotalVariability:
    """Shifts of the means = loadings @ factors, where the factors are standard normal."""

    loadings: np.ndarray  # (M, D, R) float32, in each component's standard deviations

    @classmethod
    def start(cls, counts: np.ndarray, offsets: np.ndarray, rank: int) -> Self:
        """Near the principal directions of the statistics, which saves many passes over a random start."""
        shifts = (offsets / (counts[..., None] + 8)).reshape(len(counts), -1)
        directions = np.random.default_rng(0).standard_normal((len(counts), rank), np.float32)
        for _ in range(2):
            directions = np.linalg.qr(shifts @ (shifts.T @ directions))[0]
        return cls((shifts.T @ directions / len(counts) ** 0.5).reshape(*offsets.shape[1:], -1))

    @property
    def rank(self) -> int:
        return self.loadings.shape[2]

    @cached_property
    def _products(self) -> np.ndarray:
        return (self.loadings.transpose(0, 2, 1) @ self.loadings).reshape(len(self.loadings), -1)

    def _posterior(self, counts: np.ndarray, offsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The factors' precisions (N, R, R), and those times their means (N, R, 1)."""
        precisions = (counts @ self._products).reshape(-1, self.rank, self.rank) + np.eye(self.rank, dtype=np.float32)
        return precisions, (offsets.reshape(len(counts), -1) @ self.loadings.reshape(-1, self.rank))[..., None]

    def ivectors(self, counts: np.ndarray, offsets: np.ndarray) -> np.ndarray:
        """(N, R) from `Adapter.offsets`."""
        return np.linalg.solve(*self._posterior(counts, offsets))[..., 0]

    def improved(self, counts: np.ndarray, offsets: np.ndarray) -> Self:
        """One pass of EM, then the rescaling that makes the factors standard again."""
        size, rank = len(self.loadings), self.rank
        seen, squares = np.zeros((size, rank * rank), np.float32), np.zeros((rank, rank))
        factors = np.empty((len(counts), rank), np.float32)
        for first in range(0, len(counts), _AT_ONCE):
            rows = slice(first, first + _AT_ONCE)
            precisions, pulls = self._posterior(counts[rows], offsets[rows])
            covariances = np.linalg.inv(precisions)
            means = covariances @ pulls
            moments = covariances + means * means.transpose(0, 2, 1)
            seen += counts[rows].T @ moments.reshape(len(moments), -1)
            squares += moments.sum(axis=0)
            factors[rows] = means[..., 0]
        crossed = (offsets.reshape(len(counts), -1).T @ factors).reshape(size, -1, rank)
        # The ridge leaves a component that no frame reached with no loadings.
        loadings = np.linalg.solve(seen.reshape(size, rank, rank) + 1e-2 * np.eye(rank), crossed.transpose(0, 2, 1))
        return type(self)((loadings.transpose(0, 2, 1) @ np.linalg.cholesky(squares / len(counts))).astype(np.float32))
