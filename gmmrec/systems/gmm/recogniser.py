"""The Brno recogniser: an HMM per class, trained by maximum likelihood and then by MMI."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from gmmrec.backend.scores import Scores
from gmmrec.corpus.task import Task
from gmmrec.errors import DataError, UsageError
from gmmrec.features.cepstral.frontend import FrontEnd
from gmmrec.features.extractor import Extractor
from gmmrec.gmm.adaptation import class_statistics, map_hmms
from gmmrec.gmm.ml import MlSettings, MlState, train_ml
from gmmrec.gmm.mmi import SCALE, Criterion, MmiSettings, MmiState, train_mmi
from gmmrec.gmm.model import FIRST_STATE, Hmm
from gmmrec.gmm.paths import HmmScorer
from gmmrec.gmm.subsampling import Subsample
from gmmrec.gmm.topology import Topology, accepts
from gmmrec.runtime.batch import Batch
from gmmrec.runtime.parallel.shards import Shards
from gmmrec.runtime.storage.records import to_tree
from gmmrec.systems.base import Recogniser, Trained
from gmmrec.systems.examples import Examples, TrainingJob

_NO_PATH = 100.0  # Per frame: how far a class whose HMM has no path lies below the worst that has one.


@dataclass(frozen=True)
class GmmSettings:
    mixtures: int | None = None  # In each state: 30 for age groups, otherwise 20.
    shape: Topology = field(default_factory=Topology)
    ml: MlSettings = field(default_factory=MlSettings)
    discriminative: MmiSettings = field(default_factory=MmiSettings)
    front_end: Extractor = field(default_factory=FrontEnd)

    def __post_init__(self) -> None:
        self.ml_settings(for_ages=False)  # Refuses a wrong size before any audio is read.

    def ml_settings(self, for_ages: bool) -> MlSettings:
        return replace(self.ml, mixtures=(30 if for_ages else 20) if self.mixtures is None else self.mixtures)


@dataclass(frozen=True)
class GmmRecogniser(Recogniser):
    """A class's score is `scale` times its Viterbi log-probability per frame, plus its log prior."""

    tag: ClassVar[str] = "gmm"
    Settings: ClassVar[type] = GmmSettings

    front_end: Extractor
    hmms: tuple[Hmm, ...]
    log_priors: np.ndarray  # (C,)
    scale: float = SCALE
    variance_floor: np.ndarray | None = None  # (D,) as used in training

    def __post_init__(self) -> None:
        dimensions = {hmm.dimension for hmm in self.hmms} | {self.front_end.dimension}
        if len(dimensions) > 1 or self.log_priors.shape != (len(self.hmms),):
            raise ValueError(
                f"the front end, mixtures and priors do not fit together (dimensions {sorted(dimensions)})"
            )
        if self.scale <= 0:
            raise ValueError(f"the scale of the scores must be positive, got {self.scale}")

    @classmethod
    def train(cls, job: TrainingJob) -> Trained:
        settings: GmmSettings = job.settings
        job = _with_paths(job)
        sample = _subsample(job)
        shards = sample.shards
        ml = sample.finish(job.checkpoint.follow("ml", MlState, lambda saved: _ml_steps(job, shards, saved)))
        criterion = choose_criterion(ml, settings.discriminative, job.equal_priors, sample.steps)
        if job.task.groups_have_ages:
            criterion = replace(criterion, costs=_age_costs(job.task))
        mmi = MmiState(ml.hmms, ml.hmms)
        if settings.discriminative.mmi:
            start = mmi
            mmi = job.checkpoint.follow(
                "mmi", MmiState, lambda saved: _mmi_steps(job, shards, criterion, ml, saved or start)
            )
            if job.dev:
                job.logger.info("keeping MMI iteration %d, the best on dev", mmi.best_iteration)
        log = {"ml": to_tree(ml.passes), "mmi": to_tree(mmi.iterations), "kept_iteration": mmi.best_iteration}
        return Trained(
            cls(settings.front_end, mmi.best, criterion.log_priors, criterion.scale, ml.floors.variance), log=log
        )

    @property
    def class_count(self) -> int:
        return len(self.hmms)

    @cached_property
    def scorer(self) -> HmmScorer:
        return HmmScorer(self.hmms)

    def viterbi(self, batch: Batch) -> np.ndarray:
        """(R, C) HVite's scores; -inf where a class's HMM has no path of the span's length."""
        return self.scorer.viterbi(batch)

    def accepts(self, frames: np.ndarray) -> np.ndarray:
        return np.any([accepts(hmm.transitions, frames) for hmm in self.hmms], axis=0)

    def evidence(self, batch: Batch) -> np.ndarray:
        """It stays finite, so that it adds up. A span that no class has a path for is no evidence at all."""
        scores = self.viterbi(batch)
        has_path = scores > -np.inf
        worst = scores.min(axis=1, where=has_path, initial=0) - _NO_PATH * batch.lengths
        evidence = np.column_stack([batch.lengths, np.where(has_path, scores, worst[:, None])])
        return np.where(has_path.any(axis=1, keepdims=True), evidence, 0)

    def decide(self, evidence: np.ndarray) -> Scores:
        frames, viterbi = np.maximum(evidence[:, 0], 1), evidence[:, 1:]
        criterion = Criterion(self.scale, self.log_priors, np.empty(0))
        return Scores(criterion.class_scores(viterbi, frames), frames * self.front_end.frame_seconds)

    def adapted(self, examples: Examples, relevance: float) -> Self:
        """A copy whose means have moved towards the used examples of their class, by MAP.

        Each old mean is worth `relevance` frames, so a larger one moves less. A class without examples stays.
        """
        if not relevance >= 0:
            raise UsageError(f"the relevance is a number of frames, 0 or more, got {relevance}")
        return replace(self, hmms=map_hmms(self.hmms, class_statistics(examples.shards(), self.hmms), relevance))

    def describe(self) -> str:
        states, sizes = [len(hmm.states) for hmm in self.hmms], [gmm.size for hmm in self.hmms for gmm in hmm.states]
        shape = f"{_span(states)} states of " * (max(states) > 1)
        return f"{shape}{_span(sizes)} Gaussians per class, in {self.hmms[0].dimension} dimensions"


