"""Joining the answers of several models: with fixed weights, or with weights learnt on held-out speakers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from gmmrec.backend.logistic import fit_logit_weights
from gmmrec.backend.weights import speaker_weights
from gmmrec.runtime.probability import log_softmax

_LEAST_PROBABILITY = 1e-6  # No member can rule a class out by itself.


def weighted_sum(scores: Sequence[np.ndarray], weights: Sequence[float]) -> np.ndarray:
    """(N, C) the logarithm of the weighted mean of each member's softmax(scores)."""
    shares = np.log(weights) - np.log(np.sum(weights))
    return np.logaddexp.reduce([log_softmax(member) + share for member, share in zip(scores, shares, strict=True)])


@dataclass(frozen=True)
class ClassFusion:
    """The normalised product of M members' probabilities (N, C, M), each raised to its weight."""

    weights: np.ndarray  # (M,)

    @classmethod
    def fit(cls, probabilities: np.ndarray, classes: np.ndarray, speakers: np.ndarray) -> Self:
        """By logistic regression, which also calibrates the product. A member that only misleads gets 0."""
        logs, weights = _logs(probabilities), np.zeros(probabilities.shape[2])
        members = np.arange(len(weights))
        while len(members):
            fitted, _ = fit_logit_weights(logs[..., members], classes, speakers)
            if fitted.min() > 0:
                weights[members] = fitted
                return cls(weights)
            members = np.delete(members, fitted.argmin())
        return cls(weights + 1e-3)  # None is of use: their consensus, with no confidence.

    def __call__(self, probabilities: np.ndarray) -> np.ndarray:
        return np.exp(log_softmax(_logs(probabilities) @ self.weights))


def _logs(probabilities: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(probabilities, _LEAST_PROBABILITY))


@dataclass(frozen=True)
class AgeFusion:
    """The weighted mean of M members' ages (N, 3, M): the low end of the interval, the estimate, the high end."""

    weights: np.ndarray  # (M,) they add up to 1
    stretch: float  # Of the interval, so that it holds 90 % of the held-out ages.

    @classmethod
    def fit(cls, answers: np.ndarray, ages: np.ndarray, speakers: np.ndarray) -> Self:
        """The weights with the least absolute error. Every speaker counts once."""
        from scipy.optimize import minimize

        importance = speaker_weights(speakers) / len(np.unique(speakers))
        estimates, count = answers[:, 1], answers.shape[2]

        def error(weights: np.ndarray) -> tuple[float, np.ndarray]:
            misses = estimates @ weights - ages
            sizes = np.hypot(misses, 0.5)  # Rounded off within half a year, so that it has a gradient.
            return importance @ sizes, (importance * misses / sizes) @ estimates

        whole, even = {"type": "eq", "fun": lambda weights: weights.sum() - 1}, np.full(count, 1 / count)
        weights = minimize(error, even, jac=True, method="SLSQP", bounds=[(0, 1)] * count, constraints=whole).x
        low, estimate, high = (answers @ weights).T
        reach = np.maximum(np.where(ages < estimate, estimate - low, high - estimate), 0.1)
        stretch = np.quantile(abs(ages - estimate) / reach, 0.9, method="inverted_cdf", weights=importance)
        return cls(weights, float(stretch))

    def __call__(self, answers: np.ndarray) -> np.ndarray:
        mean = answers @ self.weights
        return np.maximum(mean[:, 1:2] + self.stretch * (mean - mean[:, 1:2]), 0)
