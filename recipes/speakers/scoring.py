"""Fitting the PLDA model to speakers that the network has not met."""

import numpy as np
from scipy import linalg

from gmmrec.features.speakers.cells import CELL
from gmmrec.features.speakers.plda import Plda
from gmmrec.features.voice.spectra import FRAME_SECONDS

_SHORT, _LONG = 8, 24  # Cells in the excerpts whose differences give the noise and the occasion.
RANK, SHRINKAGE = 48, 0.5


def _excerpts(sums: np.ndarray, size: int) -> np.ndarray:
    return sums[: len(sums) // size * size].reshape(-1, size, sums.shape[1]).sum(axis=1)


def _within(groups: list[np.ndarray]) -> np.ndarray:
    """The covariance of vectors about the mean of their group, with every group counting alike."""
    return np.mean([np.cov(group.T) for group in groups if len(group) > 1], axis=0)


def fit_plda(recordings: list[np.ndarray]) -> Plda:
    """From the sums of the cells of recordings of one person each."""
    wholes = np.array([sums.sum(axis=0) for sums in recordings])
    means = wholes[:, 1:] / wholes[:, :1]
    short, long = ([_excerpts(sums, size) for sums in recordings] for size in (_SHORT, _LONG))
    within = _within([each[:, 1:] / each[:, :1] for each in short])
    within += SHRINKAGE * np.trace(within) / len(within) * np.eye(len(within))
    directions = linalg.eigh(np.cov(means.T), within)[1][:, : -RANK - 1 : -1]
    plda = Plda(np.vstack([-means.mean(axis=0) @ directions, directions]), *np.zeros((3, RANK)))
    short_variance, long_variance = (np.diag(_within(list(map(plda.vectors, each)))) for each in (short, long))
    seconds = np.array([_SHORT, _LONG]) * CELL * FRAME_SECONDS
    noise = np.maximum(short_variance - long_variance, 0.2 * short_variance) / (1 / seconds[0] - 1 / seconds[1])
    occasion = np.maximum(long_variance - noise / seconds[1], 0.1 * long_variance)
    between = np.maximum(plda.vectors(wholes).var(axis=0) - long_variance, 0.05 * long_variance)
    return Plda(plda.transform, between, occasion, noise)
