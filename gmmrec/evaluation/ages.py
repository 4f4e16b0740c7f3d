"""How an estimate in years is judged against an exact age, and against a range."""

from collections.abc import Mapping

import numpy as np

from gmmrec.corpus.labels import OLDEST
from gmmrec.corpus.targets import Targets

AGE_ERRORS = ("age_mae", "range_middle_mae", "range_distance")  # The most telling first.


def deciding_errors(counts: Mapping[str, int]) -> tuple[str, ...]:
    """Those that systems may be ranked by, from an evaluation's counts. A few exact ages must not decide for all."""
    return AGE_ERRORS[1:] if 2 * counts["age_is_a_range"] > counts["utterances"] else AGE_ERRORS


def ranged(targets: Targets) -> np.ndarray:
    return targets.age_ranges[:, 0] < targets.age_ranges[:, 1]


def bounded(targets: Targets) -> np.ndarray:
    """The ranges that have both ends. One such as "60 or more" has no middle, and no years to spread over."""
    low, high = targets.age_ranges.T
    return ranged(targets) & (low > 0) & (high < OLDEST)


def range_distance(targets: Targets, years: np.ndarray) -> np.ndarray:
    """(N,) years from the estimate to the nearer end of the label, and 0 inside it."""
    return abs(years - np.clip(years, *targets.age_ranges.T))


def age_errors(targets: Targets, years: np.ndarray) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """For each figure of error that the labels allow, the (N,) errors and the rows that count in it."""
    errors = {
        "age_mae": (abs(years - targets.ages), targets.exact),
        "range_distance": (range_distance(targets, years), ranged(targets)),
        "range_middle_mae": (abs(years - targets.ages), bounded(targets)),
    }
    return {name: (values, among) for name, (values, among) in errors.items() if among.any()}


def coverage(targets: Targets, ages: np.ndarray) -> np.ndarray:
    """(N,) whether an exact age lies in its interval; for a range, the share of its whole years that do."""
    (first, last), (low, _, high) = targets.age_ranges.T, ages.T
    inside = np.floor(np.minimum(last, high)) - np.ceil(np.maximum(first, low)) + 1
    shares = np.maximum(inside, 0) / np.maximum(np.floor(last) - np.ceil(first) + 1, 1)
    return np.where(targets.exact, (low <= first) & (first <= high), shares)
