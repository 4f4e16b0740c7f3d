"""Ridge regression in its dual form, with the exact answer that each speaker or corpus would get if left out."""

from dataclasses import dataclass

import numpy as np

from gmmrec.backend.design import OFFSET, Design
from gmmrec.backend.vectors import by_piece
from gmmrec.errors import DataError

ROWS_AT_ONCE = 256
_MARGIN_ROUNDS = 3
_ALWAYS_KEPT = 0.1  # Of each class: its rows with the smallest margins.


@dataclass(frozen=True)
class LinearModel:
    weights: np.ndarray  # (K, D) float32
    offsets: np.ndarray  # (K,)

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        # Row by row, so that an answer does not depend on what else is in the batch.
        return np.vecdot(vectors[:, None], self.weights) + self.offsets


class Ridge:
    """Minimises sum(importance * error^2) + |weights|^2. `importance` is (M,), with 0 for a row to ignore.

    What is `wanted` is (M, K). With `task_covariance` (M, K) it is (M, 1), and there are K related experts: a row
    belongs to the one where its covariance is greatest, and trains the others in proportion.
    """

    def __init__(self, design: Design, importance: np.ndarray, task_covariance: np.ndarray | None = None) -> None:
        from scipy.linalg import lapack

        self._design, self._used = design, np.flatnonzero(importance > 0)
        self._shared = np.ones((len(self._used), 1)) if task_covariance is None else task_covariance[self._used]
        # LAPACK works in place, and fills in one triangle only.
        factor = _factor(design, self._used, importance, self._shared)
        self._inverse = inverse = _checked(*lapack.dpotri(factor, overwrite_c=True)).T
        for row in range(len(inverse)):
            inverse[row, row + 1 :] = inverse[row + 1 :, row]

    def fit(self, wanted: np.ndarray) -> LinearModel:
        pieces, spread = self._design.training, self._spread(self._inverse @ wanted[self._used])
        weights = np.sum([part.T @ piece for part, piece in zip(by_piece(pieces, spread), pieces, strict=True)], axis=0)
        return LinearModel(weights, OFFSET * spread.sum(axis=0, dtype=np.float64))

    def without_speakers(self, wanted: np.ndarray) -> np.ndarray:
        """(N, K) each row's outputs from a fit without its speaker."""
        duals, speakers = self._inverse @ wanted[self._used], self._design.speakers
        order = np.argsort(speakers, kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(speakers[order])) + 1)
        return np.concatenate([self._without(rows, duals) for rows in groups])[np.argsort(order)]

    def trials(self, wanted: np.ndarray) -> np.ndarray:
        """(H, K) the outputs for the design's trials."""
        duals = self._inverse @ wanted[self._used]
        by_corpus = (self._without(rows, duals) for rows in self._design.left_out_corpora)
        return np.concatenate([self.without_speakers(wanted), *by_corpus])

    def _without(self, rows: np.ndarray, duals: np.ndarray) -> np.ndarray:
        """`rows` may be most of all, so they are taken in runs, and their part of the inverse is solved in place."""
        from scipy.linalg import lapack

        own, remaining = np.flatnonzero(np.isin(self._used, rows, kind="table")), duals.copy()
        if len(own):
            errors = _checked(*lapack.dposv(self._inverse[np.ix_(own, own)].T, duals[own], overwrite_a=True)[1:])
            for run in _runs(len(own)):
                remaining -= self._inverse[own[run]].T @ errors[run]
        spread = self._spread(remaining)
        return np.concatenate([self._design.kernel[rows[run]] @ spread for run in _runs(len(rows))], dtype=np.float64)

    def _spread(self, duals: np.ndarray) -> np.ndarray:
        """(M, K) the weight of each training row in each output."""
        values = duals * self._shared
        spread = np.zeros((self._design.training_rows, values.shape[1]), np.float32)
        spread[self._used] = values
        return spread


def active_set(design: Design, wanted: np.ndarray, importance: np.ndarray) -> np.ndarray:
    """(M,) the rows that a fit to one-hot `wanted` does not already put beyond a margin of 1.

    Ridge regression on these alone is a support vector machine with squared hinge loss, reached by Newton's steps.
    It spends nothing on pulling clear cases back to their targets.
    """
    from scipy.linalg import lapack

    active = known = importance > 0
    for _ in range(_MARGIN_ROUNDS):
        used, duals = np.flatnonzero(active), np.zeros(wanted.shape, np.float32)
        duals[used] = _checked(*lapack.dpotrs(_factor(design, used, importance, np.ones((len(used), 1))), wanted[used]))
        outputs = design.kernel[: design.training_rows] @ duals
        margins = (outputs * wanted).sum(axis=1) - np.where(wanted > 0, -np.inf, outputs).max(axis=1)
        limits = [np.quantile(margins[own > 0], _ALWAYS_KEPT) if own.any() else 1 for own in wanted.T]
        active = known & (margins <= np.maximum(limits, 1)[wanted.argmax(axis=1)])
        if active.sum() > 0.9 * known.sum():  # As with many classes that overlap: further steps would change little.
            break
    return active


def _factor(design: Design, used: np.ndarray, importance: np.ndarray, shared: np.ndarray) -> np.ndarray:
    """The Cholesky factor of the used rows' kernel, with the penalty."""
    from scipy.linalg import lapack

    system, by_expert = np.empty((len(used), len(used))), shared.T.copy()
    for row, source, expert in zip(system, used, shared.argmax(axis=1), strict=True):
        np.multiply(design.kernel[source, used], by_expert[expert], out=row)
    system[np.diag_indices_from(system)] += 1 / importance[used]
    return _checked(*lapack.dpotrf(system.T, overwrite_a=True, clean=False))


def _runs(count: int) -> list[slice]:
    return [slice(first, first + ROWS_AT_ONCE) for first in range(0, count, ROWS_AT_ONCE)]


def _checked(result: np.ndarray, failure: int) -> np.ndarray:
    if failure:
        raise DataError("the back end's equations cannot be solved, as when many recordings are alike: raise `ridge`")
    return result
