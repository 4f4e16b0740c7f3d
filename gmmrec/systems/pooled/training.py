"""Training a back end on a system's evidence.

Evidence is pooled as it arrives, so memory depends on the number of vectors and not on the size of the corpus.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import batched
from pathlib import Path

import numpy as np

from gmmrec.audio.augmentation import RandomChannel
from gmmrec.backend.backend import Backend, BackendSettings
from gmmrec.backend.design import Design
from gmmrec.backend.vectors import Scaling, Vectors
from gmmrec.backend.weights import speaker_weights
from gmmrec.corpus.targets import Targets
from gmmrec.corpus.utterance import Utterance
from gmmrec.runtime.memory import release_freed_memory
from gmmrec.runtime.parallel.blas import one_blas_thread
from gmmrec.runtime.storage.shelf import MODEST_BYTES, Shelf
from gmmrec.systems.examples import Examples, TrainingJob
from gmmrec.systems.pooled.pools import Evidence, plan_pools

_DEV_VECTORS = 2000
_PIECE_ROWS, _DESCRIBED_AT_ONCE = 512, 32
_LEAST_HELD_OUT_SPEAKERS = 3
_PARTS = ("train", "dev", "valid", "validation", "eval", "test")


def channel_of(copy: int, utterance: Utterance) -> RandomChannel:
    """All of a speaker's utterances get the same conditions, or pooling them would average the conditions away."""
    return RandomChannel(f"{copy} {utterance.speaker}")


def train_backend(
    job: TrainingJob,
    evidence: Evidence,
    describe: Callable[[np.ndarray], Vectors],
    settings: BackendSettings,
    copies: int,
    has_met: Callable[[Sequence[str]], np.ndarray] | None = None,
) -> tuple[Backend, str | None]:
    """`evidence` is the recogniser's, and must pickle. `describe` turns (N, K) sums of it into vectors.

    The training data is joined by so many degraded `copies`. Dev speakers join the calibration: the ages of the prior,
    and the held-out trials. Also return what the back end was calibrated on, or None if there were too few speakers.
    `has_met` tells which speakers the features themselves were trained on.
    """
    found = _Collection(describe)
    clean, *degraded = plan_pools(job.train, settings.max_vectors, 1 + copies)
    taken, given = (len(np.unique(job.train.targets.speakers[rows])) for rows in (clean.rows, job.train.used))
    if taken < given:
        job.logger.warning("the back end learns from %d of %d speakers; raise max_vectors for more", taken, given)
    training = found.add(job.train, clean.sums(job.train, evidence))
    for copy, pools in enumerate(degraded):
        if len(pools.rows):
            job.logger.info("degraded copy %d of %d", copy + 1, copies)
            training += found.add(job.train, pools.degraded_sums(job.train, evidence, partial(channel_of, copy)))
    speakers, others = Targets.join(found.targets).speakers, []
    if job.dev:
        apart = replace(job.dev.targets, speakers=job.dev.targets.speakers + speakers.max() + 1)
        sums = plan_pools(job.dev, _DEV_VECTORS)[0].sums(job.dev, evidence)
        others = found.add(replace(job.dev, targets=apart), sums)

    release_freed_memory()
    job.logger.info("fitting the back end to %d vectors", len(speakers))
    scaling, targets = Scaling.fit(found.layout, training, speaker_weights(speakers)), Targets.join(found.targets)
    for piece in (*training, *others):
        scaling.apply(piece)
    corpora, seconds = np.unique(found.corpora, return_inverse=True)[1], np.concatenate(found.seconds, dtype=np.float64)
    design = Design.of(training, others, targets.speakers, corpora, seconds)
    if has_met:
        design = replace(design, familiar=has_met(found.names))
    backend = Backend.fit(job.task, scaling, design, targets, settings.ridge, bool(job.equal_priors))[0]
    if len(np.unique(targets.speakers)) < _LEAST_HELD_OUT_SPEAKERS:
        return backend, None
    return backend, "held-out speakers and corpora" if design.left_out_corpora else "held-out speakers"


def _corpus_of(utterance: Utterance) -> str:
    """A data directory that names no corpus is one, but for those such as X/train and X/dev, which are parts of X."""
    if named := getattr(utterance.labels, "corpus", ""):
        return named
    folder = Path(str(utterance.labels)).absolute()
    return str(folder.parent if folder.name.lower() in _PARTS else folder)


class _Collection:
    """Makes vectors, and notes what is known of each."""

    layout: Vectors  # Some vectors, to show their blocks.

    def __init__(self, describe: Callable[[np.ndarray], Vectors]) -> None:
        self._describe, self._shelf = describe, Shelf(MODEST_BYTES)
        self.targets: list[Targets] = []
        self.seconds: list[np.ndarray] = []
        self.corpora: list[str] = []
        self.names: list[str] = []

    @one_blas_thread()  # Other threads are making the evidence meanwhile.
    def add(self, examples: Examples, pooled: Iterator[tuple[int, np.ndarray]]) -> list[np.ndarray]:
        """The pools' joined vectors, some rows at a time."""
        runs = (self._joined(examples, run) for run in batched(pooled, _DESCRIBED_AT_ONCE, strict=False))
        pieces = batched(runs, _PIECE_ROWS // _DESCRIBED_AT_ONCE, strict=False)
        return [self._shelf.keep(piece) for piece in map(np.concatenate, pieces)]

    def _joined(self, examples: Examples, pooled: Sequence[tuple[int, np.ndarray]]) -> np.ndarray:
        rows, sums = zip(*pooled, strict=True)
        self.layout = vectors = self._describe(np.array(sums))
        self.corpora += [_corpus_of(examples.utterances[row]) for row in rows]
        self.names += [examples.utterances[row].speaker for row in rows]
        self.seconds.append(vectors.seconds)
        self.targets.append(examples.targets[np.array(rows)])
        return vectors.joined()
