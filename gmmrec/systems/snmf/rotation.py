"""Iterative projection and rotation (Barchiesi and Plumbley): atoms that are less alike, and still fit the frames."""

import math

import numpy as np

from gmmrec.systems.snmf.dictionary import code_moments, unit_rows

_MAX_PROJECTIONS = 100
_OVERSHOOT = 0.95  # Projections only approach their limit from above, so they aim a little below the one wanted.
_ROTATIONS = 3
_PATIENCE = 20  # Projections until the clipping has become a reflection.
_TIGHTENING = 0.99  # Of the limit, at each projection after those.


def mutual_coherence(atoms: np.ndarray) -> float:
    """The largest absolute cosine between two of the unit atoms (P, D)."""
    return float(np.abs(np.triu(atoms @ atoms.T, 1)).max())


def shared_coherence(atoms: np.ndarray) -> float:
    """The mean absolute cosine between an atom of (C, P, D) and the nearest atom of another class."""
    others = (np.concatenate(np.delete(atoms, label, axis=0)) for label in range(len(atoms)))
    return float(np.mean([np.abs(own @ rest.T).max(axis=1) for own, rest in zip(atoms, others, strict=True)]))


def welch_bound(atoms: int, dimension: int) -> float:
    """No set of so many unit vectors has a lower coherence."""
    return math.sqrt((atoms - dimension) / (dimension * (atoms - 1))) if atoms > dimension else 0.0


def project(atoms: np.ndarray, coherence: float, rank: int) -> np.ndarray:
    """Unit atoms in `rank` dimensions whose cosines are like those of `atoms`, but within `coherence` if possible.

    Their orientation is arbitrary. The Gram matrix is in turn clipped, and cut to its largest eigenvalues. Plain
    clipping stalls, with pairs of atoms that merge, so each one moves the cosines further inside the limit.
    """
    best = result = atoms.astype(float)
    lowest = math.inf
    for turn in range(_MAX_PROJECTIONS):
        limit = max(_OVERSHOOT * coherence * _TIGHTENING ** max(turn - _PATIENCE, 0), welch_bound(len(atoms), rank))
        gram = result @ result.T
        gram += (1 + min(turn / _PATIENCE, 1)) * (np.clip(gram, -limit, limit) - gram)
        np.fill_diagonal(gram, 1)
        values, vectors = np.linalg.eigh(gram)
        result = unit_rows(vectors[:, -rank:] * np.sqrt(np.maximum(values[-rank:], 0)))
        if (reached := mutual_coherence(result)) < lowest:
            best, lowest = result, reached
        if lowest <= coherence:
            break
    return best


def project_and_rotate(
    atoms: np.ndarray, frames: np.ndarray, cardinality: int, coherence: float, rank: int | None = None
) -> np.ndarray:
    """Signed unit atoms of the same shape (P, D). A rotation changes no cosine, so all projections come first."""
    projected = project(atoms, coherence, min(*atoms.shape, rank or len(atoms)))
    for _ in range(_ROTATIONS):  # Orthogonal Procrustes: the rotation with the least error for the current weights.
        left, _, right = np.linalg.svd(projected.T @ code_moments(frames, atoms, cardinality)[1], full_matrices=False)
        atoms = (projected @ left @ right).astype(np.float32)
    return atoms