def _span(counts: list[int]) -> str:
    return f"{min(counts)} to {max(counts)}" if min(counts) < max(counts) else str(counts[0])


def choose_criterion(ml: MlState, settings: MmiSettings, equal_priors: bool | None, steps: np.ndarray) -> Criterion:
    # Without MMI the default is HVite's decision, which knows no priors.
    equal, classes = settings.mmi == 0 if equal_priors is None else equal_priors, len(ml.hmms)
    priors = np.full(classes, 1 / classes) if equal else ml.utterances / ml.utterances.sum()
    weights = ml.frames.mean() / ml.frames if equal else np.ones(classes)
    return Criterion(settings.scale(classes), np.log(priors), weights, steps=steps)


def _age_costs(task: Task) -> np.ndarray:
    """1 for a wrong group, and 1 more for each decade between the groups' middles."""
    middles = np.array(task.middle_ages)
    return 1 - np.eye(len(middles)) + abs(middles - middles[:, None]) / 10


def _with_paths(job: TrainingJob) -> TrainingJob:
    """The job without the utterances that no path through the states fits, which are named."""
    transitions = job.settings.shape.matrix()
    states = f"the {len(transitions) - 2} states"

    def passable(examples: Examples) -> Examples:
        frames = examples.store.inventory.frames
        lost = np.flatnonzero(examples.used & ~accepts(transitions, frames))
        for row in lost.tolist():
            name = examples.utterances[row].id
            job.logger.warning("skipped %s: no path through %s takes its %d frames", name, states, frames[row])
        if len(lost):
            job.logger.warning("skipped %d of %d utterances that do not fit %s", len(lost), examples.used.sum(), states)
        return examples.subset(accepts(transitions, frames))

    train, dev = passable(job.train), job.dev and passable(job.dev)
    if not (counts := train.class_counts(len(job.task.groups))).all():
        raise DataError(f"no utterance of class {job.task.labels[counts.argmin()]} fits {states}: use fewer states")
    if dev and not dev.class_counts(len(job.task.groups)).any():
        raise DataError(f"no dev utterance fits {states}: use fewer states")
    return replace(job, train=train, dev=dev)


def _subsample(job: TrainingJob) -> Subsample:
    settings = job.settings.ml_settings(job.task.groups_have_ages)
    if job.for_calibration:  # Its passes need not be HTK's.
        settings = replace(settings, passes=None)
    sample = Subsample.of(job.train.shards(), len(job.task.groups), settings, job.settings.shape)
    if sample.steps.max() > 1:
        job.logger.info("iterating on one frame in %s; a set number of passes uses all", _span(sample.steps.tolist()))
    return sample


def _ml_steps(job: TrainingJob, shards: Shards[Batch], saved: MlState | None) -> Iterator[MlState]:
    settings = job.settings.ml_settings(job.task.groups_have_ages)
    for state in train_ml(shards, len(job.task.groups), settings, saved, job.settings.shape):
        if state.passes:
            last = state.passes[-1]
            job.logger.info(
                "ML pass %d, %d Gaussians: log probability %.4f per frame",
                len(state.passes),
                last.mixtures,
                last.log_probability,
            )
        yield state
    for label, hmm, occupancies in zip(job.task.labels, state.hmms, state.occupancies, strict=True):
        several = len(hmm.states) > 1
        for number in np.flatnonzero(occupancies < 0.5) + FIRST_STATE:
            job.logger.warning("state %d of class %s gets no frames", number, label)
        sizes = np.array([gmm.size for gmm in hmm.states])
        if (small := (occupancies >= 0.5) & (sizes < settings.mixtures)).any():
            job.logger.warning(
                "class %s has %s frames%s, enough for only %s of %d Gaussians",
                label, _span(occupancies[small].round().astype(int).tolist()),
                f" in {small.sum()} of its states" * several, _span(sizes[small].tolist()), settings.mixtures,
            )  # fmt: skip
    if empty := (np.concatenate(state.occupancies) < 0.5).sum():
        job.logger.warning("%d of the states get no frames: fewer states would do", empty)


def _mmi_steps(
    job: TrainingJob, shards: Shards[Batch], criterion: Criterion, ml: MlState, start: MmiState
) -> Iterator[MmiState]:
    dev = job.dev.shards() if job.dev else None
    for state in train_mmi(shards, dev, criterion, ml.floors, job.settings.discriminative, start):
        if state.iterations:
            last = state.iterations[-1]
            figures = f"objective {last.objective:.4f}, accuracy {last.accuracy:.1%}"
            if dev:
                figures += f"; dev objective {last.dev_objective:.4f}, accuracy {last.dev_accuracy:.1%}"
                figures += f", expected cost {last.dev_cost:.4f}"
            job.logger.info("MMI iteration %d: %s", len(state.iterations) - 1, figures)
        yield state
