"""Viterbi decoding: the likeliest path through a hidden Markov model, given each state's log-likelihoods."""

import numpy as np

from gmmrec.runtime.jit.compiling import inlined, kernel


def viterbi(
    log_likelihoods: np.ndarray, log_start: np.ndarray, log_transitions: np.ndarray, log_end: np.ndarray | None = None
) -> tuple[float, np.ndarray]:
    """The best path's log-probability, and its (T,) states. A tie goes to the lowest state.

    `log_likelihoods` is (T, S), `log_transitions` (S, S) from row to column, and `log_start` and `log_end` (S,).
    Without `log_end` a path may end anywhere. -inf forbids a step; if no path is left, the result is -inf.
    """
    steps, states = log_likelihoods.shape
    log_end = np.zeros(states) if log_end is None else log_end
    if not steps or (log_start.shape, log_transitions.shape, log_end.shape) != ((states,), (states, states), (states,)):
        raise ValueError(f"expected at least one step, and a start, transitions and an end for {states} states")
    arrays = (
        np.require(array, np.float64, ["C", "W"])
        for array in (log_likelihoods, log_start, log_transitions, log_end[:, None])
    )
    path = np.empty(steps, np.int64)
    return _search(*arrays, np.empty((steps, states), np.int32), np.empty((2, states)), path), path


@kernel
def _search(
    log_likelihoods: np.ndarray, log_start: np.ndarray, log_transitions: np.ndarray, log_end: np.ndarray,
    came_from: np.ndarray, scores: np.ndarray, path: np.ndarray,
) -> float:  # fmt: skip
    """`scores` (2, S) holds the best score into each state, for even and for odd steps."""
    steps, states = log_likelihoods.shape
    for state in range(states):
        scores[0, state] = log_start[state] + log_likelihoods[0, state]
    for step in range(1, steps):
        for state in range(states):
            best, came_from[step, state] = _best(scores, (step - 1) % 2, log_transitions, state)
            scores[step % 2, state] = best + log_likelihoods[step, state]
    total, path[steps - 1] = _best(scores, (steps - 1) % 2, log_end, 0)
    for step in range(steps - 1, 0, -1):
        path[step - 1] = came_from[step, path[step]]
    return total


@inlined
def _best(scores: np.ndarray, row: int, log_steps: np.ndarray, column: int) -> tuple[float, int]:
    """It takes indices, since a slice would cost more than the search of a few states does."""
    best, origin = scores[row, 0] + log_steps[0, column], 0
    for state in range(1, len(log_steps)):
        if scores[row, state] + log_steps[state, column] > best:
            best, origin = scores[row, state] + log_steps[state, column], state
    return best, origin
