"""Fuzzy-or fusion of several classifiers' verdicts, weighted by local and global confidence."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from gmmrec.runtime.probability import log_softmax
from gmmrec.runtime.storage.records import require_range


@dataclass(frozen=True)
class FuzzyOr:
    """Arrays are (N, V, C): N verdicts by each of V classifiers on C classes."""

    sigma: float = 0.05
    gamma: float = 0.6
    sharpness: float | None = 30.0  # Of the softmax that gives memberships. None stretches outputs from 0 to 1.
    confidence: Literal["graded", "best"] = "graded"

    def __post_init__(self) -> None:
        # Below this sigma, local confidence can underflow to 0 for every classifier at once.
        require_range(self, sigma=(0.03, 1000), gamma=(0, 1), sharpness=(0.01, 1000))

    def __call__(self, outputs: np.ndarray, heard: np.ndarray, recalls: np.ndarray) -> np.ndarray:
        """(N, C) from outputs with a spread of about 1. Only those `heard` (N, V) count. `recalls` (V, C) are > 0."""
        memberships = self.memberships(outputs) * heard[..., None]
        trusted = self.local_confidence(memberships)[..., None] * memberships
        limits = self.global_confidence(recalls * heard[..., None])
        strongest = np.minimum(trusted, limits).max(axis=1)
        mean = (trusted * limits).sum(axis=1) / heard.sum(axis=1, keepdims=True)
        return self.gamma * strongest + (1 - self.gamma) * mean

    def memberships(self, outputs: np.ndarray) -> np.ndarray:
        if self.sharpness is not None:
            return np.exp(log_softmax(self.sharpness * outputs))
        lifted = outputs - outputs.min(axis=-1, keepdims=True) + 1e-12
        return lifted / lifted.max(axis=-1, keepdims=True)

    def local_confidence(self, memberships: np.ndarray) -> np.ndarray:
        """(N, V): 1 where the runner-up is as low as the last class, and least where it equals the winner."""
        ranked = np.sort(memberships)
        lead = (ranked[..., -1] - ranked[..., -2]) / np.maximum(ranked[..., -1] - ranked[..., 0], 1e-300)
        return np.exp(-0.5 * ((1 - lead) / self.sigma) ** 2)

    def global_confidence(self, recalls: np.ndarray) -> np.ndarray:
        """1 for the classifier that recalls a class best. The others get 0, or their share of that recall."""
        if self.confidence == "best":
            return np.arange(recalls.shape[1])[:, None] == recalls.argmax(axis=1, keepdims=True)
        return recalls / recalls.max(axis=1, keepdims=True)
