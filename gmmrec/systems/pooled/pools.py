"""Which utterances are added up into which training vectors: whole speakers first, then single utterances."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from gmmrec.audio.noise import seeded
from gmmrec.corpus.folds import ranks_within
from gmmrec.features.store.frames import sum_by_row
from gmmrec.runtime.batch import Batch
from gmmrec.runtime.progress import progress
from gmmrec.systems.examples import Examples

Evidence = Callable[[Batch], np.ndarray]

_WHOLE_SHARE = 0.8  # Of the vectors, at most. The rest show how much less one utterance tells.


@dataclass(frozen=True)
class Pools:
    """Utterance rows[n] goes into pool pools[n]. A row may go into several."""

    rows: np.ndarray
    pools: np.ndarray

    def among(self, examples: Examples) -> Examples:
        return examples.subset(np.isin(np.arange(len(examples.used)), self.rows))

    def sums(self, examples: Examples, evidence: Evidence) -> Iterator[tuple[int, np.ndarray]]:
        """Each pool's evidence with one of its rows, as soon as its last usable utterance is in."""
        usable, destinations = examples.used[self.rows], defaultdict(list)
        for row, pool in zip(self.rows[usable].tolist(), self.pools[usable].tolist(), strict=True):
            destinations[row].append(pool)
        awaited, shards = Counter(self.pools[usable].tolist()), self.among(examples).shards(0)
        totals: dict[int, np.ndarray] = {}
        for found in progress(shards.map(partial(_by_row, evidence)), "statistics", len(shards)):
            for row, values in found:
                for pool in destinations[row]:
                    totals[pool] = totals.get(pool, 0) + values
                    awaited[pool] -= 1
                    if not awaited[pool]:
                        yield row, totals.pop(pool)


def plan_pools(examples: Examples, limit: int, copies: int = 1) -> list[Pools]:
    """For each copy of the examples, its part of `limit` pools. The first copy is served first."""
    rows = np.flatnonzero(examples.used)
    wholes, targets = examples.targets[rows].by_speaker()
    # If there are too many speakers, the commonest classes and decades give way first.
    kinds = targets.classes * 100 + np.nan_to_num(targets.ages) // 10
    kept = np.argsort(_turns(kinds), kind="stable")[: int(_WHOLE_SHARE * limit)]
    rows, wholes = rows[np.isin(wholes, kept)], wholes[np.isin(wholes, kept)]
    kept, turns, sizes = seeded("kept").permutation(kept), _turns(wholes), np.bincount(wholes)[wholes]

    # A pool is a whole speaker, or a single utterance of one who has several. Copies take different utterances first.
    singles = np.flatnonzero(sizes > 1)
    singles = singles[np.argsort(seeded("singles").random(len(singles)))]
    ranks = []
    for copy in range(copies):
        rounds = (turns[singles] - copy) % sizes[singles]
        ranks.append(np.r_[np.full(len(kept), 2 * copy), np.where(rounds + copy, 2 * copies + rounds, 1)])
    chosen = np.zeros(np.size(ranks), bool)
    chosen[np.argsort(np.ravel(ranks), kind="stable")[:limit]] = True
    plans = []
    for wanted in chosen.reshape(copies, -1):
        pooled, alone = np.isin(wholes, kept[wanted[: len(kept)]]), singles[wanted[len(kept) :]]
        plans.append(Pools(np.r_[rows[pooled], rows[alone]], np.r_[wholes[pooled], len(targets) + alone]))
    return plans


def _turns(groups: np.ndarray) -> np.ndarray:
    """Each item's place in a shuffled queue of its group."""
    return ranks_within(groups, seeded("turns").random(len(groups)))


def _by_row(evidence: Evidence, batch: Batch) -> list[tuple[int, np.ndarray]]:
    """An utterance's spans all lie in one shard."""
    if not len(batch):
        return []
    rows, places = np.unique(batch.rows, return_inverse=True)
    return list(zip(rows.tolist(), sum_by_row(len(rows), [(places, evidence(batch))]), strict=True))
