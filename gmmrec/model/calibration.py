"""From scores to probabilities that mean what they say, learnt on speakers whom the system did not train on."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gmmrec.backend.logistic import fit_logit_weights
from gmmrec.runtime.probability import log_softmax

_HALF_TRUST_SECONDS = (0.5, 1.0, 2.0, 4.0, 8.0)


@dataclass(frozen=True)
class ClassCalibration:
    """probabilities = softmax(gain * trust * scores + offsets), where trust = seconds / (seconds + half_trust_seconds).

    Without offsets, the likeliest class is the system's own decision.
    """

    gain: float = 1.0
    half_trust_seconds: float = 0.0
    offsets: np.ndarray | None = None  # (C,)

    def __post_init__(self) -> None:
        if self.gain <= 0 or self.half_trust_seconds < 0:
            raise ValueError("a calibration's gain and seconds cannot be negative, nor the gain 0")

    @classmethod
    def fit(
        cls,
        scores: np.ndarray,
        seconds: np.ndarray,
        classes: np.ndarray,
        speakers: np.ndarray,
        log_priors: np.ndarray | None = None,
    ) -> Self:
        """With `log_priors`, probabilities fall back to those priors where the scores say little."""
        fits = []
        for half in _HALF_TRUST_SECONDS:
            trust = (seconds / (seconds + half))[:, None]
            extra = [] if log_priors is None else [np.broadcast_to(log_priors, scores.shape)]
            weights, loss = fit_logit_weights(np.stack([trust * scores, *extra], axis=2), classes, speakers)
            # A gain of 0 or less means that the scores are of no use; a tiny one still keeps their order.
            gain = max(float(weights[0]), 1e-3 / (1e-3 + float(scores.std(axis=1).mean())))
            fits.append((loss, cls(gain, half, None if log_priors is None else weights[1] * log_priors)))
        return min(fits, key=lambda fit: fit[0])[1]

    def trust(self, seconds: np.ndarray) -> np.ndarray:
        return seconds / (seconds + self.half_trust_seconds)

    def probabilities(self, scores: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        trust = self.trust(seconds)[:, None]
        return np.exp(log_softmax(self.gain * trust * scores + (0 if self.offsets is None else self.offsets)))
