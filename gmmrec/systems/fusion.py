"""Joining the answers of several models: with fixed weights, or with weights learnt on held-out speakers."""

from collections.abc import Sequence

import numpy as np

from gmmrec.runtime.probability import log_softmax
from gmmrec.systems.calibration import fit_logit_weights

_LEAST_PROBABILITY = 1e-6  # No member can rule a class out by itself.


def weighted_sum(scores: Sequence[np.ndarray], weights: Sequence[float]) -> np.ndarray:
    """(N, C) the logarithm of the weighted mean of each member's softmax(scores)."""
    shares = np.log(weights) - np.log(np.sum(weights))
    return np.logaddexp.reduce([log_softmax(member) + share for member, share in zip(scores, shares, strict=True)])


def weighted_product(probabilities: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(N, C) from the M members' probabilities (N, C, M), each raised to its weight."""
    return np.exp(log_softmax(_logs(probabilities) @ weights))


def fit_product_weights(probabilities: np.ndarray, classes: np.ndarray, speakers: np.ndarray) -> np.ndarray:
    """(M,) by logistic regression, which also calibrates the product. A member that only misleads gets 0."""
    logs, weights = _logs(probabilities), np.zeros(probabilities.shape[2])
    members = np.arange(len(weights))
    while len(members):
        fitted, _ = fit_logit_weights(logs[..., members], classes, speakers)
        if fitted.min() > 0:
            weights[members] = fitted
            return weights
        members = np.delete(members, fitted.argmin())
    return weights + 1e-3  # None is of use: answer with their consensus, and no confidence.


def _logs(probabilities: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(probabilities, _LEAST_PROBABILITY))


def fit_age_weights(estimates: np.ndarray, ages: np.ndarray, speakers: np.ndarray) -> np.ndarray:
    """(M,) the shares of the mean of the estimates (N, M) with the least absolute error. Every speaker counts once."""
    from scipy.optimize import minimize

    _, speaker, repeats = np.unique(speakers, return_inverse=True, return_counts=True)
    importance, count = 1 / repeats[speaker] / len(repeats), estimates.shape[1]

    def error(weights: np.ndarray) -> tuple[float, np.ndarray]:
        misses = estimates @ weights - ages
        sizes = np.hypot(misses, 0.5)  # Rounded off within half a year, so that it has a gradient.
        return importance @ sizes, (importance * misses / sizes) @ estimates

    whole = {"type": "eq", "fun": lambda weights: weights.sum() - 1}
    start = np.full(count, 1 / count)
    return minimize(error, start, jac=True, method="SLSQP", bounds=[(0, 1)] * count, constraints=whole).x
