"""Learning one class's non-negative atoms under a cardinality limit."""

import numpy as np

from gmmrec.systems.snmf.coder import SparseCoder

_TWINS = 0.99  # The cosine above which two atoms do the work of one.


def unit_rows(rows: np.ndarray) -> np.ndarray:
    """A row of zeros stays one."""
    return rows / np.maximum(np.sqrt(np.einsum("td,td->t", rows, rows)), 1e-12)[:, None]


def code_moments(frames: np.ndarray, atoms: np.ndarray, cardinality: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """With H (T, P) the frames' weights: H'H (P, P), H' frames (P, D), and the frames' errors (T,)."""
    from scipy.sparse import csr_array

    codes = SparseCoder(atoms, cardinality)(frames)
    starts = np.arange(0, codes.chosen.size + 1, cardinality)
    weights = csr_array((codes.weights.ravel(), codes.chosen.ravel(), starts), (len(frames), len(atoms)))
    return (weights.T @ weights).toarray(), weights.T @ frames, codes.errors


def learn_dictionary(
    frames: np.ndarray, size: int, cardinality: int, iterations: int, random: np.random.Generator
) -> np.ndarray:
    """(size, D) non-negative unit atoms for non-negative frames (T, D), with T >= size.

    Each iteration codes the frames, then gives one atom after another its best non-negative value for those codes.
    """
    atoms = unit_rows(frames[random.choice(len(frames), size, replace=False)])
    for _ in range(iterations):
        products, targets, errors = code_moments(frames, atoms, cardinality)
        usage = products.diagonal()
        for atom in np.flatnonzero(usage > 0):
            atoms[atom] = np.maximum(atoms[atom] + (targets[atom] - products[atom] @ atoms) / usage[atom], 0)
        atoms = unit_rows(atoms)
        wasted = (usage == 0) | ~atoms.any(axis=1) | (np.triu(atoms @ atoms.T, 1) > _TWINS).any(axis=0)
        if wasted.any():  # They start again where the fit is worst.
            atoms[wasted] = unit_rows(frames[np.argsort(-errors, kind="stable")[: wasted.sum()]])
    return atoms
