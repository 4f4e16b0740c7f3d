"""Distributions over age, as probabilities of each completed year, and the scale on which age is regressed."""

import numpy as np

from gmmrec.corpus.labels import OLDEST

YEARS = np.arange(OLDEST + 1.0)
QUANTILES = (0.05, 0.5, 0.95)

_AGE_SHIFT = 5.0  # ln(age + this) is regressed: a year means more in a child, though not in proportion.


def to_warped(years: np.ndarray) -> np.ndarray:
    return np.log(years + _AGE_SHIFT)


def to_years(warped: np.ndarray) -> np.ndarray:
    return np.exp(warped) - _AGE_SHIFT


def quantiles(distribution: np.ndarray) -> np.ndarray:
    """(N, 3) the low end of the 90 % interval, the median and the high end. A year spans half a year each way."""
    cumulative = distribution.cumsum(axis=1)
    years = np.column_stack([(cumulative >= level).argmax(axis=1) for level in QUANTILES])
    overshoot = (np.take_along_axis(cumulative, years, 1) - QUANTILES) / np.take_along_axis(distribution, years, 1)
    return np.maximum(years + 0.5 - overshoot, 0)


def possible_years(age_ranges: np.ndarray) -> np.ndarray:
    """(N, years) bool: the completed years that each label allows."""
    low, high = np.floor(age_ranges).T[..., None]
    return (low <= YEARS) & (high >= YEARS)


def normalised(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum(axis=-1, keepdims=True)
