"""HMMs made ready for the kernel: the scores of all paths or of the best, Baum-Welch's sums, and alignments."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gmmrec.gmm.decoding import viterbi
from gmmrec.gmm.kernel import BLOCK
from gmmrec.gmm.model import Hmm
from gmmrec.gmm.statistics import HTK_LEAST_POSTERIOR, Scorer, Statistics
from gmmrec.gmm.trellis import NEVER, Arcs, Trellis, accumulate_paths, emit
from gmmrec.runtime.batch import Batch
from gmmrec.runtime.jit.matrix import ROWS
from gmmrec.runtime.jit.simd import aligned_zeros, round_up

_KEPT_BYTES = 16 << 20  # Of a span's posteriors, between the forward pass and the sums.


class Expectations(NamedTuple):
    """Over all paths. A span that has no path through an HMM scores -inf there, and adds nothing."""

    log_probabilities: np.ndarray  # (R, C)
    sums: np.ndarray  # (slots, G, W) as `Scorer.sums` gives them
    transitions: list[np.ndarray]  # (N + 2, N + 2) for each HMM: expected counts, if there are slots


class Stretch(NamedTuple):
    """Frames that the best path spends in one state."""

    state: int  # From 0.
    start: int
    end: int
    score: float  # With the transition that leads out, as in HVite; the first stretch also has the entry.


class HmmScorer(Scorer):
    """Its mixtures are the states of all the HMMs. With one state each there is one path, and so no search."""

    def __init__(self, hmms: Sequence[Hmm], least_posterior: float = HTK_LEAST_POSTERIOR) -> None:
        super().__init__([gmm for hmm in hmms for gmm in hmm.states], least_posterior)
        bounds = np.cumsum([0, *(len(hmm.states) for hmm in hmms)])
        self.states = [slice(first, last) for first, last in pairwise(bounds.tolist())]  # Of each HMM.
        with np.errstate(divide="ignore"):
            self._logs = [np.log(hmm.transitions) for hmm in hmms]
        self._loops, self._exits = np.array([logs[1, [1, -1]] for logs in self._logs]).T  # Of lone states.
        self._arcs = _pack(hmms, bounds) if bounds[-1] > len(hmms) else None

    def expectations(self, batch: Batch, slots: np.ndarray, slot_count: int) -> Expectations:
        """The E step, with span r added into slot slots[r]."""
        if self._arcs is None:
            log_likelihoods, sums = self.sums(batch, slots, slot_count)
            spans, lengths = len(batch), batch.lengths
            counts = np.zeros((3, 3))
            counts[0, 1], counts[1, 1], counts[1, 2] = spans, sum(lengths.tolist()) - spans, spans
            transitions = (lengths[:, None] - 1) * self._loops + self._exits
            return Expectations(log_likelihoods + transitions, sums, [counts] * len(self.states))
        scores, sums = np.zeros((len(batch), len(self.states))), np.zeros((slot_count, self.gaussians, self.width))
        counts = np.zeros_like(self._arcs.mantissas)
        if len(batch):
            trellis = self._trellis(self._arcs, int(batch.lengths.max()), keep=slot_count > 0)
            accumulate_paths(*self._arguments(batch, slots), self._arcs, trellis, scores, sums, counts)
        return Expectations(
            scores, sums, [_unpack(own, len(logs)) for own, logs in zip(counts, self._logs, strict=True)]
        )

    def by_state(self, sums: np.ndarray) -> list[list[Statistics]]:
        """Sums (G, W) as the statistics of each state of each HMM."""
        statistics = self.decode(sums)
        return [[statistics[mixture] for mixture in self.mixtures[states]] for states in self.states]

    def forward(self, batch: Batch) -> np.ndarray:
        """(R, C) log-probabilities of all paths together."""
        return self.expectations(batch, batch.labels, 0).log_probabilities

    def viterbi(self, batch: Batch) -> np.ndarray:
        """(R, C) log-probabilities of the best path, as HVite gives them; -inf where there is none."""
        if self._arcs is None:
            return self.forward(batch)
        scores = np.empty((len(batch), len(self.states)))
        for span, emissions in enumerate(self._emissions(batch)):
            scores[span] = [self._best_path(emissions, hmm)[0] for hmm in range(len(self.states))]
        return scores

    def align(self, batch: Batch) -> Iterator[list[Stretch]]:
        """Each span's best path through the HMM that its label names; empty if there is none."""
        for hmm, emissions in zip(batch.labels.tolist(), self._emissions(batch), strict=True):
            total, path = self._best_path(emissions, hmm)
            if total == -np.inf:
                yield []
                continue
            logs, nodes = self._logs[hmm], np.append(path + 1, -1)
            steps = logs[nodes[:-1], nodes[1:]] + emissions[np.arange(len(path)), self.states[hmm].start + path]
            steps[0] += logs[0, nodes[0]]
            starts = np.flatnonzero(np.diff(path, prepend=-1))
            columns = path[starts], starts, np.append(starts[1:], len(path)), np.add.reduceat(steps, starts)
            yield [Stretch(*row) for row in zip(*(column.tolist() for column in columns), strict=True)]

    def _best_path(self, emissions: np.ndarray, hmm: int) -> tuple[float, np.ndarray]:
        logs = self._logs[hmm]
        return viterbi(emissions[:, self.states[hmm]], logs[0, 1:-1], logs[1:-1, 1:-1], logs[1:-1, -1])

    def _emissions(self, batch: Batch) -> Iterator[np.ndarray]:
        """(T, S) for each span in turn: every state's log-likelihoods. The next one takes its place in memory."""
        if len(batch):
            frames, starts, ends, _, packed, scratch = self._arguments(batch, batch.labels)
            emissions = aligned_zeros(len(self.mixtures), round_up(int(batch.lengths.max()), BLOCK))
            for start, end in zip(starts.tolist(), ends.tolist(), strict=True):
                emit(frames, start, end, packed, scratch, emissions)
                yield emissions[:, : end - start].T

    def _trellis(self, arcs: Arcs, longest: int, keep: bool) -> Trellis:
        nodes, (starts, ends, offsets) = arcs.bands.shape[1], arcs.bands.T
        length, rows, states = round_up(longest, BLOCK), round_up(self.gaussians, ROWS), len(self.mixtures)
        blocks = max(1, min(length // BLOCK, keep * _KEPT_BYTES // (4 * BLOCK * (rows + self.width))))
        return Trellis(
            rows=aligned_zeros(blocks, BLOCK + 2, self.width),
            posteriors=aligned_zeros(blocks, rows, BLOCK),
            emissions=aligned_zeros(states, length),
            occupancies=aligned_zeros(states, length),
            fractions=aligned_zeros(nodes, length),
            wholes=aligned_zeros(nodes, length),
            flows=np.empty((length + 1, int((ends - starts + offsets).max())), np.float32),
            arrivals=np.empty((length + 1, nodes)),
            latest=np.empty((2, nodes)),
            exponents=np.empty((2, nodes), np.int64),
        )


def _pack(hmms: Sequence[Hmm], bounds: np.ndarray) -> Arcs:
    nodes = int(np.diff(bounds).max()) + 1
    probabilities, bands = np.zeros((len(hmms), nodes, nodes)), np.zeros((len(hmms), nodes, 3), np.uintp)
    for number, hmm in enumerate(hmms):
        size = len(hmm.states)
        arcs = np.roll(hmm.transitions[:-1, 1:].T, -1, axis=1)  # The entry moves from before the states to after them.
        probabilities[number, : size + 1, : size + 1] = arcs
        allowed = arcs[:, :size] > 0
        starts, ends = allowed.argmax(axis=1), size - allowed[:, ::-1].argmax(axis=1)
        bands[number, : size + 1] = np.column_stack([starts, ends, np.cumsum(ends - starts) - (ends - starts)])
    mantissas, exponents = np.frexp(probabilities)
    is_allowed = probabilities > 0
    return Arcs(
        bounds, np.where(is_allowed, mantissas, 1), np.where(is_allowed, exponents.astype(np.int64), NEVER), bands
    )


def _unpack(counts: np.ndarray, size: int) -> np.ndarray:
    """From the layout of `Arcs` to that of a transition matrix with `size` rows."""
    matrix = np.zeros((size, size))
    matrix[0, 1:], matrix[1:-1, 1:] = counts[: size - 1, size - 2], counts[: size - 1, : size - 2].T
    return matrix
