"""Which utterances are added up into which training vectors: whole speakers first, then single utterances."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np

from gmmrec.audio.noise import Effect, seeded
from gmmrec.corpus.folds import ranks_within
from gmmrec.corpus.utterance import Utterance
from gmmrec.features.store.extraction import Extraction, Shard, plan_shards
from gmmrec.features.store.frames import sum_by_row
from gmmrec.runtime.batch import Batch
from gmmrec.runtime.parallel.workers import share_out
from gmmrec.runtime.progress import progress
from gmmrec.runtime.storage.shelf import Shelf
from gmmrec.systems.examples import Examples

Evidence = Callable[[Batch], np.ndarray]
ByRow = list[tuple[int, np.ndarray | None]]  # Utterances with their evidence; None for one that gave no frames.

# In memory. A list that mixes its speakers' utterances keeps thousands waiting, and the rest wait in a file.
MOST_OPEN_POOLS = 512
_WHOLE_SHARE = 0.8  # Of the vectors, at most. The rest show how much less one utterance tells.


@dataclass(frozen=True)
class Pools:
    """Utterance rows[n] goes into pool pools[n]. A row may go into several."""

    rows: np.ndarray
    pools: np.ndarray

    def sums(self, examples: Examples, evidence: Evidence) -> Iterator[tuple[int, np.ndarray]]:
        """Each pool's evidence with one of its rows, as soon as its last utterance is in."""
        shards = examples.subset(self._mask(examples)).shards(0)
        return self._pooled(progress(shards.map(partial(_by_row, evidence)), "statistics", len(shards)))

    def degraded_sums(
        self, examples: Examples, evidence: Evidence, effect: Callable[[Utterance], Effect]
    ) -> Iterator[tuple[int, np.ndarray]]:
        """The same after each utterance's effect. These frames serve once, so they are not kept."""
        changed = [utterance._replace(effect=effect(utterance)) for utterance in examples.utterances]
        runtime = examples.extraction.runtime
        shards = share_out(plan_shards(changed, runtime, self._mask(examples)), runtime)
        found = shards.map(partial(_from_audio, examples.extraction.for_corpus(), evidence))
        return self._pooled(progress(found, "statistics", len(shards)))

    def _mask(self, examples: Examples) -> np.ndarray:
        return np.isin(np.arange(len(examples.used)), self.rows)

    def _pooled(self, shards: Iterable[ByRow]) -> Iterator[tuple[int, np.ndarray]]:
        """Every one of the rows must come, if only with None."""
        destinations, awaited = defaultdict(list), Counter(self.pools.tolist())
        for row, pool in zip(self.rows.tolist(), self.pools.tolist(), strict=True):
            destinations[row].append(pool)
        totals: dict[int, np.ndarray] = {}
        overflow = Shelf(0)
        for row, values in chain.from_iterable(shards):
            for pool in destinations[row]:
                awaited[pool] -= 1
                if values is not None and pool in totals:
                    totals[pool] += values
                elif values is not None:
                    is_crowded = awaited[pool] and len(totals) >= MOST_OPEN_POOLS
                    totals[pool] = overflow.keep(values) if is_crowded else values.copy()
                if not awaited[pool] and pool in totals:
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


def _by_row(evidence: Evidence, batch: Batch) -> ByRow:
    """An utterance's spans all lie in one shard."""
    if not len(batch):
        return []
    rows, places = np.unique(batch.rows, return_inverse=True)
    return list(zip(rows.tolist(), sum_by_row(len(rows), [(places, evidence(batch))]), strict=True))


def _from_audio(extraction: Extraction, evidence: Evidence, shard: Shard) -> ByRow:
    batch, notes = extraction.joined(shard)
    batch = batch.select(~np.isin(batch.rows, [row for row, _ in notes.failures]))
    lost: ByRow = [(row, None) for row in np.setdiff1d(shard.rows, batch.rows).tolist()]
    return lost + _by_row(evidence, batch)
