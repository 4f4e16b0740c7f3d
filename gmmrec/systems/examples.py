"""What a system is given to learn from."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol, Self

import numpy as np

from gmmrec.backend.scores import HeldOut, Scores
from gmmrec.corpus.targets import Targets, read_targets
from gmmrec.corpus.task import Task
from gmmrec.corpus.utterance import Utterance, drop_unlabelled
from gmmrec.errors import DataError
from gmmrec.features.store.extraction import Extraction
from gmmrec.features.store.frames import FeatureStore, sum_by_row
from gmmrec.runtime.batch import Batch
from gmmrec.runtime.options import Runtime
from gmmrec.runtime.parallel.shards import Shards
from gmmrec.runtime.storage.checkpoint import Checkpoint
from gmmrec.runtime.storage.shelf import Shelf

MAX_LOST_SHARE = 0.05

logger = logging.getLogger(__name__)


class Scorer(Protocol):
    """The part of a Recogniser that scores."""

    def hints(self, utterances: Sequence[Utterance]) -> np.ndarray: ...
    def evidence(self, batch: Batch) -> np.ndarray: ...
    def decide(self, evidence: np.ndarray) -> Scores: ...


def in_task(task: Task, utterances: Sequence[Utterance]) -> tuple[list[Utterance], Targets]:
    """The utterances that have a right answer in this task, and those answers. Warnings count the others."""
    known = drop_unlabelled(utterances, task.keys)
    targets = read_targets(task, known)
    rows = np.flatnonzero((targets.classes >= 0) | task.years)
    return [known[row] for row in rows], targets[rows]


@dataclass(frozen=True)
class Examples:
    """Labelled utterances with their frames. Arrays have a row for every utterance; only the `used` ones count."""

    utterances: Sequence[Utterance]
    targets: Targets
    extraction: Extraction
    store: FeatureStore
    used: np.ndarray  # bool

    @classmethod
    def extract(
        cls,
        utterances: Sequence[Utterance],
        targets: Targets,
        extraction: Extraction,
        most_lost: float = MAX_LOST_SHARE,
        shelf: Shelf | None = None,
    ) -> Self:
        """Name each utterance that gives no frames, and raise DataError if too many do."""
        store = FeatureStore.build(utterances, extraction, shelf=shelf)
        lost = np.flatnonzero(store.inventory.frames == 0).tolist()
        for row in lost:
            reason = store.inventory.failures.get(row, f"{utterances[row].audio}: too short, or without speech")
            logger.warning("skipped %s: %s", utterances[row].id, reason)
        if len(lost) > most_lost * len(utterances):
            raise DataError(
                f"{len(lost)} of {len(utterances)} utterances are unusable, over the {most_lost:.0%} allowed"
            )
        if len(lost):
            logger.warning("skipped %d of %d utterances", len(lost), len(utterances))
        used = store.inventory.frames > 0
        if extraction.extractor.reads_audio:
            varied = np.isin(np.arange(len(used)), [row for rows in store.shards.map(_varied_rows) for row in rows])
            for row in np.flatnonzero(used & ~varied).tolist():  # A class would learn it as its own sound.
                logger.warning("skipped %s: it is digital silence", utterances[row].id)
            used &= varied
        return cls(utterances, targets, extraction, store, used)

    def subset(self, keep: np.ndarray) -> Examples:
        return replace(self, used=self.used & keep)

    def class_counts(self, classes: int) -> np.ndarray:
        return np.bincount(self.targets.classes[self.used & (self.targets.classes >= 0)], minlength=classes)

    def shards(self, labels: np.ndarray | int | None = None) -> Shards[Batch]:
        """The used utterances, labelled by class or by `labels`. Those labelled -1 are left out."""
        return self.store.labelled(np.where(self.used, self.targets.classes if labels is None else labels, -1))

    def spans(self) -> Iterator[tuple[int, np.ndarray]]:
        """Each used utterance's row and frames; one of over five minutes comes in pieces."""
        return self.store.spans(self.used)

    def sums(self, per_span: Callable[[Batch], np.ndarray], labels: np.ndarray | int = 0) -> np.ndarray:
        """(utterances, K): the (R, K) values of `per_span` added up by utterance, and 0 for the unused."""
        return sum_by_row(len(self.used), self.shards(labels).map(partial(_with_rows, per_span)))

    def held_out(self, recogniser: Scorer) -> HeldOut:
        """What a recogniser that has never met these speakers makes of them."""
        evidence = self.sums(recogniser.evidence, recogniser.hints(self.utterances))[self.used]
        targets = self.targets[self.used]
        pools, pool_targets = targets.by_speaker()
        pooled = sum_by_row(len(pool_targets), [(pools, evidence)])
        scores = Scores.join([recogniser.decide(evidence), recogniser.decide(pooled)])
        return HeldOut(scores, Targets.join([targets, pool_targets]))


def _varied_rows(batch: Batch) -> list[int]:
    """Those of the spans that do not just repeat one frame. Two frames settle it for nearly all."""
    starts, ends = batch.starts, batch.ends
    varied = (ends - starts == 1) | (batch.frames[starts] != batch.frames[(starts + ends) // 2]).any(axis=1)
    for place in np.flatnonzero(~varied):
        varied[place] = np.ptp(batch.frames[starts[place] : ends[place]], axis=0).any()
    return batch.rows[varied].tolist()


def _with_rows(per_span: Callable[[Batch], np.ndarray], batch: Batch) -> tuple[np.ndarray, np.ndarray]:
    return batch.rows, per_span(batch) if len(batch) else np.empty((0, 0))


@dataclass(frozen=True)
class TrainingJob:
    task: Task
    train: Examples  # Every class has at least one used utterance.
    dev: Examples | None
    settings: Any  # The system's Settings.
    equal_priors: bool | None  # None leaves the choice to the system.
    runtime: Runtime
    checkpoint: Checkpoint
    logger: logging.Logger  # For progress. It is silent while the second recogniser is trained for calibration.
    for_calibration: bool = False  # True for that second one, which is thrown away and so may take short cuts.
