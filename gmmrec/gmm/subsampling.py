"""Frame subsampling: training on every nth frame of the classes that have plenty, since neighbours are much alike."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from gmmrec.gmm.ml import MlSettings, MlState, reestimate
from gmmrec.gmm.topology import Topology
from gmmrec.runtime.batch import Batch
from gmmrec.runtime.parallel.shards import Shards
from gmmrec.runtime.storage.shelf import MODEST_BYTES, Shelf

MAX_STEP = 4
LEAST_PER_GAUSSIAN = 500  # Frames that are left to a class, for each of its Gaussians.
LEAST_PER_SPAN = 80  # And on average to a span, whose score decides its class posteriors in MMI.


@dataclass(frozen=True)
class Subsample:
    """The `shards` to train on: of each class, one frame in steps[class]."""

    whole: Shards[Batch]
    shards: Shards[Batch]
    steps: np.ndarray  # (C,)

    @classmethod
    def of(cls, whole: Shards[Batch], classes: int, settings: MlSettings, topology: Topology) -> Self:
        """Every frame is kept for a set number of passes, which are HTK's, and for several states to align."""
        steps = np.ones(classes, np.int64)
        if settings.passes is None and len(topology.matrix()) == 3:
            frames, spans = whole.sum(partial(_count, classes))
            enough = np.maximum(LEAST_PER_GAUSSIAN * settings.mixtures, LEAST_PER_SPAN * spans)
            steps = np.clip(frames // enough, 1, MAX_STEP).astype(np.int64)
        if steps.max() == 1:
            return cls(whole, whole, steps)
        return cls(whole, whole.compute(partial(_take, steps, Shelf(MODEST_BYTES)), "subsampling"), steps)

    def finish(self, state: MlState) -> MlState:
        """After ML on the subsample, a pass over all frames, which also restores the transitions and the counts."""
        if self.shards is self.whole:
            return state
        # Its log probability is of other frames than the rest, so it does not join their curve.
        return replace(reestimate(self.whole, state), passes=state.passes)


def _count(classes: int, batch: Batch) -> np.ndarray:
    return np.array([np.bincount(batch.labels, weights, classes) for weights in (batch.lengths, None)])


def _take(steps: np.ndarray, shelf: Shelf, batch: Batch) -> Batch:
    taken = Batch.of([span[::step] for span, step in zip(batch, steps[batch.labels], strict=True)], batch.rows)
    return replace(taken, frames=shelf.keep(taken.frames), labels=batch.labels)
