"""Figures with 95 % intervals from resampling speakers, each beside the baseline that ignores the audio."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gmmrec.audio.noise import seeded

RESAMPLES = 1000


@dataclass(frozen=True)
class Figure:
    value: float
    low: float
    high: float
    baseline: float | None = None


class Bootstrap:
    """Utterances of one speaker are not independent, so whole speakers are drawn. The draws are seeded."""

    def __init__(self, speakers: np.ndarray) -> None:
        unique, self._speaker = np.unique(speakers, return_inverse=True)
        self._count = len(unique)
        random = seeded("bootstrap")
        # How often each speaker is drawn, which a byte holds. The first row is the data as they are.
        self._repeats = np.ones((1 + RESAMPLES, self._count), np.uint8)
        for draw in self._repeats[1:]:
            draw[:] = np.bincount(random.integers(self._count, size=self._count), minlength=self._count)

    def means(self, values: np.ndarray, among: np.ndarray | None = None) -> np.ndarray:
        """(1 + RESAMPLES,) the mean of the values that `among` picks; NaN for a draw without any."""
        among = np.ones(len(values), bool) if among is None else among
        sums, counts = (
            # Unlike @, einsum makes no copy of the draws as floats.
            np.einsum("rs,s->r", self._repeats, np.bincount(self._speaker[among], weights, self._count))
            for weights in (values[among].astype(float), None)
        )
        return np.divide(sums, counts, out=np.full(len(sums), np.nan), where=counts > 0)

    def figure(
        self, statistic: Callable[[np.ndarray], np.ndarray], answers: np.ndarray, baseline: np.ndarray | None = None
    ) -> Figure:
        """`statistic` turns answers into the 1 + RESAMPLES values of a figure, by way of `means`."""
        values = statistic(answers)
        low, high = np.nanquantile(values, (0.025, 0.975))
        return Figure(
            float(values[0]), float(low), float(high), None if baseline is None else float(statistic(baseline)[0])
        )

    def mean_recall(self, truth: np.ndarray, answers: np.ndarray) -> np.ndarray:
        """Over the classes that occur."""
        recalls = np.array([self.means(answers == truth, truth == label) for label in np.unique(truth[truth >= 0])])
        present = (~np.isnan(recalls)).sum(axis=0)
        return np.nansum(recalls, axis=0) / np.where(present, present, np.nan)
