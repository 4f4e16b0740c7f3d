"""A 90 % interval around a regressor's age, learnt from its errors on held-out speakers."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gmmrec.backend.age_scale import YEARS, to_warped, to_years
from gmmrec.backend.scores import HeldOut, Scores
from gmmrec.backend.weights import duration_weight, speaker_weights
from gmmrec.corpus.labels import OLDEST

_COVERAGE = 0.9
_KNOT_YEARS = np.array([7.0, 11, 15, 19, 23, 28, 35, 45, 60])
_SIDES = np.array([[-1.0], [1.0]])
_GROWTH_RANGE = (0.2, 4.0)  # Even where the held-out speakers do not show it, less speech is less certain.
_SMOOTHNESS = 0.5  # What a step of 1 in the log reach between two knots costs, in speakers.
_LEAST_REACH = 0.01
_SHARPNESS = 40.0


@dataclass(frozen=True)
class AgeIntervals:
    """How far the interval reaches down and up depends on the estimate, and grows as speech gets shorter.

    An estimate of 22 is seldom much too high but often much too low; one of 60 is the other way round.
    """

    knots: np.ndarray  # (K,) estimates, in years
    reaches: np.ndarray  # (2, K) on the scale of `to_warped`, for plenty of speech
    growth: float  # Reaches are multiplied by 1 + growth * shortness.

    def __post_init__(self) -> None:
        if self.reaches.shape != (2, *self.knots.shape) or self.reaches.min() < 0:
            raise ValueError("the age intervals need two positive reaches for each knot")

    @classmethod
    def fit(cls, held_out: HeldOut) -> Self:
        """Quantile regression, then one stretch that makes the share of held-out speakers inside come out right."""
        from scipy.optimize import minimize

        scores, speakers = held_out.scores, held_out.targets.speakers
        estimates, shares, shortness = (
            np.asarray(scores.ages),
            speaker_weights(speakers),
            duration_weight(scores.seconds),
        )
        misses = _SIDES * (to_warped(held_out.targets.ages) - to_warped(estimates))
        typical = max(float(np.average(np.abs(misses[0]), weights=shares)), _LEAST_REACH)
        blend = _blend(estimates, _KNOT_YEARS)

        def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
            logs = values[1:].reshape(2, -1)
            plain = np.exp(logs) @ blend
            beyond = misses / typical - plain * (1 + values[0] * shortness)
            # The pinball loss, with its corner rounded for the optimiser.
            soft, tail, steps = np.logaddexp(0, _SHARPNESS * beyond), (1 - _COVERAGE) / 2, np.diff(logs)
            pulls = shares * (tail + np.expm1(-soft))
            bends = -np.diff(steps, prepend=0, append=0)
            by_logs = (pulls * (1 + values[0] * shortness)) @ blend.T * np.exp(logs) + 2 * _SMOOTHNESS * bends
            total = (shares * (soft / _SHARPNESS - tail * beyond)).sum() + _SMOOTHNESS * (steps**2).sum()
            return total, np.r_[(pulls * plain * shortness).sum(), by_logs.ravel()]

        bounds = [_GROWTH_RANGE, *[(-3, 3)] * (2 * len(_KNOT_YEARS))]
        values = minimize(loss, np.full(len(bounds), 0.5), jac=True, method="L-BFGS-B", bounds=bounds).x
        reaches, growth = typical * np.exp(values[1:].reshape(2, -1)), float(values[0])
        needed = (misses / (reaches @ blend * (1 + growth * shortness))).max(axis=0)
        # As in conformal prediction, the next speaker counts among those who may fall outside.
        level = min(1.0, _COVERAGE * (1 + 1 / shares.sum()))
        stretch = np.quantile(needed, level, weights=shares, method="inverted_cdf")
        return cls(_KNOT_YEARS, np.maximum(stretch * reaches, _LEAST_REACH), growth)

    def quantiles(self, scores: Scores) -> np.ndarray:
        """(N, 3) the interval's low end, the estimate, and the high end."""
        estimates = np.asarray(scores.ages)
        reaches = self.reaches @ _blend(estimates, self.knots) * (1 + self.growth * duration_weight(scores.seconds))
        low, high = np.clip(to_years(to_warped(estimates) + _SIDES * reaches), 0, OLDEST)
        return np.column_stack([low, estimates, high])


def distribution_through(ages: np.ndarray) -> np.ndarray:
    """(N, years) a logistic distribution on each side of the estimate, with the quantiles (N, 3) that are given."""
    low, middle, high = to_warped(ages).T[..., None]
    distances = to_warped(YEARS[:-1] + 0.5) - middle
    reaches = np.maximum(np.where(distances < 0, middle - low, high - middle), _LEAST_REACH)
    cumulative = (1 + np.tanh(np.arctanh(_COVERAGE) * distances / reaches)) / 2
    return np.diff(cumulative, prepend=0, append=1)


def _blend(estimates: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """(K, N) weights that interpolate between the knots."""
    return np.array([np.interp(estimates, knots, unit) for unit in np.eye(len(knots))])
