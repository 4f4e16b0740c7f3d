"""Gaussian mixtures with diagonal covariances, and HMMs with one in each state."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

MAX_GAUSSIANS = 8192  # In one state.
MAX_STATES = 64  # Emitting ones.
FIRST_STATE = 2  # The first emitting state's number for users: HTK counts from 1, and begins with the entry.
DEFUNCT_WEIGHT = 1e-5  # As in HTK, a component no heavier than this gets weight 0, and is not scored or updated.


@dataclass(frozen=True)
class Gmm:
    weights: np.ndarray  # (M,)
    means: np.ndarray  # (M, D)
    variances: np.ndarray  # (M, D)

    def __post_init__(self) -> None:
        shapes = self.weights.shape, self.means.shape, self.variances.shape
        if self.means.ndim != 2 or not self.means.size or shapes != (shapes[1][:1], shapes[1], shapes[1]):
            raise ValueError(f"expected weights (M,), means (M, D) and variances (M, D), got shapes {shapes}")
        if not (self.weights.min() >= 0 and abs(self.weights.sum() - 1) <= 0.01):
            raise ValueError(f"mixture weights must be positive or 0 and sum to 1, got a sum of {self.weights.sum():g}")
        if not (np.isfinite(self.means).all() and 0 < self.variances.min() <= self.variances.max() < math.inf):
            raise ValueError("means must be finite, and variances finite and positive")

    @property
    def size(self) -> int:
        return len(self.weights)

    @property
    def dimension(self) -> int:
        return self.means.shape[1]

    @property
    def gconsts(self) -> np.ndarray:
        """(M,) HTK's constant: ln N(x) = -(gconst + squared distance) / 2."""
        return np.log(2 * np.pi * self.variances).sum(axis=1)


@dataclass(frozen=True)
class Hmm:
    """N emitting states between an entry and an exit state, as in HTK. A path leaves after the last frame."""

    states: tuple[Gmm, ...]
    transitions: np.ndarray  # (N + 2, N + 2) from row to column: the first row enters, and the last column leaves.

    def __post_init__(self) -> None:
        check_transitions(self.transitions)
        if len(self.transitions) != len(self.states) + 2 or len({gmm.dimension for gmm in self.states}) > 1:
            raise ValueError(f"expected {len(self.transitions) - 2} emitting states of one dimension")

    @classmethod
    def one_state(cls, gmm: Gmm, exit: float) -> Self:
        """`exit` is the probability of leaving the emitting state."""
        return cls((gmm,), _loop(exit))

    @staticmethod
    def upgrade(tree: dict[str, Any]) -> dict[str, Any]:
        """Format 1 stored the one state's `gmm` and its `exit`."""
        return {"states": [tree["gmm"]], "transitions": _loop(tree["exit"])} if "gmm" in tree else tree

    @property
    def gmm(self) -> Gmm:
        """The mixture of a one-state HMM."""
        if len(self.states) > 1:
            raise ValueError(f"an HMM of {len(self.states)} states has no single mixture")
        return self.states[0]

    @property
    def exits(self) -> np.ndarray:
        """(N,) each state's probability of leaving the model."""
        return self.transitions[1:-1, -1]

    @property
    def dimension(self) -> int:
        return self.states[0].dimension

    @property
    def size(self) -> int:
        """The Gaussians in its largest state."""
        return max(gmm.size for gmm in self.states)


def _loop(exit: float) -> np.ndarray:
    return np.array([[0, 1, 0], [0, 1 - exit, exit], [0, 0, 0]], np.float64)


def check_transitions(transitions: np.ndarray) -> None:
    """Raises ValueError unless these are an HMM's."""
    count = len(transitions) - 2
    if transitions.shape != (count + 2, count + 2) or not 1 <= count <= MAX_STATES:
        raise ValueError(f"expected a square matrix for 1 to {MAX_STATES} emitting states, got {transitions.shape}")
    if not (transitions.min() >= 0 and np.abs(transitions[:-1].sum(axis=1) - 1).max() <= 0.011):
        raise ValueError("each row of transitions but the last must hold probabilities that sum to 1")
    if transitions[:, 0].any() or transitions[-1].any():
        raise ValueError("no transition may lead to the entry state, or from the exit state")
    if transitions[0, -1]:
        raise ValueError("a transition leads from the entry straight to the exit: tee models are not supported")
    if count == 1 and not transitions[1, 1]:
        raise ValueError("a lone emitting state must loop")
    leaves = np.arange(count + 2) == count + 1
    for _ in range(count + 1):
        leaves |= (transitions > 0) @ leaves
    if not leaves.all():
        raise ValueError(f"no path leads from state {np.flatnonzero(~leaves)[-1] + 1} to the exit")
