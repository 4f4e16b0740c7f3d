"""An age in years with its 90 % interval, from the scores of age groups."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gmmrec.backend.age_scale import spread_over_years
from gmmrec.backend.scores import HeldOut, Scores
from gmmrec.corpus.targets import Targets
from gmmrec.corpus.task import Task
from gmmrec.model.calibration import ClassCalibration


@dataclass(frozen=True)
class GroupAges:
    """The age's posterior is a mixture of the ages seen in each group. The estimate is its median."""

    calibration: ClassCalibration
    histograms: np.ndarray  # (C, OLDEST + 1) each group's share of each completed year

    def __post_init__(self) -> None:
        shares = self.histograms
        if shares.ndim != 2 or shares.min() < 0 or not np.allclose(shares.sum(axis=1), 1):
            raise ValueError("each group's shares of the ages must add up to 1")

    @classmethod
    def fit(cls, task: Task, train: Targets | None, held_out: HeldOut | None) -> Self:
        """Without training ages, as for an imported model, each group's are spread over its usual range."""
        histograms = spread_over_years(np.array([group.ages for group in task.groups], float))
        if train is not None:
            _, speakers = train[train.classes >= 0].by_speaker()
            np.add.at(histograms, speakers.classes, spread_over_years(speakers.age_ranges))
        totals = histograms.sum(axis=1)
        calibration = ClassCalibration()
        if held_out:
            scores, targets = held_out.scores, held_out.targets
            known = targets.classes >= 0
            calibration = ClassCalibration.fit(
                scores.classes[known],
                scores.seconds[known],
                targets.classes[known],
                targets.speakers[known],
                np.log(totals / totals.sum()),
            )
        return cls(calibration, histograms / totals[:, None])

    @property
    def prior(self) -> np.ndarray:
        """(years,) the distribution when the scores say nothing."""
        return self.distribution(Scores(np.zeros((1, len(self.histograms))), np.ones(1)))[0]

    def distribution(self, scores: Scores) -> np.ndarray:
        """(N, years)"""
        return self.calibration.probabilities(scores.classes, scores.seconds) @ self.histograms
