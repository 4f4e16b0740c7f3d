"""The figures of an evaluation."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from gmmrec.corpus.targets import Targets
from gmmrec.corpus.task import Task
from gmmrec.evaluation.ages import age_errors, bounded, coverage, ranged
from gmmrec.evaluation.decisions import FALSE_ALARM_RATES, Decision, detections
from gmmrec.evaluation.groups import Members, groups
from gmmrec.evaluation.metrics import Bootstrap, Figure, figure_of
from gmmrec.evaluation.outcomes import Outcomes, Trial
from gmmrec.evaluation.predictions import Row, prediction_rows
from gmmrec.evaluation.text import evaluation_text
from gmmrec.inference.scoring import NO_SPEECH, SEVERAL_SPEAKERS, TOO_SHORT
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
    decisions: dict[str, Decision] = field(default_factory=dict)  # By what a yes says.

    def __getitem__(self, name: str) -> Figure:
        return self.figures[name]

    def as_json(self) -> dict[str, Any]:
        tree = to_tree(self)
        count, figures = tree.pop("count"), tree.pop("figures")
        return {"count": count, **figures, **{name: part for name, part in tree.items() if part}}


@dataclass(frozen=True)
class GroupSummary:
    """`per_speaker` is None for a label that varies within a speaker, as duration does."""

    speakers: int
    per_utterance: Summary
    per_speaker: Summary | None

    def as_json(self) -> dict[str, Any]:
        pooled = self.per_speaker and self.per_speaker.as_json()
        return {"speakers": self.speakers, "per_utterance": self.per_utterance.as_json(), "per_speaker": pooled}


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
    if targets.exact.any():
        offset = None if median is None else median - float(targets.ages[targets.exact].mean())
        figures["age_bias"] = bootstrap.mean(ages[:, 1] - targets.ages, targets.exact, baseline=offset)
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
    by_labels: tuple[str, ...] = ()
    false_alarm_rates: tuple[float, ...] = FALSE_ALARM_RATES

    @cached_property
    def per_utterance(self) -> Summary:
        return self._summary(self.trial.utterances)

    @cached_property
    def per_speaker(self) -> Summary:
        return self._summary(self.trial.speakers)

    @cached_property
    def by(self) -> dict[str, dict[str, GroupSummary]]:
        """For each label of `evaluate(by=...)`, its groups: `evaluation.by["gender"]["female"].per_speaker`."""
        return {
            key: {name: self._group(members) for name, members in groups(key, self.trial).items()}
            for key in self.by_labels
        }

    def predictions(self) -> list[Row]:
        """A dict for each utterance, with its file, speaker, labels and answer: ready for `pandas.DataFrame`."""
        return prediction_rows(self.model.task, self.trial)

    def _summary(self, outcomes: Outcomes, among: np.ndarray | None = None) -> Summary:
        found = detections(self.model.task, outcomes, self.trial.at_least, among)
        decisions = {name: detection.judge(self.false_alarm_rates) for name, detection in found.items()}
        return replace(summarise(self.model.task, outcomes, self.trial.baseline, among), decisions=decisions)

    def _group(self, members: Members) -> GroupSummary:
        singly, pooled = self.trial.utterances, self.trial.speakers
        return GroupSummary(
            len(np.unique(singly.targets.speakers[members.utterances])),
            self._summary(singly, members.utterances),
            None if members.speakers is None else self._summary(pooled, members.speakers),
        )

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
            SEVERAL_SPEAKERS: statuses[SEVERAL_SPEAKERS],
            "given_baseline_answer": int((~outcomes.has_frames).sum()),
            "age_is_a_range": int(ranged(outcomes.targets).sum()),
        }

    def as_json(self) -> dict[str, Any]:
        task = self.model.task
        return {
            "system": self.model.recogniser.tag,
            "task": task.name,
            "labels": [] if task.years else task.labels,
            "snr_db": self.snr_db,
            "counts": self.counts,
            "per_utterance": self.per_utterance.as_json(),
            "per_speaker": self.per_speaker.as_json(),
            "by": {key: {name: each.as_json() for name, each in found.items()} for key, found in self.by.items()},
            "failures": self.trial.failures,
        }

    def __repr__(self) -> str:
        return evaluation_text(self.as_json())
