"""Drawing a bounded, balanced sample of the training frames. It depends on the data alone, never on the workers."""

from functools import partial

import numpy as np

from gmmrec.audio.noise import seeded
from gmmrec.corpus.targets import Targets
from gmmrec.runtime.batch import Batch
from gmmrec.systems.examples import Examples


def balanced_quotas(available: np.ndarray, targets: Targets, per_class: int) -> np.ndarray:
    """How many points each utterance gives, so that a class has `per_class`, or all its own if those are fewer.

    They lie evenly over the class's points.
    """
    quotas = np.zeros(len(available), np.int64)
    for label in np.unique(targets.classes[available > 0]):
        rows = seeded("subset").permutation(np.flatnonzero((targets.classes == label) & (available > 0)))
        totals = np.cumsum(available[rows])
        quotas[rows] = np.diff(totals * min(per_class, totals[-1]) // totals[-1], prepend=0)
    return quotas


def draw_frames(examples: Examples, quotas: np.ndarray, columns: slice = slice(None)) -> np.ndarray:
    """(quotas.sum(), D): so many frames from each utterance in turn."""
    found = dict(pair for pairs in examples.shards().map(partial(_draw, columns, quotas)) for pair in pairs)
    return np.concatenate([found[row] for row in sorted(found)])


def _draw(columns: slice, quotas: np.ndarray, batch: Batch) -> list[tuple[int, np.ndarray]]:
    """An utterance's spans all lie in one shard."""
    drawn = []
    for row in np.unique(batch.rows[quotas[batch.rows] > 0]).tolist():
        frames = np.concatenate([span[:, columns] for span in batch.select(batch.rows == row)])
        drawn.append((row, frames[seeded("frames", row).choice(len(frames), quotas[row], replace=False)]))
    return drawn
