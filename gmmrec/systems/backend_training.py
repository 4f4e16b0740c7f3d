"""Training a back end on a system's evidence: which utterances are pooled into which vectors.

Evidence is pooled as it arrives, so memory depends on the number of vectors and not on the size of the corpus.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from gmmrec.audio.noise import Effect, seeded
from gmmrec.corpus.targets import Targets
from gmmrec.corpus.utterance import Utterance
from gmmrec.runtime.batch import Batch
from gmmrec.runtime.progress import progress
from gmmrec.systems.backend import Backend, BackendSettings, Vectors
from gmmrec.systems.base import HeldOut
from gmmrec.systems.examples import Examples, TrainingJob

Evidence = Callable[[Batch], np.ndarray]

_PROBED_POOLS = 1500  # Of the training speakers, and of dev, that are scored for calibration.
_SINGLE_PROBES = 2000  # Utterances of theirs that are also scored alone.
_DESCRIBED_AT_ONCE = 128


@dataclass(frozen=True)
class _Plan:
    """Utterance rows[n] goes into vector vectors[n]. Vectors are numbered from 0, and a row may go into several."""

    rows: np.ndarray
    vectors: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray, keys: np.ndarray) -> "_Plan":
        return cls(rows, np.unique(keys, return_inverse=True)[1])

    def __len__(self) -> int:
        return int(self.vectors.max(initial=-1)) + 1

    def __add__(self, other: "_Plan") -> "_Plan":
        return _Plan(np.r_[self.rows, other.rows], np.r_[self.vectors, other.vectors + len(self)])

    def first_rows(self) -> np.ndarray:
        return self.rows[np.unique(self.vectors, return_index=True)[1]]


def train_backend(
    job: TrainingJob,
    evidence: Evidence,
    describe: Callable[[np.ndarray], Vectors],
    settings: BackendSettings,
    effects: Sequence[Callable[[Utterance], Effect]] = (),
) -> tuple[Backend, HeldOut | None]:
    """`evidence` is the recogniser's, and must pickle. `describe` turns (N, K) sums of it into vectors.

    Each of `effects` makes a degraded copy of the training data. Dev speakers are never learnt from; they join the
    held-out scores.
    """
    room = settings.max_vectors // (1 + len(effects))
    train = _at_most(job.train, room)
    if train.used.sum() < job.train.used.sum():
        job.logger.warning("the back end learns from %d of the speakers; raise max_vectors to use more", room)
    lessons, probes = _lessons(train, room), _probes(train)
    vectors, targets = _gather(train, lessons + probes, evidence, describe)
    parts, learnt = [(vectors, targets)], [np.arange(len(targets)) < len(lessons)]
    for number, effect in enumerate(effects, 1):
        job.logger.info("degraded copy %d of %d", number, len(effects))
        copy = train.degraded(effect)
        if copy.used.any():
            parts.append(_gather(copy, _lessons(copy, room), evidence, describe))
            learnt.append(np.ones(len(parts[-1][1]), bool))
    if job.dev:
        vectors, targets = _gather(job.dev, _probes(job.dev), evidence, describe)
        parts.append((vectors, replace(targets, speakers=targets.speakers + train.targets.speakers.max() + 1)))
        learnt.append(np.zeros(len(targets), bool))
    job.logger.info("fitting the back end")
    return Backend.fit(
        job.task,
        Vectors.join([vectors for vectors, _ in parts]),
        Targets.join([targets for _, targets in parts]),
        settings,
        bool(job.equal_priors),
        np.concatenate(learnt),
    )


def _turns(groups: np.ndarray) -> np.ndarray:
    """Each item's place in a shuffled queue of its group."""
    order = np.lexsort((seeded("turns").random(len(groups)), groups))
    turns = np.empty(len(order), int)
    turns[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return turns


def _at_most(examples: Examples, limit: int) -> Examples:
    """No more than `limit` pools. The commonest classes and decades give way first."""
    pools, targets = examples.targets.by_speaker()
    present = np.unique(pools[examples.used])
    kinds = targets.classes[present] * 100 + np.nan_to_num(targets.ages[present]) // 10
    return examples.subset(np.isin(pools, present[np.argsort(_turns(kinds), kind="stable")[:limit]]))


def _lessons(examples: Examples, room: int) -> _Plan:
    """Each speaker's utterances dealt into as many vectors as there is room for."""
    rows = np.flatnonzero(examples.used)
    pools = examples.targets.by_speaker()[0][rows]
    each = max(1, room // len(np.unique(pools)))
    return _Plan.of(rows, pools * each + _turns(pools) % each)


def _probes(examples: Examples) -> _Plan:
    """Whole speakers and single utterances, as the model will meet them."""
    pools = examples.targets.by_speaker()[0]
    chosen = seeded("probes").permutation(np.unique(pools[examples.used]))[:_PROBED_POOLS]
    rows = np.flatnonzero(examples.used & np.isin(pools, chosen))
    singles = rows[_turns(pools[rows]) < -(-_SINGLE_PROBES // len(chosen))]
    return _Plan.of(rows, pools[rows]) + _Plan.of(singles, singles)


def _evidence_by_row(evidence: Evidence, batch: Batch) -> list[tuple[int, np.ndarray]]:
    return list(zip(batch.rows.tolist(), evidence(batch), strict=True)) if len(batch) else []


def _gather(
    examples: Examples, plan: _Plan, evidence: Evidence, describe: Callable[[np.ndarray], Vectors]
) -> tuple[Vectors, Targets]:
    destinations: dict[int, list[int]] = {}
    for row, vector in zip(plan.rows.tolist(), plan.vectors.tolist(), strict=True):
        destinations.setdefault(row, []).append(vector)
    shards, sums = examples.subset(np.isin(np.arange(len(examples.used)), plan.rows)).shards(0), np.empty(0)
    for found in progress(shards.map(partial(_evidence_by_row, evidence)), "statistics", len(shards)):
        for row, values in found:
            sums = sums if sums.size else np.zeros((len(plan), len(values)), values.dtype)
            for vector in destinations[row]:
                sums[vector] += values
    pieces = [describe(sums[first : first + _DESCRIBED_AT_ONCE]) for first in range(0, len(sums), _DESCRIBED_AT_ONCE)]
    return Vectors.join(pieces), examples.targets[plan.first_rows()]
