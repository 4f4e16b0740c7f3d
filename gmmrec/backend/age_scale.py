"""Distributions over age, as probabilities of each completed year, and the scale on which age is regressed."""

import numpy as np

from gmmrec.corpus.labels import OLDEST, Age

YEARS = np.arange(OLDEST + 1.0)
QUANTILES = (0.05, 0.5, 0.95)

_AGE_SHIFT = 5.0  # ln(age + this) is regressed: a year means more in a child, though not in proportion.
_HALVING_YEARS = 3  # How fast speakers get rarer past the usual end of an open-ended range.
_LEAST_VARIANCE = 0.2  # Of the warped age, in one imagined speaker: a few of like age do not rule out all others.


def to_warped(years: np.ndarray) -> np.ndarray:
    return np.log(years + _AGE_SHIFT)


def to_years(warped: np.ndarray) -> np.ndarray:
    return np.exp(warped) - _AGE_SHIFT


def quantiles(distribution: np.ndarray, fraction: float = 0.0) -> np.ndarray:
    """(N, 3) the low end of the 90 % interval, the median and the high end.

    Completed year Y spans half a year each way from Y + `fraction`.
    """
    cumulative = distribution.cumsum(axis=1)
    years = np.column_stack([(cumulative >= level).argmax(axis=1) for level in QUANTILES])
    overshoot = (np.take_along_axis(cumulative, years, 1) - QUANTILES) / np.take_along_axis(distribution, years, 1)
    return np.maximum(years + fraction + 0.5 - overshoot, 0)


def mean_fraction(age_ranges: np.ndarray) -> float:
    """How far labels (N, 2) lie past the last birthday: 0 for completed years, and about a half for ages like 4.7."""
    return round(float(np.mean(np.nan_to_num(age_ranges[:, 0]) % 1)), 2)


def possible_years(age_ranges: np.ndarray) -> np.ndarray:
    """(N, years) bool: the completed years that each label allows."""
    low, high = np.floor(age_ranges).T[..., None]
    return (low <= YEARS) & (high >= YEARS)


def normalised(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum(axis=-1, keepdims=True)


def spread_over_years(age_ranges: np.ndarray) -> np.ndarray:
    """(N, years) each range shared among its years: evenly, as far as people usually live."""
    usual_ends = np.array([Age(low, min(high, OLDEST)).usual_high for low, high in age_ranges.tolist()])
    taper = 0.5 ** (np.maximum(YEARS - usual_ends[:, None], 0) / _HALVING_YEARS)
    return normalised(possible_years(age_ranges) * taper)


def age_histogram(age_ranges: np.ndarray, weights: np.ndarray, shape: np.ndarray | None = None) -> np.ndarray:
    """(years,) a smooth distribution of these ages (N, 2), whose weights count speakers.

    A range is spread as `shape` is, or by default as the other ages are. The fewer the speakers, the more is smoothed.
    """
    labels, label = np.unique(np.floor(age_ranges), axis=0, return_inverse=True)
    possible, totals = possible_years(labels), np.bincount(label.ravel(), weights)
    places, speakers = to_warped(YEARS), weights.sum()
    spread = np.sqrt(np.cov(to_warped(age_ranges.mean(axis=1)), aweights=weights, ddof=0) + _LEAST_VARIANCE / speakers)
    distances = (places - places[:, None]) / (spread * speakers**-0.2)  # Scott's rule.
    kernel = normalised(np.exp(-np.square(distances) / 2) * np.gradient(places) + 1e-300)
    if shape is not None:  # A range's ends are hard limits, so only the exact ages are smoothed.
        spreads = normalised(possible * (shape + 1e-300))
        return normalised(totals @ np.where(labels[:, :1] == labels[:, 1:], spreads @ kernel, spreads))
    histogram, plausible = np.exp(-YEARS / 30), spread_over_years(labels)
    for _ in range(3):  # Expectation and maximisation, with smoothing.
        histogram = normalised(totals @ normalised(plausible * (histogram + 1e-300)) @ kernel)
    return histogram
