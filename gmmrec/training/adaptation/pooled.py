"""Adapting the back end of a `ubm` or `encoder` model. What makes its vectors stays as it is."""

from dataclasses import replace
from functools import cached_property
from typing import Any, Self, cast

import numpy as np

from gmmrec.backend.adaptation import (
    adapt_age_fraction,
    adapt_ages,
    adapt_classes,
    adapt_point_ages,
    adaptation_design,
    is_vague,
    new_share,
    present_classes,
)
from gmmrec.backend.age_scale import quantiles, to_warped
from gmmrec.backend.backend import age_cues
from gmmrec.backend.scores import HeldOut, Scores
from gmmrec.backend.weights import speaker_weights
from gmmrec.corpus.targets import Targets
from gmmrec.model.age_intervals import AgeIntervals
from gmmrec.model.model import Model
from gmmrec.systems.examples import Examples
from gmmrec.systems.pooled.pools import plan_pools
from gmmrec.systems.pooled.recogniser import PooledRecogniser
from gmmrec.training.adaptation.selection import AGES, CLASSES, Folds, Penalties

_RIDGES: tuple[float, ...] = (3.0, 0.6, 0.15)  # The first moves little but the calibration.
_VECTORS_PER_SPEAKER, _MOST_VECTORS = 5, 2000


class BackendLearner:
    def __init__(
        self, parent: Model, vectors: np.ndarray, seconds: np.ndarray, targets: Targets, folds: np.ndarray, equal: bool
    ) -> None:
        """The vectors (N, D) are scaled. With `equal`, nothing is learnt from how common each class is."""
        self._parent, self._targets, self._folds, self._equal = parent, targets, folds, equal
        self._design = adaptation_design(vectors, targets.speakers, seconds)
        self._aged: dict[tuple[Folds, float | None], tuple[Model, np.ndarray]] = {}
        present = present_classes(targets)
        # Ages steer the age groups, so learning from only some groups' ages would push the others aside.
        has_ages = not np.isnan(targets.ages).any() and (parent.task.years or len(present) == len(parent.task.groups))
        parts = [AGES] * (parent.task.knows_age and has_ages) + [CLASSES] * (len(present) > 0)
        self.candidates = dict.fromkeys(parts, _RIDGES)

    @classmethod
    def of(cls, parent: Model, examples: Examples, folds: np.ndarray, equal: bool) -> Self:
        recogniser = _recogniser(parent)
        labelled = len(examples.targets[examples.used].by_speaker()[1])
        pools = plan_pools(examples, min(_VECTORS_PER_SPEAKER * labelled, _MOST_VECTORS))[0]
        rows, joined, seconds = [], [], []
        for row, evidence in pools.sums(examples, recogniser.evidence):
            vectors = recogniser.vectors(evidence[None])
            rows.append(row)
            joined.append(recogniser.backend.scaling.apply(vectors.joined())[0])
            seconds.append(float(vectors.seconds[0]))
        return cls(parent, np.array(joined), np.array(seconds), examples.targets[np.array(rows)], folds[rows], equal)

    def fit(self, left_out: Folds, penalties: Penalties) -> Model:
        used, key = ~np.isin(self._folds, list(left_out)), (left_out, penalties.ages)
        if key not in self._aged:
            self._aged[key] = self._with_ages(used, penalties.ages)
        model, cues = self._aged[key]
        if penalties.classes is None or not (head := _recogniser(model).backend.classes):
            return model
        head = adapt_classes(head, self._design, self._targets, cues, used, penalties.classes, self._equal)[0]
        return _with_heads(model, classes=head)

    def held_out(self, model: Model, fold: int) -> HeldOut:
        rows = np.flatnonzero(self._folds == fold)
        return HeldOut(self._scores(model, rows), self._targets[rows])

    def _scores(self, model: Model, rows: np.ndarray | slice) -> Scores:
        return _recogniser(model).backend.scores_of_scaled(self._design.training[0][rows], self._design.seconds[rows])

    def _with_ages(self, used: np.ndarray, ridge: float | None) -> tuple[Model, np.ndarray]:
        """Also return the cues for the class head, each from weights that have not learnt from its speaker."""
        model, backend = self._parent, _recogniser(self._parent).backend
        if ridge and backend.ages:
            head, distribution = adapt_ages(backend.ages, self._design, self._targets, used, ridge)
            model = replace(model, age_fraction=adapt_age_fraction(model.age_fraction, self._targets[used]))
            return _with_heads(model, ages=head), age_cues(quantiles(distribution)[:, 1])
        if ridge and backend.point_ages and model.age_intervals:
            points, ages = adapt_point_ages(backend.point_ages, self._design, self._targets, used, ridge)
            scores = Scores(np.empty((used.sum(), 0)), self._design.seconds[used], ages[used])
            intervals = _stretched(model.age_intervals, HeldOut(scores, self._targets[used]))
            return replace(_with_heads(model, point_ages=points), age_intervals=intervals), age_cues(ages)
        return model, self._old_cues

    @cached_property
    def _old_cues(self) -> np.ndarray:
        ages = replace(self._parent, population=None).estimate(self._scores(self._parent, slice(None))).ages
        return np.empty((len(self._targets), 0)) if ages is None else age_cues(ages[:, 1])


def _stretched(intervals: AgeIntervals, held_out: HeldOut) -> AgeIntervals:
    """Format 1's intervals, widened or narrowed towards holding 90 % of the held-out ages."""
    low, estimates, high = to_warped(intervals.quantiles(held_out.scores)).T
    misses, weights = to_warped(held_out.targets.ages) - estimates, speaker_weights(held_out.targets.speakers)
    if not (weights := weights * ~is_vague(held_out.targets)).any():
        return intervals
    reaches = np.maximum(np.where(misses < 0, estimates - low, high - estimates), 0.01)
    stretch = np.quantile(abs(misses) / reaches, 0.9, method="inverted_cdf", weights=weights)
    return replace(intervals, reaches=intervals.reaches * (1 + new_share(weights.sum()) * (stretch - 1)))


def _recogniser(model: Model) -> PooledRecogniser:
    return cast(PooledRecogniser, model.recogniser)


def _with_heads(model: Model, **heads: Any) -> Model:
    recogniser: Any = model.recogniser
    return replace(model, recogniser=replace(recogniser, backend=replace(recogniser.backend, **heads)))
