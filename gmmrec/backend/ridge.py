"""Ridge regression in its dual form, with the exact answer that each speaker would get had they been left out."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from gmmrec.backend.vectors import by_piece
from gmmrec.runtime.progress import progress

_OFFSET = 4.0  # Added to the kernel, it gives the fit an intercept that is all but free.
_MARGIN_ROUNDS = 3
_ALWAYS_KEPT = 0.1  # Of each class: its rows with the smallest margins.


@dataclass(frozen=True)
class Design:
    """N vectors, of which the first M are learnt from. The others are only scored."""

    training: Sequence[np.ndarray]  # (M, D) float32, some rows at a time
    speakers: np.ndarray  # (N,)
    seconds: np.ndarray  # (N,)
    kernel: np.ndarray  # (N, M) float32

    @classmethod
    def of(
        cls, training: Sequence[np.ndarray], others: Sequence[np.ndarray], speakers: np.ndarray, seconds: np.ndarray
    ) -> "Design":
        pieces = [*training, *others]
        places = [slice(*ends) for ends in pairwise(np.cumsum([0, *map(len, pieces)]))]
        kernel = np.empty((len(speakers), sum(map(len, training))), np.float32)
        pairs = [(row, column) for row in range(len(pieces)) for column in range(min(row + 1, len(training)))]
        for row, column in progress(pairs, "comparing voices"):
            kernel[places[row], places[column]] = products = pieces[row] @ pieces[column].T + _OFFSET
            if row < len(training):
                kernel[places[column], places[row]] = products.T
        return cls(training, speakers, seconds, kernel)

    @property
    def training_rows(self) -> int:
        return self.kernel.shape[1]


@dataclass(frozen=True)
class LinearModel:
    weights: np.ndarray  # (K, D) float32
    offsets: np.ndarray  # (K,)

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        # Row by row, so that an answer does not depend on what else is in the batch.
        return np.vecdot(vectors[:, None], self.weights) + self.offsets


def fit_ridge(
    design: Design, wanted: np.ndarray, importance: np.ndarray, task_covariance: np.ndarray | None = None
) -> tuple[LinearModel, np.ndarray]:
    """Minimise sum(importance * error^2) + |weights|^2. Also return (N, K) outputs, each without its own speaker.

    `wanted` is (M, K), and `importance` (M,), with 0 for a row to ignore. With `task_covariance` (M, K), `wanted`
    is (M, 1) and there are K related experts: a row belongs to the one where its covariance is greatest, and trains
    the others in proportion.
    """
    from scipy.linalg import lapack

    used = np.flatnonzero(importance > 0)
    shared = np.ones((len(used), 1)) if task_covariance is None else task_covariance[used]
    # LAPACK works in place, and fills in one triangle only.
    inverse = lapack.dpotri(_factor(design, used, importance, shared), overwrite_c=True)[0].T
    for row in range(len(inverse)):
        inverse[row, row + 1 :] = inverse[row + 1 :, row]
    duals = inverse @ wanted[used]

    spread = np.zeros((len(importance), max(wanted.shape[1], shared.shape[1])), np.float32)
    held_out, training_speakers = np.empty((len(design.speakers), spread.shape[1])), design.speakers[used]
    for speaker in np.unique(design.speakers):
        own, rows = np.flatnonzero(training_speakers == speaker), design.speakers == speaker
        spread[used] = (duals - inverse[own].T @ np.linalg.solve(inverse[np.ix_(own, own)], duals[own])) * shared
        held_out[rows] = design.kernel[rows] @ spread
    spread[used] = duals * shared
    parts = zip(by_piece(design.training, spread), design.training, strict=True)
    weights = np.sum([part.T @ piece for part, piece in parts], axis=0)
    return LinearModel(weights, _OFFSET * spread.sum(axis=0, dtype=np.float64)), held_out


def active_set(design: Design, wanted: np.ndarray, importance: np.ndarray) -> np.ndarray:
    """(M,) the rows that a fit to one-hot `wanted` does not already put beyond a margin of 1.

    Ridge regression on these alone is a support vector machine with squared hinge loss, reached by Newton's steps.
    It spends nothing on pulling clear cases back to their targets.
    """
    from scipy.linalg import lapack

    active = known = importance > 0
    for _ in range(_MARGIN_ROUNDS):
        used, duals = np.flatnonzero(active), np.zeros(wanted.shape, np.float32)
        duals[used] = lapack.dpotrs(_factor(design, used, importance, np.ones((len(used), 1))), wanted[used])[0]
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
    return lapack.dpotrf(system.T, overwrite_a=True, clean=False)[0]
