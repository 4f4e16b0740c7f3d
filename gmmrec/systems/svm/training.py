"""Training the SVM system: for each model a balanced subset, the search, the SVM itself, and its probabilities."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from gmmrec.backend.logistic import fit_logit_weights
from gmmrec.backend.scores import HeldOut, Scores
from gmmrec.corpus.targets import Targets
from gmmrec.errors import DataError
from gmmrec.runtime.batch import Batch
from gmmrec.systems.examples import Examples, TrainingJob
from gmmrec.systems.sampling import balanced_quotas, draw_frames
from gmmrec.systems.svm.ensemble import StreamSvm, SvmEnsemble
from gmmrec.systems.svm.features import mean_pitch, pitch_sums
from gmmrec.systems.svm.machine import RbfMachine
from gmmrec.systems.svm.search import held_out_folds, search
from gmmrec.systems.svm.settings import WEIGHTS, SvmSettings
from gmmrec.systems.svm.solvers import Approximation, Sample, SumOver, fit_exact

EXACT_SEARCH_POINTS = 1500  # LIBSVM runs 27 times for each class in a search, so its subset is smaller.
_LEAST_PER_CLASS = 20
_LEAST_GAIN = 0.01


@dataclass(frozen=True)
class _Points:
    """All of one model's training points, which need not fit in memory."""

    available: np.ndarray  # (utterances,) how many each one has
    take: Callable[[np.ndarray], np.ndarray]  # From a number for each utterance to so many of its points, in order.
    sum_over: SumOver


def train_svm(job: TrainingJob) -> tuple[SvmEnsemble, HeldOut | None, dict[str, Any]]:
    """The SVMs, their cross-validated scores unless dev is to be scored, and the log."""
    settings: SvmSettings = job.settings
    counts, folds = job.train.class_counts(len(job.task.groups)), held_out_folds(job.train, job.task)
    natural = np.log(counts / counts.sum())
    if not folds:
        job.logger.warning("too few speakers for cross-validation: C and gamma are not searched")
    experts, tests, log = [], [], {}
    weights = settings.weights or [WEIGHTS[name] for name in settings.models]
    for name, weight in zip(settings.models, weights, strict=True):
        machine, fold_machines, log[name] = _train_machine(job, name, folds)
        expert = StreamSvm(name, settings.columns(name), machine, weight)
        if folds:
            tests.append(_held_out(job, expert, fold_machines, folds))
            expert = replace(expert, gain=_gain(tests[-1], natural))
        experts.append(expert)
    log_priors = natural if job.equal_priors is False else np.zeros(len(counts))
    recogniser = SvmEnsemble(settings.front_end, tuple(experts), log_priors)
    if job.dev or not folds:
        return recogniser, None, log
    scores = Scores(recogniser.fuse([test.scores.classes for test in tests]), tests[0].scores.seconds)
    return recogniser, HeldOut(scores, tests[0].targets), log


