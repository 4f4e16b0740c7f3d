"""How some speech differs from a background model: its statistics about the model's means, and MAP adaptation."""

import numpy as np

from gmmrec.gmm.model import Gmm
from gmmrec.gmm.statistics import Scorer
from gmmrec.runtime.batch import Batch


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
