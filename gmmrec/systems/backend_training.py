"""Training a back end on a system's evidence: which utterances are pooled into which vectors."""

from collections.abc import Callable, Sequence

import numpy as np

from gmmrec.corpus.targets import Targets
from gmmrec.runtime.batch import Batch
from gmmrec.systems.backend import Backend, BackendSettings, Vectors
from gmmrec.systems.base import HeldOut
from gmmrec.systems.examples import Examples, TrainingJob

Evidence = Callable[[Batch], np.ndarray]


def train_backend(
    job: TrainingJob,
    evidence: Evidence,
    describe: Callable[[np.ndarray], Vectors],
    settings: BackendSettings,
    copies: Sequence[Examples] = (),
) -> tuple[Backend, HeldOut | None]:
    """`evidence` is the recogniser's, and must pickle. `describe` turns (N, K) sums of it into vectors.

    `copies` are degraded versions of `job.train`. Dev speakers are never learnt from; they join the held-out scores.
    """
    parts = []
    for examples in (job.train, *copies):
        parts += _pooled(examples, evidence, [_plan(examples, settings.max_vectors // (1 + len(copies)))])
    learnt = sum(len(targets) for _, targets in parts)
    parts += _pooled(job.train, evidence, [_plan(job.train, 0)])
    vectors = describe(np.concatenate([sums for sums, _ in parts]))
    targets = Targets.join([targets for _, targets in parts])
    return Backend.fit(job.task, vectors, targets, settings, bool(job.equal_priors), learnt)


def _plan(examples: Examples, limit: int) -> np.ndarray:
    pools, _ = examples.targets.by_speaker()
    each = max(1, limit // (pools.max() + 1))
    order = np.argsort(pools, kind="stable")
    turn = np.empty(len(order), int)
    turn[order] = np.arange(len(order)) - np.searchsorted(pools[order], pools[order])
    plan = np.full(len(pools), -1)
    plan[examples.used] = np.unique((pools * each + turn % each)[examples.used], return_inverse=True)[1]
    return plan


def _pooled(examples: Examples, evidence: Evidence, plans: list[np.ndarray]) -> list[tuple[np.ndarray, Targets]]:
    sums, parts = examples.sums(evidence), []
    for plan in plans:
        total = np.zeros((plan.max() + 1, sums.shape[1]), sums.dtype)
        np.add.at(total, plan[plan >= 0], sums[plan >= 0])
        first = np.flatnonzero(plan >= 0)[np.unique(plan[plan >= 0], return_index=True)[1]]
        parts.append((total, examples.targets[first]))
    return parts