def _train_machine(
    job: TrainingJob, name: str, folds: list[np.ndarray]
) -> tuple[RbfMachine, tuple[RbfMachine, ...], dict[str, Any]]:
    """The SVM, one like it for each fold, and a record of how it was made."""
    settings: SvmSettings = job.settings
    columns, labels, classes = settings.columns(name), job.train.targets.classes, len(job.task.groups)
    points = _frame_points(job.train, slice(*columns)) if columns else _pitch_points(job.train)
    for part in (job.train.used, *(job.train.used & ~fold for fold in folds)):
        if not (counts := np.bincount(labels[part], points.available[part], classes)).all():
            raise DataError(
                f"class {job.task.labels[counts.argmin()]} has too little voiced speech for the pitch model: "
                "add speakers, or leave that model out with --set models=mfcc"
            )

    def draw(quotas: np.ndarray) -> Sample:
        rows = np.repeat(np.arange(len(quotas)), quotas)
        return Sample(points.take(quotas), labels[rows], rows, classes)

    def balanced(size: int) -> np.ndarray:
        return _balanced_quotas(points.available, job.train.targets, folds, max(size // classes, _LEAST_PER_CLASS))

    quotas = balanced(settings.subset) if settings.subset_only else points.available
    exact = bool(quotas.sum() <= settings.exact_limit)

    def solver(sample: Sample, gamma: float) -> Callable[[float], RbfMachine]:
        return (
            partial(fit_exact, sample, gamma=gamma) if exact else Approximation(sample, gamma, settings.landmarks).fit
        )

    subset = draw(balanced(min(settings.subset, EXACT_SEARCH_POINTS) if exact else settings.subset))
    choice = search(subset, folds, solver, settings.C, settings.gamma)
    job.logger.info(
        "%s: C = %g, gamma = %.3g; training %s on %d %s",
        name, choice.cost, choice.gamma, "exactly" if exact else "by kernel approximation", quotas.sum(),
        "frames" if columns else "utterances",
    )  # fmt: skip
    if exact or settings.subset_only:
        machine = solver(draw(quotas), choice.gamma)(choice.cost)
    else:
        counts = np.bincount(labels[job.train.used], quotas[job.train.used], classes)
        machine = Approximation(subset, choice.gamma, settings.landmarks).fit(choice.cost, points.sum_over, counts)
    record = {"C": choice.cost, "gamma": choice.gamma, "exact": exact, "points": int(quotas.sum())}
    return machine, choice.machines, record | {"cross_validated_mean_recall": choice.mean_recall}


def _balanced_quotas(available: np.ndarray, targets: Targets, folds: list[np.ndarray], per_class: int) -> np.ndarray:
    """With a point of every class outside every fold, even if one speaker has nearly all of a class's speech."""
    quotas = balanced_quotas(available, targets, per_class)
    for label in np.unique(targets.classes[available > 0]):
        for fold in folds:
            if not quotas[outside := np.flatnonzero((targets.classes == label) & (available > 0) & ~fold)].any():
                quotas[outside[0]] = 1
    return quotas


def _pitch_points(train: Examples) -> _Points:
    sums = train.sums(pitch_sums)
    values, voiced = mean_pitch(sums), sums[:, 0] > 0
    return _Points(
        voiced.astype(np.int64),
        lambda quotas: values[quotas > 0],
        lambda function: function(values[voiced], train.targets.classes[voiced]),
    )


def _frame_points(train: Examples, columns: slice) -> _Points:
    shards = train.shards()
    return _Points(
        train.store.inventory.frames * train.used,
        partial(draw_frames, train, columns=columns),
        lambda function: shards.sum(partial(_on_frames, function, columns)),
    )


def _on_frames(function: Callable[[np.ndarray, np.ndarray], np.ndarray], columns: slice, batch: Batch) -> np.ndarray:
    spans = [span[:, columns] for span in batch] or [batch.frames[:0, columns]]
    return function(np.concatenate(spans), np.repeat(batch.labels, batch.lengths))


def _held_out(
    job: TrainingJob, expert: StreamSvm, machines: tuple[RbfMachine, ...], folds: list[np.ndarray]
) -> HeldOut:
    """The expert's decision values for each fold, up to a constant per row, from the machine that never saw it."""
    parts = []
    for machine, fold in zip(machines, folds, strict=True):
        alone = SvmEnsemble(job.settings.front_end, (replace(expert, machine=machine),), np.zeros(machine.classes))
        parts.append(job.train.subset(fold).held_out(alone))
    return HeldOut(Scores.join([part.scores for part in parts]), Targets.join([part.targets for part in parts]))


def _gain(held_out: HeldOut, log_priors: np.ndarray) -> float:
    """What turns decision values into log-likelihoods. The priors get a weight of their own, to stay out of it."""
    decisions = held_out.scores.classes
    terms = np.stack([decisions, np.broadcast_to(log_priors, decisions.shape)], axis=2)
    return max(float(fit_logit_weights(terms, held_out.targets.classes, held_out.targets.speakers)[0][0]), _LEAST_GAIN)
