"""HVite's score. With one emitting state there is one path, so Viterbi needs no search."""

from collections.abc import Sequence

import numpy as np

from gmmrec.gmm.model import Hmm
from gmmrec.gmm.statistics import Scorer
from gmmrec.runtime.batch import Batch


class ViterbiScorer:
    def __init__(self, hmms: Sequence[Hmm]) -> None:
        self.scorer = Scorer([hmm.gmm for hmm in hmms])
        self._exits = np.array([hmm.exit for hmm in hmms])

    def __call__(self, batch: Batch) -> np.ndarray:
        """(R, C) log-probabilities."""
        return self.scorer.log_likelihoods(batch) + self.transitions(batch.lengths)

    def transitions(self, lengths: np.ndarray) -> np.ndarray:
        """(R, C) the terms for looping length - 1 times and then leaving."""
        return (lengths[:, None] - 1) * np.log1p(-self._exits) + np.log(self._exits)
