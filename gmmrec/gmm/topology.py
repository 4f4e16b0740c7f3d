"""Transition matrices, laid out as in `Hmm`: the ones that training starts from, and what follows from one."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from gmmrec.errors import UsageError
from gmmrec.gmm.model import MAX_STATES, check_transitions
from gmmrec.runtime.storage.records import require_range

_LOOP = 0.7  # The same in every state, so that the first pass shares an utterance out evenly.
# Training never takes an allowed transition below this, so all classes go on accepting the same lengths.
_LEAST_TRANSITION = 1e-30


@dataclass(frozen=True)
class Topology:
    states: int = 1  # Emitting ones.
    topology: Literal["chain", "ergodic"] = "chain"  # Each state leads to the next, or to all.
    transitions: tuple[tuple[float, ...], ...] | None = None  # A prototype's matrix, in place of those two.

    def __post_init__(self) -> None:
        require_range(self, states=(1, MAX_STATES))
        if self.transitions is not None and (self.states, self.topology) != (1, "chain"):
            raise UsageError("a prototype gives the states and the topology: leave those settings out")
        try:
            check_transitions(self.matrix())
        except ValueError as error:
            raise UsageError(f"transitions: {error}") from None

    def matrix(self) -> np.ndarray:
        if self.transitions is not None:
            return np.array(self.transitions, np.float64, ndmin=2)
        count = self.states
        matrix, states = np.zeros((count + 2, count + 2)), np.arange(1, count + 1)
        if self.topology == "chain":
            matrix[0, 1], matrix[states, states + 1] = 1, 1 - _LOOP
        else:
            matrix[0, states], matrix[1:-1, 1:] = 1 / count, (1 - _LOOP) / count
        matrix[states, states] = _LOOP
        return matrix


def is_ordered(transitions: np.ndarray) -> bool:
    """Whether each state leads to the next and none leads back. Then their places in time tell them apart."""
    return bool(np.diagonal(transitions, 1).all() and not np.tril(transitions, -1).any())


def accepts(transitions: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Whether some path takes just so many frames, for each of the `lengths`."""
    allowed = transitions > 0
    reached, ends, seen = allowed[0], list[bool](), dict[bytes, int]()
    # After each frame, the states that a path may have come to. Those sets soon repeat, mostly with a period of 1.
    while reached.tobytes() not in seen and len(ends) <= lengths.max(initial=0):
        seen[reached.tobytes()] = len(ends)
        ends.append(reached[-1])
        reached = reached @ allowed
    first = seen.get(reached.tobytes(), 0)
    return np.array(ends)[np.where(lengths < first, lengths, first + (lengths - first) % (len(ends) - first))]


def occupancy_shares(transitions: np.ndarray) -> np.ndarray:
    """(N,) each state's expected share of the frames. After a Baum-Welch pass, that is its share of the data."""
    inner = transitions[1:-1, 1:-1]
    visits = np.linalg.solve(np.eye(len(inner)) - inner.T, transitions[0, 1:-1])
    return visits / visits.sum()


def update_transitions(transitions: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The M step, from each transition's expected count. A state that no path visits keeps its row."""
    totals = counts.sum(axis=1, keepdims=True)
    updated = np.divide(counts, totals, out=transitions.astype(np.float64), where=totals > 0)
    if len(updated) == 3 and updated[1, 2] > 0.999:  # Utterances of a single frame would otherwise forbid the loop.
        updated[1, 1:] = 0.001, 0.999
    return np.where(transitions > 0, np.maximum(updated, _LEAST_TRANSITION), 0)


def tilt(transitions: np.ndarray, per_frame: float) -> tuple[np.ndarray, float]:
    """Transitions and a constant that together add `per_frame`, at most 0, to a path's log-probability at each frame.

    Scaled down, the rows would not sum to 1. So each transition is also multiplied by the scaled probability of all
    ways to the exit from its target, and divided by that from its source. Along a path these cancel, but for the first.
    """
    if not per_frame:
        return transitions, 0.0
    scaled = transitions * np.exp(per_frame)
    scaled[0] = transitions[0]
    onward = np.linalg.solve(np.eye(len(scaled)) - scaled, np.eye(len(scaled))[-1])
    return scaled * onward / onward[:, None], float(np.log(onward[0]))
