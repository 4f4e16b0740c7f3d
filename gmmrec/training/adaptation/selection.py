"""Choosing what to adapt and how strongly, by nested cross-validation over speakers.

The inner loop picks the strengths. The outer loop scores that whole procedure on speakers who had no say in it, so its
figures are not flattered by the choice, and they decide whether anything is adapted at all.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from gmmrec.backend.adaptation import right_ages
from gmmrec.backend.age_scale import possible_years
from gmmrec.backend.scores import HeldOut
from gmmrec.backend.weights import speaker_weights
from gmmrec.model.model import Model
from gmmrec.runtime.progress import progress

AGES, CLASSES = "ages", "classes"
Folds = frozenset[int]

_LEVEL_PER_SPEAKER, _MOST_LEVEL = 0.01, 0.25  # The significance level for a gain: 5 % with five speakers.
_SPEAKERS_PER_CANDIDATE = 10  # A handful may favour a bold penalty by luck, so they are not offered one.
_HARM_LEVEL = 0.1
_LEAST_GAIN = 0.005  # In years, nats or as a share: less is of no use to anyone, however sure it is.
_LEAST_PROBABILITY = 1e-4  # So that one wrong label does not outweigh all other speakers.


class Penalties(NamedTuple):
    """How hard each part is held to the parent. None leaves it as it is."""

    ages: float | None = None
    classes: float | None = None


class Learner(Protocol):
    """A way to adapt one kind of model to speakers who are dealt into folds."""

    candidates: dict[str, tuple[float, ...]]  # The penalties to try for each part, the most cautious first.

    def fit(self, left_out: Folds, penalties: Penalties) -> Model: ...
    def held_out(self, model: Model, fold: int) -> HeldOut: ...


@dataclass(frozen=True)
class Results:
    """A value for each speaker, or NaN for one without the label. Each mapping is by part."""

    losses: dict[str, np.ndarray]  # The surprise at the right answer, from single utterances and from all together.
    errors: dict[str, np.ndarray]  # In years, or 1 for a wrong class; from all of their utterances together.
    coverage: np.ndarray  # Whether the interval holds their age.

    @classmethod
    def of(cls, model: Model, held_out: HeldOut) -> Results:
        targets, estimates = held_out.targets, model.estimate(held_out.scores)
        pools, speakers = targets.by_speaker()[0], np.unique(targets.speakers, return_inverse=True)[1]
        order = np.lexsort((-held_out.scores.seconds, pools))
        everything, wholes = np.arange(len(pools)), order[np.unique(pools[order], return_index=True)[1]]

        def by_speaker(values: np.ndarray, known: np.ndarray, rows: np.ndarray) -> np.ndarray:
            return np.bincount(speakers[rows], speaker_weights(speakers[rows]) * np.where(known, values, np.nan)[rows])

        chances, errors, coverage = {}, {}, np.full(speakers.max() + 1, np.nan)
        if estimates.ages is not None:
            (low, ages, high), known = estimates.ages.T, ~np.isnan(targets.ages)
            chances[AGES] = (possible_years(targets.age_ranges) * estimates.age_distribution).sum(axis=1), known
            errors[AGES] = by_speaker(abs(ages - right_ages(targets, ages)), known, wholes)
            coverage = by_speaker((low <= targets.ages) & (targets.ages <= high), targets.exact, wholes)
        probabilities = estimates.genders if model.task.years else estimates.probabilities
        if probabilities is not None:
            truth = targets.genders if model.task.years else targets.classes
            chances[CLASSES] = probabilities[everything, truth], truth >= 0
            errors[CLASSES] = by_speaker(probabilities.argmax(axis=1) != truth, truth >= 0, wholes)
        losses = {
            part: by_speaker(-np.log(right + _LEAST_PROBABILITY), known, everything)
            for part, (right, known) in chances.items()
        }
        return cls(losses, errors, coverage)

    @classmethod
    def join(cls, folds: list[Results]) -> Results:
        def joined(tables: list[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
            return {part: np.concatenate([table[part] for table in tables]) for part in tables[0]}

        losses, errors = joined([fold.losses for fold in folds]), joined([fold.errors for fold in folds])
        return cls(losses, errors, np.concatenate([fold.coverage for fold in folds]))

    def improve_on(self, old: Results, part: str) -> bool:
        """Whether the part's error or loss falls beyond chance, while its error does not rise, nor any other clearly.

        A few speakers can lead a model astray, so their gain must be sure. Dozens seldom do, and a strict test would
        mostly throw real gains away.
        """
        gains = old.errors[part] - self.errors[part], old.losses[part] - self.losses[part]
        level = min(_LEVEL_PER_SPEAKER * np.isfinite(gains[0]).sum(), _MOST_LEVEL)
        rises = (self.errors[other] - old.errors[other] for other in self.errors)
        return bool(
            any(_above_zero(gain - _LEAST_GAIN, level) for gain in gains)
            and np.nansum(gains[0]) >= 0
            and not any(_above_zero(rise, _HARM_LEVEL) for rise in rises)
        )


def _above_zero(differences: np.ndarray, level: float) -> bool:
    """Whether their mean is above 0, by a one-sided t test."""
    from scipy.special import stdtrit

    known = differences[~np.isnan(differences)]
    count = len(known)
    return count > 1 and bool(known.mean() > stdtrit(count - 1, 1 - level) * known.std(ddof=1) / np.sqrt(count))


@dataclass(frozen=True)
class Selection:
    penalties: Penalties
    before: Results
    after: Results  # If nothing is adapted: what adapting would have given.


def select(learner: Learner, folds: int) -> Selection:
    """Each part in turn is adapted if that improves on the model so far."""
    everyone = frozenset(range(folds))
    seen: dict[tuple[Folds, Penalties], dict[int, Results]] = {}

    def trial(left_out: Folds, penalties: Penalties) -> dict[int, Results]:
        if (left_out, penalties) not in seen:
            model = learner.fit(left_out, penalties)
            seen[left_out, penalties] = {fold: Results.of(model, learner.held_out(model, fold)) for fold in left_out}
        return seen[left_out, penalties]

    def loss(left_out: Folds, penalties: Penalties, part: str) -> float:
        others = sorted(everyone - left_out)
        return sum(np.nansum(trial(left_out | {fold}, penalties)[fold].losses[part]) for fold in others)

    def best(left_out: Folds, parts: Iterable[str]) -> Penalties:
        chosen = Penalties()
        for part in parts:
            allowed = learner.candidates[part][: 1 + len(before.coverage) // _SPEAKERS_PER_CANDIDATE]
            options = [chosen._replace(**{part: penalty}) for penalty in allowed]
            chosen = options[np.argmin([loss(left_out, option, part) for option in options])]
        return chosen

    def nested(parts: list[str]) -> Results:
        outer = (frozenset({fold}) for fold in progress(range(folds), "cross-validating"))
        return Results.join([trial(left_out, best(left_out, parts))[min(left_out)] for left_out in outer])

    before = current = nested([])
    adopted: list[str] = []
    for part in learner.candidates:
        if (tried := nested([*adopted, part])).improve_on(current, part):
            adopted, current = [*adopted, part], tried
    after = current if adopted else nested([*learner.candidates])
    return Selection(best(frozenset(), adopted), before, after)
