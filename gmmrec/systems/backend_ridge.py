"""Ridge regression in its dual form, with the exact answer that each speaker would get had they been left out."""

from dataclasses import dataclass

import numpy as np

_OFFSET = 4.0  # Added to the kernel, it gives the fit an intercept that is all but free.


@dataclass(frozen=True)
class Design:
    """N vectors, of which the first M are learnt from. The others are only scored."""

    vectors: np.ndarray  # (N, D) float32
    speakers: np.ndarray  # (N,)
    kernel: np.ndarray  # (N, M) float32

    @classmethod
    def of(cls, vectors: np.ndarray, speakers: np.ndarray, learnt: int) -> "Design":
        kernel = np.empty((len(vectors), learnt), np.float32)
        np.matmul(vectors[:learnt], vectors[:learnt].T, out=kernel[:learnt])
        np.matmul(vectors[learnt:], vectors[:learnt].T, out=kernel[learnt:])
        kernel += _OFFSET
        return cls(vectors, speakers, kernel)


@dataclass(frozen=True)
class Linear:
    weights: np.ndarray  # (D, K) float32
    offsets: np.ndarray  # (K,)

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        return vectors @ self.weights + self.offsets


def fit_ridge(
    design: Design, wanted: np.ndarray, importance: np.ndarray, kinship: np.ndarray | None = None
) -> tuple[Linear, np.ndarray]:
    """Minimise sum(importance * error^2) + |weights|^2. Also return (N, K) outputs, each without its own speaker.

    `wanted` is (M, K), and `importance` (M,), with 0 for a row to ignore. With `kinship` (M, K), `wanted` is (M, 1)
    and there are K related experts: a row belongs to the one where its kinship is greatest, and teaches the others
    in proportion.
    """
    from scipy.linalg import lapack

    used = np.flatnonzero(importance > 0)
    system = design.kernel[np.ix_(used, used)].astype(np.float64)
    lent = np.ones((len(used), 1)) if kinship is None else kinship[used]
    if kinship is not None:
        for row, expert in zip(system, lent.argmax(axis=1), strict=True):
            row *= lent[:, expert]
    system[np.diag_indices_from(system)] += 1 / importance[used]
    # LAPACK works in place on the transpose, and fills in one triangle only.
    inverse = lapack.dpotri(lapack.dpotrf(system.T, overwrite_a=True)[0], overwrite_c=True)[0].T
    for row in range(len(inverse)):
        inverse[row, row + 1 :] = inverse[row + 1 :, row]
    duals = inverse @ wanted[used]

    spread = np.zeros((len(importance), max(wanted.shape[1], lent.shape[1])), np.float32)
    held_out = np.empty((len(design.speakers), spread.shape[1]))
    for speaker in np.unique(design.speakers):
        own, rows = np.flatnonzero(design.speakers[used] == speaker), design.speakers == speaker
        spread[used] = (duals - inverse[own].T @ np.linalg.solve(inverse[np.ix_(own, own)], duals[own])) * lent
        held_out[rows] = design.kernel[rows] @ spread
    spread[used] = duals * lent
    return Linear(design.vectors[: len(spread)].T @ spread, _OFFSET * spread.sum(axis=0, dtype=np.float64)), held_out
