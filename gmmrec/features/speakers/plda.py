"""Probabilistic linear discriminant analysis: the odds that two amounts of speech are one person's.

A length-normalised vector is the person's own, plus an offset for the occasion (their mood, the room), plus noise that
shrinks as they speak longer. All three are Gaussian, with covariances that are diagonal after `transform`.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from gmmrec.features.speakers.cells import MODEL_FILE
from gmmrec.features.voice.spectra import FRAME_SECONDS

# Longer speech counts as this much. Otherwise, in an hour of one person, any two moods would become sure strangers.
_MOST_SECONDS = 30.0


class Plda(NamedTuple):
    transform: np.ndarray  # (1 + D, R) for sums as in `Cells`; the first row takes the mean away
    between: np.ndarray  # (R,) variances between people
    occasion: np.ndarray  # (R,)
    noise: np.ndarray  # (R,) for one second of speech

    def vectors(self, sums: np.ndarray) -> np.ndarray:
        """(..., R) of unit length."""
        projected = sums @ self.transform
        return projected / np.sqrt(np.square(projected).sum(axis=-1, keepdims=True))

    def log_ratios(self, sums: np.ndarray, others: np.ndarray) -> np.ndarray:
        """The log-likelihood ratio of one person to two, for rows of sums that broadcast."""
        first, second = self.vectors(sums), self.vectors(others)
        first_within, second_within = (
            self.occasion + self.noise / np.minimum(each[..., :1] * FRAME_SECONDS, _MOST_SECONDS)
            for each in (sums, others)
        )
        share = self.between / (self.between + first_within)
        given_first, alone = share * first_within + second_within, self.between + second_within
        terms = np.square(second) / alone - np.square(second - share * first) / given_first
        return (terms + np.log(alone / given_first)).sum(axis=-1) / 2


@cache
def load_plda() -> Plda:
    with np.load(MODEL_FILE) as stored:
        return Plda(*(stored[name] for name in Plda._fields))
