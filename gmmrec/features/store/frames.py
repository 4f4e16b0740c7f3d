"""The frames of a whole corpus, computed once and kept for the passes of training."""

import itertools
import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

import numpy as np

from gmmrec.corpus.utterance import Utterance
from gmmrec.features.store.extraction import SHARD_UTTERANCES, Extraction, Notes, Shard, plan_shards
from gmmrec.runtime.batch import Batch
from gmmrec.runtime.parallel.shards import Shards
from gmmrec.runtime.parallel.workers import share_out
from gmmrec.runtime.repeats import file_warnings
from gmmrec.runtime.storage.shelf import Shelf

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Inventory:
    """What became of each utterance."""

    frames: np.ndarray  # 0 for one that failed
    seconds: np.ndarray
    speech_seconds: np.ndarray  # NaN without voice activity detection.
    failures: dict[int, str]
    fingerprints: dict[int, int] = field(default_factory=dict)  # Of its recording. Silence has none.

    @classmethod
    def gather(cls, count: int, reports: Iterable[tuple[Notes, np.ndarray, np.ndarray]]) -> Self:
        """From each chunk's notes, and the rows and lengths of its spans."""
        result = cls(np.zeros(count, np.int64), np.zeros(count), np.zeros(count), {})
        for notes, rows, lengths in reports:
            np.add.at(result.frames, rows, lengths)
            np.add.at(result.seconds, notes.rows, notes.seconds)
            np.add.at(result.speech_seconds, notes.rows, notes.speech_seconds)
            result.failures.update(notes.failures)
            result.fingerprints.update(notes.fingerprints)
        result.frames[list(result.failures)] = 0
        return result

    def log_failures(self, names: Sequence[str]) -> None:
        for row, message in self.failures.items():
            logger.warning("skipped %s: %s", names[row], message)


@dataclass(frozen=True)
class FeatureStore:
    inventory: Inventory
    shards: Shards[Batch]
    rows: list[np.ndarray]  # Of each shard's spans.

    @classmethod
    def build(
        cls,
        utterances: Sequence[Utterance],
        extraction: Extraction,
        wanted: np.ndarray | None = None,
        shelf: Shelf | None = None,
    ) -> Self:
        """Extract the utterances, or those that the mask `wanted` picks."""
        plans = share_out(plan_shards(utterances, extraction.runtime, wanted), extraction.runtime)
        extracted = plans.compute(partial(_extract, extraction.for_corpus(), shelf or Shelf()), "features")
        reports = list(extracted.map(_report))
        with file_warnings() as warn:
            warn(warning for notes, _, _ in reports for warning in notes.warnings)
        inventory = Inventory.gather(len(utterances), reports)
        return cls(inventory, extracted.derive(_frames_only), [rows for _, rows, _ in reports])

    def spans(self, keep: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        """The row and frames of each span of the utterances that the mask picks."""
        return itertools.chain.from_iterable(self.labelled(np.where(keep, 0, -1)).map(_spans))

    def gathered(self, keep: np.ndarray, jobs: int) -> FeatureStore:
        """The frames of a few utterances, copied into this process. Spread thin, they would cost a pass dearly."""
        spans = list(self.spans(keep))
        runs = [spans[first : first + SHARD_UTTERANCES] for first in range(0, len(spans), SHARD_UTTERANCES)]
        batches = [Batch.of([frames for _, frames in run], [row for row, _ in run]) for run in runs]
        return FeatureStore(self.inventory, Shards(batches, jobs), [batch.rows for batch in batches])

    def labelled(self, labels: np.ndarray) -> Shards[Batch]:
        """The shards with a label per utterance, without the utterances that are labelled -1 or that failed."""
        labels = np.where(self.inventory.frames > 0, labels, -1)
        return self.shards.derive(Batch.labelled, [labels[rows] for rows in self.rows])


def sum_by_row(count: int, parts: Iterable[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """(count, K) sums from pairs of rows (R,) and values (R, K)."""
    total = None
    for rows, values in parts:
        if len(rows):
            total = np.zeros((count, values.shape[1]), values.dtype) if total is None else total
            for row, value in zip(rows, values, strict=True):
                total[row] += value
    return np.zeros((count, 0)) if total is None else total


def _extract(extraction: Extraction, shelf: Shelf, shard: Shard) -> tuple[Batch, Notes]:
    batch, notes = extraction.joined(shard)
    return replace(batch, frames=shelf.keep(batch.frames)), notes


def _report(extracted: tuple[Batch, Notes]) -> tuple[Notes, np.ndarray, np.ndarray]:
    batch, notes = extracted
    return notes, batch.rows, batch.lengths


def _spans(batch: Batch) -> list[tuple[int, np.ndarray]]:
    return list(zip(batch.rows.tolist(), batch, strict=True))


def _frames_only(extracted: tuple[Batch, Notes]) -> Batch:
    return extracted[0]
