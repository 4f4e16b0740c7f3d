"""How some speech differs from a background model: its statistics about the model's means, and MAP adaptation."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gmmrec.gmm.ml import gather
from gmmrec.gmm.model import Gmm, Hmm
from gmmrec.gmm.paths import HmmScorer
from gmmrec.gmm.statistics import Scorer, Statistics
from gmmrec.runtime.batch import Batch
from gmmrec.runtime.parallel.shards import Shards


class Adapter(Scorer):
    """A background model made ready for the kernel. Offsets and shifts are in each component's standard deviations."""

    def __init__(self, gmm: Gmm) -> None:
        super().__init__([gmm])
        self._means = ((gmm.means - self._centre) * self._scale).astype(np.float32)
        self._whitening = (gmm.variances**-0.5 / self._scale).astype(np.float32)

    def offsets(self, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        """Each span's counts (R, M), and its sums (R, M, D) of frame minus mean. Both add up over spans."""
        sums = self.sums(batch, np.arange(len(batch)), len(batch))[1]
        counts, offsets = (
            sums[..., 2 * self.dimension].astype(np.float32),
            sums[..., : self.dimension].astype(np.float32),
        )
        offsets -= counts[..., None] * self._means
        offsets *= self._whitening
        return counts, offsets


def map_shifts(counts: np.ndarray, offsets: np.ndarray, relevance: float) -> np.ndarray:
    """(N, M * D) supervectors: how far MAP adaptation moves each mean, with the background worth `relevance` frames."""
    return (offsets / (counts[..., None] + relevance)).reshape(len(counts), -1)


def map_means(gmm: Gmm, statistics: Statistics, relevance: float) -> Gmm:
    """MAP adaptation of the means alone, with each old one worth `relevance` frames: HERest's MAPTAU."""
    counts = statistics.counts[:, None]
    offsets = statistics.first - counts * gmm.means
    shifts = np.divide(offsets, counts + relevance, out=np.zeros_like(offsets), where=counts > 0)
    return replace(gmm, means=gmm.means + shifts)


def class_statistics(shards: Shards[Batch], hmms: Sequence[Hmm]) -> dict[int, list[Statistics]]:
    """For each class that has utterances, the statistics of its HMM's states. One set serves every relevance."""
    scorers = [HmmScorer([hmm]) for hmm in hmms]
    return {label: scorers[label].by_state(own.sums)[0] for label, own in gather(shards, scorers).items()}


def map_hmms(hmms: Sequence[Hmm], statistics: dict[int, list[Statistics]], relevance: float) -> tuple[Hmm, ...]:
    """`map_means` in every state. A class without statistics stays as it is."""
    adapted = list(hmms)
    for label, own in statistics.items():
        states = (map_means(gmm, part, relevance) for gmm, part in zip(hmms[label].states, own, strict=True))
        adapted[label] = replace(hmms[label], states=tuple(states))
    return tuple(adapted)
