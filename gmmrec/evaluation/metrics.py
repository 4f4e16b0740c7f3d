"""Figures with 95 % intervals from resampling speakers, each beside the baseline that ignores the audio."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from gmmrec.audio.noise import seeded

RESAMPLES = 1000
LEAST_SPEAKERS = 3  # Resampling fewer gives an interval that looks far too sure.
_TAIL = 0.025
_BLOCK_WEIGHTS = 250_000


@dataclass(frozen=True)
class Figure:
    """Only a share has an interval with fewer than LEAST_SPEAKERS."""

    value: float
    low: float | None
    high: float | None
    baseline: float | None = None


def unseen_share(speakers: float) -> float:
    """How common an error may be that none of so many speakers shows: the Clopper-Pearson bound for 0 of them."""
    return 1 - _TAIL ** (1 / speakers)


def figure_of(values: np.ndarray, speakers: float, share: bool = False, baseline: float | None = None) -> Figure:
    """From the 1 + RESAMPLES values of a figure that rests on so many speakers.

    Resampling cannot draw an error that it was not given, so a share's interval is widened to `unseen_share` from
    either end. Otherwise it would collapse to a point when every answer is right.
    """
    low, high = np.nanquantile(values, (_TAIL, 1 - _TAIL)).tolist()
    figure = Figure(float(values[0]), low, high, baseline)
    if share and math.isclose(low, high):  # As when a model always gives the same class.
        return replace(figure, low=low * (1 - unseen_share(speakers)), high=high + (1 - high) * unseen_share(speakers))
    if share:
        return replace(figure, low=min(low, 1 - unseen_share(speakers)), high=max(high, unseen_share(speakers)))
    return figure if speakers >= LEAST_SPEAKERS else replace(figure, low=None, high=None)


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

    def speakers(self, among: np.ndarray | None = None) -> int:
        return self._count if among is None else len(np.unique(self._speaker[among]))

    def weights(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        """(draws, len(rows)) how often each row is drawn, for a few of the 1 + RESAMPLES draws at a time."""
        step = max(1, _BLOCK_WEIGHTS // len(rows))
        for first in range(0, len(self._repeats), step):
            yield self._repeats[first : first + step].take(self._speaker[rows], axis=1)

    def means(self, values: np.ndarray, among: np.ndarray | None = None) -> np.ndarray:
        """(1 + RESAMPLES,) the mean of the values that `among` picks; NaN for a draw without any."""
        among = np.ones(len(values), bool) if among is None else among
        sums, counts = (
            # Unlike @, einsum makes no copy of the draws as floats.
            np.einsum("rs,s->r", self._repeats, np.bincount(self._speaker[among], weights, self._count))
            for weights in (values[among].astype(float), None)
        )
        return np.divide(sums, counts, out=np.full(len(sums), np.nan), where=counts > 0)

    def mean(
        self, values: np.ndarray, among: np.ndarray | None = None, share: bool = False, baseline: float | None = None
    ) -> Figure:
        return figure_of(self.means(values, among), self.speakers(among), share, baseline)

    def figure(
        self, statistic: Callable[[np.ndarray], np.ndarray], answers: np.ndarray, baseline: np.ndarray | None = None
    ) -> Figure:
        """`statistic` turns answers into the 1 + RESAMPLES values of a figure that is no share, by way of `means`."""
        plain = None if baseline is None else float(statistic(baseline)[0])
        return figure_of(statistic(answers), self._count, baseline=plain)

    def mean_recall(self, truth: np.ndarray, answers: np.ndarray) -> np.ndarray:
        """Over the classes that occur."""
        recalls = np.array([self.means(answers == truth, truth == label) for label in np.unique(truth[truth >= 0])])
        present = (~np.isnan(recalls)).sum(axis=0)
        return np.nansum(recalls, axis=0) / np.where(present, present, np.nan)

    def balanced_speakers(self, truth: np.ndarray) -> float:
        """The effective number of speakers when every class weighs the same, as in mean recall."""
        sizes = np.array([self.speakers(truth == label) for label in np.unique(truth[truth >= 0])])
        return min(self._count, len(sizes) ** 2 / float((1 / sizes).sum()))
