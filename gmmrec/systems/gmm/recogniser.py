"""The Brno recogniser: a one-state HMM per class, trained by maximum likelihood and then by MMI."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from gmmrec.backend.scores import Scores
from gmmrec.corpus.task import Task
from gmmrec.features.cepstral.frontend import FrontEnd
from gmmrec.features.extractor import Extractor
from gmmrec.gmm.ml import MlSettings, MlState, train_ml
from gmmrec.gmm.mmi import SCALE, Criterion, MmiSettings, MmiState, train_mmi
from gmmrec.gmm.model import Hmm
from gmmrec.gmm.viterbi import ViterbiScorer
from gmmrec.runtime.batch import Batch
from gmmrec.runtime.parallel.shards import Shards
from gmmrec.runtime.storage.records import to_tree
from gmmrec.systems.base import Recogniser, Trained
from gmmrec.systems.examples import TrainingJob


@dataclass(frozen=True)
class GmmSettings:
    mixtures: int | None = None  # 30 for age groups, otherwise 20.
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
        dimensions = {hmm.gmm.dimension for hmm in self.hmms} | {self.front_end.dimension}
        if len(dimensions) > 1 or self.log_priors.shape != (len(self.hmms),):
            raise ValueError(
                f"the front end, mixtures and priors do not fit together (dimensions {sorted(dimensions)})"
            )
        if self.scale <= 0:
            raise ValueError(f"the scale of the scores must be positive, got {self.scale}")

    @classmethod
    def train(cls, job: TrainingJob) -> Trained:
        settings: GmmSettings = job.settings
        shards = job.train.shards()
        ml = job.checkpoint.follow("ml", MlState, lambda saved: _ml_steps(job, shards, saved))
        criterion = choose_criterion(ml, settings.discriminative, job.equal_priors)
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
    def viterbi(self) -> ViterbiScorer:
        """Called with a batch, it gives HVite's scores."""
        return ViterbiScorer(self.hmms)

    def evidence(self, batch: Batch) -> np.ndarray:
        return np.column_stack([batch.lengths, self.viterbi(batch)])

    def decide(self, evidence: np.ndarray) -> Scores:
        frames, viterbi = evidence[:, 0], evidence[:, 1:]
        criterion = Criterion(self.scale, self.log_priors, np.empty(0))
        return Scores(criterion.class_scores(viterbi, frames), frames * self.front_end.frame_seconds)

    def describe(self) -> str:
        sizes = sorted({hmm.gmm.size for hmm in self.hmms})
        size = f"{sizes[0]} to {sizes[-1]}" if len(sizes) > 1 else sizes[0]
        return f"{size} Gaussians per class, in {self.hmms[0].gmm.dimension} dimensions"


def choose_criterion(ml: MlState, settings: MmiSettings, equal_priors: bool | None) -> Criterion:
    # Without MMI the default is HVite's decision, which knows no priors.
    equal, classes = settings.mmi == 0 if equal_priors is None else equal_priors, len(ml.hmms)
    priors = np.full(classes, 1 / classes) if equal else ml.utterances / ml.utterances.sum()
    weights = ml.frames.mean() / ml.frames if equal else np.ones(classes)
    return Criterion(settings.scale(classes), np.log(priors), weights)


def _age_costs(task: Task) -> np.ndarray:
    """1 for a wrong group, and 1 more for each decade between the groups' middles."""
    middles = np.array(task.middle_ages)
    return 1 - np.eye(len(middles)) + abs(middles - middles[:, None]) / 10


def _ml_steps(job: TrainingJob, shards: Shards[Batch], saved: MlState | None) -> Iterator[MlState]:
    settings = job.settings.ml_settings(job.task.groups_have_ages)
    for state in train_ml(shards, len(job.task.groups), settings, saved):
        if state.passes:
            last = state.passes[-1]
            job.logger.info(
                "ML pass %d, %d Gaussians: log probability %.4f per frame",
                len(state.passes),
                last.mixtures,
                last.log_probability,
            )
        yield state
    for label, hmm, frames in zip(job.task.labels, state.hmms, state.frames, strict=True):
        if hmm.gmm.size < settings.mixtures:
            job.logger.warning(
                "class %s has %d frames, enough for only %d of %d Gaussians",
                label,
                frames,
                hmm.gmm.size,
                settings.mixtures,
            )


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
