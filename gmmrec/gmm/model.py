"""Gaussian mixtures with diagonal covariances, and the one-state HMM around one."""

import math
from dataclasses import dataclass

import numpy as np

MAX_GAUSSIANS = 8192
DEFUNCT_WEIGHT = 1e-5  # As in HTK, a component no heavier than this gets weight 0, and is not scored or updated.


@dataclass(frozen=True)
class Gmm:
    weights: np.ndarray  # (M,)
    means: np.ndarray  # (M, D)
    variances: np.ndarray  # (M, D)

    def __post_init__(self) -> None:
        shapes = self.weights.shape, self.means.shape, self.variances.shape
        if self.means.ndim != 2 or not self.means.size or shapes != (shapes[1][:1], shapes[1], shapes[1]):
            raise ValueError(f"expected weights (M,), means (M, D) and variances (M, D), got shapes {shapes}")
        if not (self.weights.min() >= 0 and abs(self.weights.sum() - 1) <= 0.01):
            raise ValueError(f"mixture weights must be positive or 0 and sum to 1, got a sum of {self.weights.sum():g}")
        if not (np.isfinite(self.means).all() and 0 < self.variances.min() <= self.variances.max() < math.inf):
            raise ValueError("means must be finite, and variances finite and positive")

    @property
    def size(self) -> int:
        return len(self.weights)

    @property
    def dimension(self) -> int:
        return self.means.shape[1]

    @property
    def gconsts(self) -> np.ndarray:
        """(M,) HTK's constant: ln N(x) = -(gconst + squared distance) / 2."""
        return np.log(2 * np.pi * self.variances).sum(axis=1)


@dataclass(frozen=True)
class Hmm:
    """An entry state, one emitting state that loops, and an exit state."""

    gmm: Gmm
    exit: float  # The probability of leaving the emitting state.

    def __post_init__(self) -> None:
        if not 0 < self.exit < 1:
            raise ValueError(f"the exit probability must lie strictly between 0 and 1, got {self.exit}")
