"""A 90 % interval around a regressor's age, learnt from its errors on held-out speakers."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gmmrec.systems.base import HeldOut, Scores


@dataclass(frozen=True)
class AgeIntervals:
    ratios: np.ndarray  # (2,) the 5th and 95th percentiles of true age over estimate

    @classmethod
    def fit(cls, held_out: HeldOut) -> Self:
        return cls(np.quantile(held_out.targets.ages / held_out.scores.ages, (0.05, 0.95)))

    def quantiles(self, scores: Scores) -> np.ndarray:
        """(N, 3) the interval's low end, the estimate, and the high end."""
        return np.asarray(scores.ages)[:, None] * np.insert(self.ratios, 1, 1)
