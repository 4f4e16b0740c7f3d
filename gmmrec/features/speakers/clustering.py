"""Which cells are one person's: agglomerative clustering, merging by PLDA, and Viterbi resegmentation."""

import numpy as np

from gmmrec.features.speakers.cells import Cells
from gmmrec.features.speakers.plda import Plda
from gmmrec.runtime.jit.compiling import kernel

_HOP, _REACH = 3, 3  # A window is centred on every third cell, and takes in this many on either side.
_WINDOWS_PER_CLUSTER, _MOST_CLUSTERS = 4, 40  # At the start.
_ROUNDS = 3
_SCALE = 14.0  # What a cell of usual strength gains on the path of a voice that points exactly its way.
_CHANGE_IN_SPEECH, _CHANGE_AFTER_PAUSE = 5.0, 2.5  # What a path pays for a change of speaker.
# A third person must be this many times as distinct as a second. More clusters give more pairs that may differ by
# chance, and a conversation's own contrasts tell that what is left over is small.
_FURTHER_PERSON = 2.0


def totals(sums: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(K, 1 + D) the sums of each label, from 0 to K - 1."""
    return (labels == np.arange(labels.max() + 1)[:, None]) @ sums


def merge(plda: Plda, sums: np.ndarray, threshold: float, fewest: int = 1, most: int | None = None) -> np.ndarray:
    """(K,) new labels for clusters: the likeliest pair is joined while its log ratio is over `threshold`."""
    sums, labels = sums.copy(), np.arange(len(sums))
    ratios = plda.log_ratios(sums[:, None], sums)
    np.fill_diagonal(ratios, -np.inf)
    for left in range(len(sums), fewest, -1):
        kept, gone = sorted(divmod(int(ratios.argmax()), len(sums)))
        if left <= (most or left) and ratios[kept, gone] <= threshold * (_FURTHER_PERSON if left > 2 else 1):
            break
        sums[kept] += sums[gone]
        labels[labels == gone] = kept
        ratios[gone] = ratios[:, gone] = -np.inf
        others = np.flatnonzero(ratios[kept] > -np.inf)
        ratios[kept, others] = ratios[others, kept] = plda.log_ratios(sums[kept], sums[others])
    return _renumbered(labels)


def _renumbered(labels: np.ndarray) -> np.ndarray:
    """From 0, in the order in which they first occur."""
    numbers = {label: number for number, label in enumerate(dict.fromkeys(labels.tolist()))}
    return np.array([numbers[label] for label in labels.tolist()])


def _windows(cells: Cells) -> np.ndarray:
    running = np.cumsum(np.vstack([np.zeros_like(cells.sums[0]), cells.sums]), axis=0)
    centres = np.arange(0, len(cells.sums), _HOP) + _HOP // 2
    return running.take(centres + _REACH + 1, 0, mode="clip") - running.take(centres - _REACH, 0, mode="clip")


def resegment(plda: Plda, cells: Cells, labels: np.ndarray) -> np.ndarray:
    """The likeliest labels of the cells, given the voices that these labels make. A cluster may vanish."""
    if not labels.any():
        return labels
    projected = cells.sums @ plda.transform
    voices = plda.vectors(totals(cells.sums, labels))
    gains = projected @ voices.T * (_SCALE / np.sqrt(np.square(projected).sum(axis=1).mean()))
    return _renumbered(_best_path(gains, np.where(cells.after_pause, _CHANGE_AFTER_PAUSE, _CHANGE_IN_SPEECH)))


@kernel
def _best_path(gains: np.ndarray, costs: np.ndarray) -> np.ndarray:
    """Viterbi where any change of state into step t costs `costs[t]`, so that a step takes K sums and not K squared."""
    steps, states = gains.shape
    scores, stayed = np.zeros(states), np.empty((steps, states), np.bool_)
    path = np.zeros(steps, np.int64)  # At first, each step's best state.
    for step in range(steps):
        entry = scores[path[max(step - 1, 0)]] - costs[step]
        for state in range(states):
            stayed[step, state] = scores[state] >= entry
            scores[state] = max(scores[state], entry) + gains[step, state]
            if scores[state] > scores[path[step]]:
                path[step] = state
    for step in range(steps - 1, 0, -1):
        if stayed[step, path[step]]:
            path[step - 1] = path[step]
    return path


def cluster(plda: Plda, cells: Cells, threshold: float, count: int | None = None) -> np.ndarray:
    """(N,) a label for each cell: `count` of them if there is speech enough, or as many as `threshold` keeps apart."""
    from scipy.cluster.hierarchy import fcluster, linkage

    windows = _windows(cells)
    if len(windows) < 2 or count == 1:
        return np.zeros(len(cells.sums), np.int64)
    start = max(min(len(windows) // _WINDOWS_PER_CLUSTER, _MOST_CLUSTERS), (count or 1) + 1)
    labels = fcluster(linkage(plda.vectors(windows), "ward"), start, "maxclust")
    labels = _renumbered(labels.repeat(_HOP)[: len(cells.sums)])
    for merging in [False] + [True] * _ROUNDS:
        if merging:
            labels = merge(plda, totals(cells.sums, labels), threshold, count or 1, count)[labels]
        if (smoothed := resegment(plda, cells, labels)).max() + 1 >= (count or 1):
            labels = smoothed
    return labels


def bisect(plda: Plda, cells: Cells) -> np.ndarray:
    """(N,) labels from a cut across the direction in which the windows differ most. It is quick, and needs no SciPy."""
    vectors = plda.vectors(_windows(cells))
    vectors -= vectors.mean(axis=0)
    sides = vectors @ vectors[np.square(vectors).sum(axis=1).argmax()]
    for _ in range(4):
        sides = vectors @ (sides @ vectors)
    labels = _renumbered((sides > 0).astype(np.int64).repeat(_HOP)[: len(cells.sums)])
    return resegment(plda, cells, resegment(plda, cells, labels))
