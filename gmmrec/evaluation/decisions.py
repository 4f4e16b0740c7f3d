"""Yes-or-no decisions from a probability: the ROC curve, the equal error rate, and thresholds with known errors."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from gmmrec.corpus.task import Task
from gmmrec.errors import UsageError
from gmmrec.evaluation.ages import ranged
from gmmrec.evaluation.meanings import GENDER_NAMES
from gmmrec.evaluation.metrics import Bootstrap, Figure, figure_of, unseen_share
from gmmrec.evaluation.outcomes import Outcomes

FALSE_ALARM_RATES = (0.05,)
_CHANCE = 0.5
_AGE = "at-least"
_NEVER = 1 + 1e-8  # A threshold that no probability reaches.


@dataclass(frozen=True)
class OperatingPoint:
    """The errors of saying yes wherever the probability is at least `threshold`."""

    false_alarm_limit: float | None  # What the threshold was chosen for; None for the plain threshold of 0.5.
    threshold: Figure
    false_alarms: Figure | None  # The share of the non-targets that get a yes.
    misses: Figure | None  # The share of the targets that get a no.


@dataclass(frozen=True)
class Decision:
    """A figure is None if it needs targets or non-targets and there are none."""

    targets: int
    non_targets: int
    equal_error_rate: Figure | None = None
    area_under_roc: Figure | None = None
    operating_points: list[OperatingPoint] = field(default_factory=list)


@dataclass(frozen=True)
class Detection:
    """The rows on which one decision can be judged. Its curve needs both targets and non-targets."""

    subject: str  # The same for the two sides of one choice, whose curves mirror each other.
    scores: np.ndarray
    is_target: np.ndarray
    speakers: np.ndarray
    judges_half: bool = False  # Whether to give the errors at 0.5 too. For classes, their recalls already do.

    @property
    def has_curve(self) -> bool:
        return bool(self.is_target.any() and not self.is_target.all())

    @cached_property
    def bootstrap(self) -> Bootstrap:
        return Bootstrap(self.speakers)

    @cached_property
    def thresholds(self) -> np.ndarray:
        """(K,) falling, from one that accepts nothing to 0. The others lie midway between two scores."""
        distinct = np.unique(self.scores)[::-1]
        return np.r_[_NEVER, (distinct[:-1] + distinct[1:]) / 2, 0]

    def curves(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """(draws, K) the false-alarm and miss rates at each threshold. The first draw is the data as they are."""
        order = np.argsort(-self.scores, kind="stable")
        ends = np.r_[np.flatnonzero(np.diff(self.scores[order])), len(order) - 1]
        for weights in self.bootstrap.weights(order):
            others, hits = (
                np.pad((weights * side).cumsum(axis=1, dtype=np.int32).take(ends, axis=1), ((0, 0), (1, 0)))
                for side in (~self.is_target[order], self.is_target[order])
            )
            if (both := (others[:, -1] > 0) & (hits[:, -1] > 0)).any():
                yield others[both] / others[both, -1:], 1 - hits[both] / hits[both, -1:]

    def judge(self, limits: Sequence[float]) -> Decision:
        counts = int(self.is_target.sum()), int((~self.is_target).sum())
        points = [self._errors(None, Figure(_CHANCE, None, None))] if self.judges_half and len(self.scores) else []
        if not self.has_curve:
            return Decision(*counts, operating_points=points)
        blocks = [
            np.column_stack([
                _equal_error_rate(false_alarms, misses),
                np.trapezoid(1 - misses, false_alarms),
                self.thresholds[last_within(false_alarms, limits)],
            ])
            for false_alarms, misses in self.curves()
        ]  # fmt: skip
        equal, area, *thresholds = np.concatenate(blocks).T
        speakers, others = self.bootstrap.balanced_speakers(self.is_target), self.bootstrap.speakers(~self.is_target)
        for limit, draws in zip(limits, thresholds, strict=True):
            threshold = figure_of(draws, others)
            if threshold.high is not None and limit < unseen_share(others):  # Too few speakers to rule out any.
                threshold = replace(threshold, high=max(threshold.high, 1.0))
            points.append(self._errors(limit, threshold))
        shares = (figure_of(values, speakers, True, _CHANCE) for values in (equal, area.clip(0, 1)))
        return Decision(*counts, next(shares), next(shares), points)

    def _errors(self, limit: float | None, threshold: Figure) -> OperatingPoint:
        wrong = (self.scores >= threshold.value) != self.is_target
        false_alarms, misses = (
            self.bootstrap.mean(wrong, among, share=True) if among.any() else None
            for among in (~self.is_target, self.is_target)
        )
        return OperatingPoint(limit, threshold, false_alarms, misses)


def last_within(false_alarms: np.ndarray, limits: Sequence[float] | np.ndarray) -> np.ndarray:
    """(draws, limits) the place on each curve of the lowest threshold that keeps to each limit."""
    return np.array([np.searchsorted(curve, limits, "right") - 1 for curve in false_alarms])


def _equal_error_rate(false_alarms: np.ndarray, misses: np.ndarray) -> np.ndarray:
    """(draws,) where each curve, drawn with straight lines, has as many false alarms as misses."""
    gaps, draws = false_alarms - misses, np.arange(len(misses))
    after = (gaps >= 0).argmax(axis=1)
    back = gaps[draws, after] / (gaps[draws, after] - gaps[draws, after - 1])
    return misses[draws, after] * (1 - back) + misses[draws, after - 1] * back


def detections(
    task: Task, outcomes: Outcomes, at_least: Sequence[float], among: np.ndarray | None = None
) -> dict[str, Detection]:
    """Each of two classes, each gender, and each age of `at_least`, by the name of what a yes says.

    Rows without frames have no probability, and a range that spans the age has no right answer: both are left out.
    """
    targets, usable = outcomes.targets, outcomes.has_frames & (True if among is None else among)
    found: dict[str, Detection] = {}

    def add(name: str, subject: str, scores: np.ndarray, is_target: np.ndarray, known: np.ndarray) -> None:
        rows = usable & known
        found[name] = Detection(
            subject, scores[rows], is_target[rows], targets.speakers[rows], subject.startswith(_AGE)
        )

    if outcomes.genders is not None and (targets.genders >= 0).any():
        for side, name in enumerate(GENDER_NAMES.values()):
            add(name, "gender", outcomes.genders[:, side], targets.genders == side, targets.genders >= 0)
    elif outcomes.probabilities is not None and len(task.groups) == 2 and not task.years:
        for side, name in enumerate(task.labels):
            add(name, "class", outcomes.probabilities[:, side], targets.classes == side, targets.classes >= 0)
    low, high = targets.age_ranges.T
    for column, years in enumerate(at_least):
        younger = np.where(ranged(targets), high + 1 <= years, high < years)
        scores = np.asarray(outcomes.at_least)[:, column]
        add(f"at least {years:g}", f"{_AGE}-{years:g}", scores, low >= years, (low >= years) | younger)
    return found


def checked_rates(given: float | Iterable[float]) -> tuple[float, ...]:
    rates = tuple(dict.fromkeys(map(float, given if isinstance(given, Iterable) else [given])))
    if wrong := [rate for rate in rates if not 0 <= rate < 1]:
        raise UsageError(f"a false-alarm rate is a share from 0 to under 1, such as 0.05 for 5 %; got {wrong[0]:g}")
    return rates
