"""Choosing an SVM's C and gamma by cross-validation, in folds that share no speaker."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from gmmrec.corpus.folds import speaker_folds
from gmmrec.corpus.task import Task
from gmmrec.systems.examples import Examples
from gmmrec.systems.svm.machine import RbfMachine
from gmmrec.systems.svm.solvers import Sample

FOLDS = 3
# The thesis's choice comes first, and wins a tie. Gamma is divided by the number of dimensions.
COSTS, GAMMAS = (2.0, 0.5, 8.0), (0.75, 0.25, 2.0)

# From a sample and gamma to a function that trains with any C, so that work on the kernel is shared.
Solver = Callable[[Sample, float], Callable[[float], RbfMachine]]


@dataclass(frozen=True)
class Choice:
    cost: float
    gamma: float
    mean_recall: float | None  # Of the held-out points; None if there were none.
    machines: tuple[RbfMachine, ...]  # One for each fold, which never saw that fold's speakers.


def held_out_folds(train: Examples, task: Task) -> list[np.ndarray]:
    """Masks of utterances, each of which leaves every class something to learn from. With few speakers, none."""
    rows, targets = np.flatnonzero(train.used), train.targets
    if len(np.unique(targets.speakers[rows])) < FOLDS:
        return []
    folds = np.full(len(targets), -1)
    folds[rows] = speaker_folds([train.utterances[row] for row in rows.tolist()], FOLDS, by=task.keys)
    for label in range(len(task.groups)):
        members = rows[targets.classes[rows] == label]
        if len(set(folds[members])) == 1:  # One of its speakers is then never held out.
            folds[targets.speakers == targets.speakers[members[0]]] = -1
    return [folds == fold for fold in range(FOLDS) if fold in folds]


def search(
    sample: Sample, folds: Sequence[np.ndarray], solver: Solver, cost: float | None, gamma: float | None
) -> Choice:
    """The best of the grid by mean recall. A `cost` or `gamma` that is given is not searched."""
    costs = COSTS if cost is None else (cost,)
    gammas = [width / sample.points.shape[1] for width in GAMMAS] if gamma is None else [gamma]
    held = [fold[sample.rows] for fold in folds]
    choices = []
    for width in gammas:
        trainers = [solver(sample[~mask], width) for mask in held]
        for price in costs:
            machines = tuple(train(price) for train in trainers)
            choices.append(Choice(price, width, _mean_recall(sample, held, machines), machines))
    return max(choices, key=lambda choice: choice.mean_recall or 0)


def _mean_recall(sample: Sample, held: list[np.ndarray], machines: Sequence[RbfMachine]) -> float | None:
    answers = np.full(len(sample), -1)
    for mask, machine in zip(held, machines, strict=True):
        answers[mask] = machine.decisions(sample.points[mask]).argmax(axis=1)
    tested = sample[answers >= 0]
    right = np.bincount(tested.labels, answers[answers >= 0] == tested.labels, sample.classes)
    return float(np.mean(right[tested.counts > 0] / tested.counts[tested.counts > 0])) if len(tested) else None
