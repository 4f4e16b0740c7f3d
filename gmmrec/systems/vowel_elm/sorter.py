"""Telling which vowel a frame holds, where no list says."""

import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np

from gmmrec.audio.noise import seeded
from gmmrec.features.store.frames import sum_by_row

_SHAPE = 6  # The first cepstra follow the formants. Later ones follow the pitch, and so the speaker.
_SHRINKAGE = 0.05


def discover_vowels(frames: np.ndarray, speakers: np.ndarray, count: int) -> np.ndarray:
    """(N,) a class for each frame, by k-means on how it differs from its speaker's usual frame.

    The first cepstrum rises with the class number, so that numbers mean roughly the same in different models.
    """
    from scipy.cluster.vq import kmeans2

    shapes = frames[:, :_SHAPE] - frames[:, :_SHAPE].mean(axis=0, dtype=float)
    # One frame more in the divisor: a speaker with a single vowel would otherwise have no difference left.
    usual = sum_by_row(speakers.max() + 1, [(speakers, shapes)]) / (np.bincount(speakers)[:, None] + 1)
    shapes -= usual[speakers]
    starts = shapes[seeded("vowels").permutation(len(shapes))[:count]]
    with warnings.catch_warnings(action="ignore"):  # Of an empty class, which gets no number.
        centres, nearest = kmeans2(shapes, starts, iter=50, minit="matrix")
    return np.unique(centres[nearest, 0], return_inverse=True)[1]


@dataclass(frozen=True)
class VowelSorter:
    """Linear discriminants, which learn to overlook how speakers differ within a vowel."""

    weights: np.ndarray  # (D, V)
    offsets: np.ndarray  # (V,)

    @classmethod
    def fit(cls, frames: np.ndarray, vowels: np.ndarray) -> Self:
        """Every vowel from 0 to the highest has a frame."""
        means = np.array([frames[vowels == vowel].mean(axis=0, dtype=float) for vowel in range(vowels.max() + 1)])
        residuals = frames - means[vowels]
        scatter = residuals.T @ residuals / len(frames)
        weights = np.linalg.solve(scatter + np.diag(_SHRINKAGE * frames.var(axis=0, dtype=float) + 1e-6), means.T)
        return cls(weights, -0.5 * np.einsum("vd,dv->v", means, weights))

    def __call__(self, frames: np.ndarray) -> np.ndarray:
        return (frames @ self.weights + self.offsets).argmax(axis=1)
