"""The voices heard so far in a recording, each with the evidence of its speech, in memory that does not grow."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gmmrec.features.speakers.clustering import merge
from gmmrec.features.speakers.people import SPEAKERS, Criterion, Part, without_long_pauses
from gmmrec.features.speakers.plda import load_plda
from gmmrec.features.speech_gate import cue_seconds
from gmmrec.runtime.batch import Batch
from gmmrec.runtime.options import Runtime
from gmmrec.runtime.parallel.blas import one_blas_thread
from gmmrec.systems.base import Recogniser

MOST_SPEAKERS = 50
_MOST_ENTRIES = 2 * MOST_SPEAKERS


class Heard(NamedTuple):
    """Some speech of one voice. Every field adds up."""

    sums: np.ndarray  # (1 + D,) of its cells
    evidence: np.ndarray | float  # 0 without frames
    frames: int
    speech_seconds: float


def added(entries: Sequence[Heard]) -> Heard:
    return Heard._make(map(sum, zip(*entries, strict=True)))


@one_blas_thread()
def hear(recogniser: Recogniser, parts: list[Part], runtime: Runtime) -> list[Heard]:
    """Each part's evidence, computed as `predict` computes an utterance's."""
    if recogniser.skips_pauses:
        parts = without_long_pauses(parts, is_piece=True)
    matrices = recogniser.front_end.frames([part.signal for part in parts], runtime)
    batch = Batch.of(matrices)
    batch = batch.select(recogniser.accepts(batch.lengths))
    evidence = dict(zip(batch.rows.tolist(), recogniser.evidence(batch), strict=True)) if len(batch) else {}
    speech = [cue_seconds(part.signal, recogniser.speech_gate.cue) for part in parts]
    return [
        Heard(part.sums.sum(axis=0), evidence.get(row, 0.0), len(matrices[row]) * (row in evidence), speech[row])
        for row, part in enumerate(parts)
    ]


class Roster:
    """Clusters are numbered as they are added. When there are too many, those that are most alike become one entry."""

    def __init__(self) -> None:
        self._entries: list[Heard] = []
        self._owners = np.empty(0, np.int64)  # Each cluster's entry.

    def __len__(self) -> int:
        return len(self._owners)

    @property
    def entries(self) -> list[Heard]:
        return list(self._entries)

    def copy(self) -> Roster:
        other = Roster()
        other._entries, other._owners = self.entries, self._owners
        return other

    def add(self, heard: Heard) -> None:
        self._owners = np.append(self._owners, len(self._entries))
        self._entries.append(heard)
        if len(self._entries) > _MOST_ENTRIES:
            labels = merge(load_plda(), _sums(self._entries), SPEAKERS.threshold, most=MOST_SPEAKERS)
            self._entries, self._owners = grouped(self._entries, labels), labels[self._owners]

    def people(self, criterion: Criterion, count: int | None = None) -> tuple[list[Heard], np.ndarray]:
        """The people, and each cluster's person."""
        people, labels = people_among(self._entries, criterion, count)
        return people, labels[self._owners]


def people_among(
    entries: list[Heard], criterion: Criterion, count: int | None = None
) -> tuple[list[Heard], np.ndarray]:
    if len(entries) < 2:
        return entries, np.zeros(len(entries), np.int64)
    labels = criterion.people(_sums(entries), count)
    return grouped(entries, labels), labels


def _sums(entries: list[Heard]) -> np.ndarray:
    return np.array([entry.sums for entry in entries])


def grouped(entries: list[Heard], labels: np.ndarray) -> list[Heard]:
    return [added([entries[at] for at in np.flatnonzero(labels == label)]) for label in range(labels.max() + 1)]
