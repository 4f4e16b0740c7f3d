"""Atom correction: replacing the atoms that serve other classes by ones that serve their own."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from gmmrec.audio.noise import seeded
from gmmrec.runtime.parallel.shards import ordered_map
from gmmrec.systems.snmf.coder import SparseCoder
from gmmrec.systems.snmf.dictionary import learn_dictionary

REPLACED_SHARE = 0.1
MAX_ERROR_RISE = 0.01  # The paper's epsilon 1. Frames have unit energy.
_FRAMES = 28000  # Of all classes together, for one measurement.
_CANDIDATE_ITERATIONS = 2


def correct_atoms(
    atoms: np.ndarray, samples: Sequence[np.ndarray], cardinality: int, turn: int = 0, jobs: int = 1
) -> tuple[np.ndarray, int]:
    """One round over atoms (C, P, D), with each class's frames. Returns the new atoms, and how many were replaced.

    Each class learns candidates from one draw of its frames. Another draw is coded over all atoms and candidates. An
    atom's merit is the energy that it gets from its own class, less the mean that it gets from the others.
    """
    classes, size, dimension = atoms.shape

    def draw(label: int, purpose: str) -> np.ndarray:
        order = seeded(purpose, turn, label).permutation(len(samples[label]))
        return samples[label][order[: max(_FRAMES // classes, 2 * size)]]

    def with_candidates(label: int) -> np.ndarray:
        frames, random = draw(label, "candidates"), seeded("start", turn, label)
        candidates = learn_dictionary(frames, size // 2, cardinality, _CANDIDATE_ITERATIONS, random)
        return np.concatenate([atoms[label], candidates])

    if not int(REPLACED_SHARE * size):
        return atoms, 0
    pools = np.stack(list(ordered_map(with_candidates, range(classes), jobs)))
    probes = [draw(label, "probe") for label in range(classes)]
    merits = np.zeros(pools.shape[:2])
    for label, codes in enumerate(ordered_map(SparseCoder(pools.reshape(-1, dimension), cardinality), probes, jobs)):
        energies = codes.energies(merits.size).reshape(merits.shape) / len(probes[label])
        merits += energies * np.where(np.arange(classes) == label, 1, -1 / (classes - 1))[:, None]
    swap = partial(_swap, size, cardinality)
    results = list(ordered_map(lambda label: swap(pools[label], merits[label], probes[label]), range(classes), jobs))
    return np.stack([new for new, _ in results]), sum(count for _, count in results)


def _swap(size: int, cardinality: int, pool: np.ndarray, merits: np.ndarray, own: np.ndarray) -> tuple[np.ndarray, int]:
    """The worst atoms give way to better candidates, as far as the class's own frames still fit."""
    most = int(REPLACED_SHARE * size)
    worst = np.argsort(merits[:size], kind="stable")[:most]
    best = size + np.argsort(-merits[size:], kind="stable")[:most]
    count = int(np.count_nonzero(merits[best] > merits[worst]))
    allowed = SparseCoder(pool[:size], cardinality)(own).errors.mean() + MAX_ERROR_RISE
    while True:
        atoms = pool[:size].copy()
        atoms[worst[:count]] = pool[best[:count]]
        if not count or SparseCoder(atoms, cardinality)(own).errors.mean() < allowed:
            return atoms, count
        count //= 2
