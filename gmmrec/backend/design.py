"""The vectors that a back end is fitted to, and the trials on which it is calibrated."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from gmmrec.backend.vectors import novelty
from gmmrec.backend.weights import speaker_weights
from gmmrec.runtime.progress import progress

OFFSET = 4.0  # Added to the kernel, it gives the fit an intercept that is all but free.
ENOUGH_SPEAKERS = 15  # To learn a group of voices from, or to be worth leaving out as a corpus.

_ENOUGH_STRANGERS = 50
_LEAST_REMAINDER = 0.3  # Of the speakers. A model from fewer says little about the model from all.
_NEW_CORPUS_SHARE = 0.5  # Of a speaker's weight in calibration, for the trials without their corpus.


@dataclass(frozen=True)
class Design:
    """N vectors, of which the first M are the training rows. The others are only scored.

    A trial is one vector, scored as if some training rows had been left out. The first N trials leave out the vector's
    speaker. Where there are several corpora, further trials leave out its whole corpus, and with it its microphones.
    """

    training: Sequence[np.ndarray]  # (M, D) float32, some rows at a time
    kernel: np.ndarray  # (N, M) float32
    speakers: np.ndarray  # (N,)
    corpora: np.ndarray  # (N,)
    seconds: np.ndarray  # (N,)
    novelty: np.ndarray  # (N,)
    familiar: np.ndarray | None = None  # (N,) whether the features themselves were trained on the speaker

    @classmethod
    def of(
        cls,
        training: Sequence[np.ndarray],
        others: Sequence[np.ndarray],
        speakers: np.ndarray,
        corpora: np.ndarray,
        seconds: np.ndarray,
    ) -> Design:
        pieces = [*training, *others]
        places = [slice(*ends) for ends in pairwise(np.cumsum([0, *map(len, pieces)]))]
        kernel = np.empty((len(speakers), sum(map(len, training))), np.float32)
        pairs = [(row, column) for row in range(len(pieces)) for column in range(min(row + 1, len(training)))]
        for row, column in progress(pairs, "comparing voices"):
            kernel[places[row], places[column]] = products = pieces[row] @ pieces[column].T + OFFSET
            if row < len(training):
                kernel[places[column], places[row]] = products.T
        # Someone who is in several corpora counts in one of them, or leaving a corpus out would leave them in.
        _, first, speaker = np.unique(speakers, return_index=True, return_inverse=True)
        corpora = corpora[first][speaker]
        return cls(training, kernel, speakers, corpora, seconds, np.concatenate([novelty(piece) for piece in pieces]))

    @property
    def training_rows(self) -> int:
        return self.kernel.shape[1]

    def count_speakers(self, among: np.ndarray) -> int:
        """Those with a training row in the mask (N,)."""
        return len(np.unique(self.speakers[: self.training_rows][among[: self.training_rows]]))

    @cached_property
    def left_out_corpora(self) -> list[np.ndarray]:
        """The rows of each corpus that is left out in turn."""
        everyone = self.count_speakers(self.corpora >= 0)
        masks = [self.corpora == corpus for corpus in np.unique(self.corpora)]
        largest = (1 - _LEAST_REMAINDER) * everyone
        return [np.flatnonzero(own) for own in masks if ENOUGH_SPEAKERS <= self.count_speakers(own) <= largest]

    @cached_property
    def trials(self) -> np.ndarray:
        """(H,) the row that each trial scores."""
        return np.concatenate([np.arange(len(self.speakers)), *self.left_out_corpora])

    def trial_weights(self, groups: np.ndarray) -> np.ndarray:
        """(H,) weights under which each speaker counts once, given each row's class or expert (N,); 0 for group -1.

        A trial without its corpus counts only if the other corpora teach its group.
        """
        kept, lent = speaker_weights(self.speakers) * (groups >= 0), []
        for rows in self.left_out_corpora:
            others = self.corpora != self.corpora[rows[0]]
            taught = [
                g for g in np.unique(groups[rows]) if self.count_speakers(others & (groups == g)) >= ENOUGH_SPEAKERS
            ]
            lent.append(kept[rows] * np.isin(groups[rows], taught) * _NEW_CORPUS_SHARE)
            kept[rows] -= lent[-1]
        return np.concatenate([kept, *lent])

    def strangers(self, groups: np.ndarray) -> np.ndarray:
        """(H,) the trials to calibrate each group (N,) on. A familiar speaker scores too well, even when left out.

        So a group with enough other speakers is calibrated on those alone.
        """
        if self.familiar is None:
            return np.ones(len(self.trials), bool)
        others = [len(np.unique(self.speakers[~self.familiar & (groups == g)])) for g in range(groups.max() + 1)]
        return (~self.familiar | (np.array(others) < _ENOUGH_STRANGERS)[groups])[self.trials]
