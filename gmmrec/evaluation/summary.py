"""The figures of an evaluation."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from gmmrec.corpus.targets import Targets
from gmmrec.corpus.task import Task
from gmmrec.evaluation.ages import age_errors, bounded, coverage, ranged
from gmmrec.evaluation.metrics import Bootstrap, Figure, figure_of
from gmmrec.evaluation.outcomes import Outcomes, Trial
from gmmrec.evaluation.text import evaluation_text
from gmmrec.inference.scoring import NO_SPEECH, TOO_SHORT
from gmmrec.model.model import Model
from gmmrec.model.provenance import Baseline
from gmmrec.runtime.storage.records import to_tree


@dataclass(frozen=True)
class Summary:
    """Per utterance, or per speaker."""

    count: int
    figures: dict[str, Figure]
    recall: dict[str, Figure] = field(default_factory=dict)  # Of the classes that occur.
    confusion: list[list[int]] = field(default_factory=list)  # Rows are true classes, columns answers.

    def __getitem__(self, name: str) -> Figure:
        return self.figures[name]


def summarise(task: Task, outcomes: Outcomes, baseline: Baseline, among: np.ndarray | None = None) -> Summary:
    """The figures of all rows, or of those that the mask `among` picks."""
    rows = np.arange(len(outcomes.ids)) if among is None else np.flatnonzero(among)
    targets = outcomes.targets[rows]
    bootstrap = Bootstrap(targets.speakers)
    figures: dict[str, Figure] = {}
    recall: dict[str, Figure] = {}
    confusion: list[list[int]] = []

    def mean(
        score: Callable[[Any], np.ndarray], answers: np.ndarray, constant: float | None,
        where: np.ndarray | None = None, share: bool = True,
    ) -> Figure:  # fmt: skip
        plain = None if constant is None else float(np.mean(score(constant), where=True if where is None else where))
        return bootstrap.mean(score(answers), where, share, plain)

    if outcomes.probabilities is not None and not task.years:
        truth, answers = targets.classes, outcomes.probabilities[rows].argmax(axis=1)
        figures["accuracy"] = mean(truth.__eq__, answers, baseline.label)
        recall = {
            task.labels[label]: mean(truth.__eq__, answers, baseline.label, truth == label)
            for label in np.unique(truth)
        }
        plain = float(np.mean([figure.baseline or 0 for figure in recall.values()]))
        figures["mean_recall"] = figure_of(
            bootstrap.mean_recall(truth, answers), bootstrap.balanced_speakers(truth), True, plain
        )
        size = len(task.groups)
        confusion = np.bincount(truth * size + answers, minlength=size * size).reshape(size, size).tolist()
        if task.groups_have_ages:
            middles = np.array(task.middle_ages)
            levels = np.unique(middles, return_inverse=True)[1]
            figures["one_level_deviation"] = mean(
                lambda given: abs(levels[given] - levels[truth]) == 1, answers, baseline.label
            )
            figures["two_level_deviation"] = mean(
                lambda given: abs(levels[given] - levels[truth]) >= 2, answers, baseline.label
            )
            if targets.exact.any():
                figures["mean_deviation"] = mean(
                    lambda years: abs(years - targets.ages), middles[answers], baseline.age, targets.exact, share=False
                )
    if outcomes.genders is not None and (known := targets.genders >= 0).any() and (task.years or len(task.groups) > 2):
        figures["gender_accuracy"] = mean(
            targets.genders.__eq__, outcomes.genders[rows].argmax(axis=1), baseline.gender, known
        )
    if outcomes.ages is not None:
        figures |= _age_figures(bootstrap, targets, outcomes.ages[rows], baseline.age)
    return Summary(len(rows), figures, recall, confusion)


def _age_figures(bootstrap: Bootstrap, targets: Targets, ages: np.ndarray, median: float | None) -> dict[str, Figure]:
    plain = {} if median is None else age_errors(targets, np.full(len(targets), median))
    figures = {
        name: bootstrap.mean(errors, among, baseline=float(plain[name][0][among].mean()) if plain else None)
        for name, (errors, among) in age_errors(targets, ages[:, 1]).items()
    }
    for name, among in (("interval_coverage", targets.exact), ("range_coverage", bounded(targets))):
        if among.any():
            figures[name] = bootstrap.mean(coverage(targets, ages), among, share=True)
    if figures:
        figures["interval_width"] = bootstrap.mean(ages[:, 2] - ages[:, 0], targets.exact | ranged(targets))
    return figures


@dataclass(frozen=True, repr=False)
class Evaluation:
    """`print` it for the table, or look figures up: `evaluation.per_speaker["accuracy"].value`."""

    model: Model
    trial: Trial
    snr_db: float | None = None

    @cached_property
    def per_utterance(self) -> Summary:
        return summarise(self.model.task, self.trial.utterances, self.trial.baseline)

    @cached_property
    def per_speaker(self) -> Summary:
        return summarise(self.model.task, self.trial.speakers, self.trial.baseline)

    @property
    def counts(self) -> dict[str, int]:
        outcomes = self.trial.utterances
        statuses = Counter(outcomes.statuses)
        return {
            "utterances": len(outcomes.ids),
            "speakers": len(np.unique(outcomes.targets.speakers)),
            "unreadable": len(self.trial.failures),
            NO_SPEECH: statuses[NO_SPEECH],
            TOO_SHORT: statuses[TOO_SHORT],
            "given_baseline_answer": int((~outcomes.has_frames).sum()),
            "age_is_a_range": int(ranged(outcomes.targets).sum()),
        }

    def as_json(self) -> dict[str, Any]:
        def flat(summary: Summary) -> dict[str, Any]:
            tree = to_tree(summary)
            return {
                "count": tree.pop("count"),
                **tree.pop("figures"),
                **{name: part for name, part in tree.items() if part},
            }

        task = self.model.task
        return {
            "system": self.model.recogniser.tag,
            "task": task.name,
            "labels": [] if task.years else task.labels,
            "snr_db": self.snr_db,
            "counts": self.counts,
            "per_utterance": flat(self.per_utterance),
            "per_speaker": flat(self.per_speaker),
            "failures": self.trial.failures,
        }

    def __repr__(self) -> str:
        return evaluation_text(self.as_json())
