"""Multinomial logistic regression with a few weights, for calibration and fusion."""

import numpy as np

from gmmrec.backend.weights import speaker_weights
from gmmrec.runtime.probability import log_softmax


def smoothed_targets(classes: np.ndarray, count: int, speakers: float) -> np.ndarray:
    """(N, count) one-hot targets, softened by one imagined mistake as in Platt's method.

    So a few speakers, all of them right, do not lead to certainty.
    """
    smoothing = 1 / (speakers + 2)
    return np.eye(count)[classes] * (1 - smoothing) + smoothing / count


def fit_logit_weights(terms: np.ndarray, classes: np.ndarray, speakers: np.ndarray) -> tuple[np.ndarray, float]:
    """The weights (K,) that make softmax(terms @ weights) fit best, and its loss. `terms` is (N, C, K).

    Every speaker counts once.
    """
    count = len(np.unique(speakers))
    importance, wanted = speaker_weights(speakers) / count, smoothed_targets(classes, terms.shape[1], count)

    def loss(weights: np.ndarray) -> float:
        return float(-importance @ (wanted * log_softmax(terms @ weights)).sum(axis=1))

    weights = np.zeros(terms.shape[2])
    for _ in range(50):  # Newton's method; the loss is convex.
        probabilities = np.exp(log_softmax(terms @ weights))
        centred = terms - np.einsum("nc,nck->nk", probabilities, terms)[:, None]
        gradient = np.einsum("nc,nck->k", importance[:, None] * (probabilities - wanted), centred)
        hessian = np.einsum("nck,ncj->kj", (importance[:, None] * probabilities)[..., None] * centred, centred)
        step = np.linalg.solve(hessian + 1e-9 * (1 + hessian.trace()) * np.eye(len(weights)), gradient)
        if step @ gradient < 1e-9:
            break
        before = loss(weights)
        while loss(weights - step) > before:
            step /= 2
        weights -= step
    return weights, loss(weights)
