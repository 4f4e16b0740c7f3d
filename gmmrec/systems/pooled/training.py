"""Training a back end on a system's evidence.

Evidence is pooled as it arrives, so memory depends on the number of vectors and not on the size of the corpus.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from gmmrec.audio.noise import Effect
from gmmrec.backend.backend import Backend, BackendSettings
from gmmrec.backend.ridge import Design
from gmmrec.backend.scores import HeldOut
from gmmrec.backend.vectors import Scaling, Vectors
from gmmrec.backend.weights import speaker_weights
from gmmrec.corpus.targets import Targets
from gmmrec.corpus.utterance import Utterance
from gmmrec.runtime.storage.shelf import Shelf
from gmmrec.systems.examples import Examples, TrainingJob
from gmmrec.systems.pooled.pools import Evidence, Pools, plan_pools

_DEV_VECTORS = 2000
_PIECE_ROWS = 512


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
    found = _Collection(evidence, describe)
    clean, *degraded = plan_pools(job.train, settings.max_vectors, 1 + len(effects))
    taken, given = (len(np.unique(job.train.targets.speakers[rows])) for rows in (clean.rows, job.train.used))
    if taken < given:
        job.logger.warning("the back end learns from %d of %d speakers; raise max_vectors for more", taken, given)
    training = found.add(job.train, clean)
    for number, (effect, pools) in enumerate(zip(effects, degraded, strict=True), 1):
        if len(pools.rows):
            job.logger.info("degraded copy %d of %d", number, len(effects))
            training += found.add(pools.among(job.train).degraded(effect), pools)
    speakers, others = Targets.join(found.targets).speakers, []
    if job.dev:
        apart = replace(job.dev.targets, speakers=job.dev.targets.speakers + speakers.max() + 1)
        others = found.add(replace(job.dev, targets=apart), plan_pools(job.dev, _DEV_VECTORS)[0])

    job.logger.info("fitting the back end to %d vectors", len(speakers))
    scaling, targets = Scaling.fit(found.layout, training, speaker_weights(speakers)), Targets.join(found.targets)
    for piece in (*training, *others):
        scaling.apply(piece)
    design = Design.of(training, others, targets.speakers, np.concatenate(found.seconds, dtype=np.float64))
    return Backend.fit(job.task, scaling, design, targets, settings.ridge, bool(job.equal_priors))


class _Collection:
    """Makes vectors, and notes what is known of each."""

    layout: Vectors  # One vector, to show its blocks.

    def __init__(self, evidence: Evidence, describe: Callable[[np.ndarray], Vectors]) -> None:
        self._evidence, self._describe, self._shelf = evidence, describe, Shelf()
        self.targets: list[Targets] = []
        self.seconds: list[np.ndarray] = []

    def add(self, examples: Examples, pools: Pools) -> list[np.ndarray]:
        """The pools' joined vectors, some rows at a time."""
        pieces: list[np.ndarray] = []
        stream: Iterator[tuple[int, np.ndarray]] = pools.sums(examples, self._evidence)
        while some := list(islice(stream, _PIECE_ROWS)):
            rows, sums = zip(*some, strict=True)
            vectors, self.layout = self._describe(np.array(sums)), self._describe(sums[0][None])
            pieces.append(self._shelf.keep(vectors.joined()))
            self.seconds.append(vectors.seconds)
            self.targets.append(examples.targets[np.array(rows)])
        return pieces
