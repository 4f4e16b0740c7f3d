"""The 90 % interval around the point that a regressor of model format 1 gives. It is no longer trained."""

from dataclasses import dataclass

import numpy as np

from gmmrec.backend.age_scale import YEARS, to_warped, to_years
from gmmrec.backend.scores import Scores
from gmmrec.backend.weights import duration_weight
from gmmrec.corpus.labels import OLDEST

_COVERAGE = 0.9
_SIDES = np.array([[-1.0], [1.0]])
_LEAST_REACH = 0.01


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
