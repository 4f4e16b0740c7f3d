"""The statistics kernel's steps for HMMs of several states, with the forward-backward algorithm between them.

Forward probabilities are kept as a mantissa and a whole power of 2. Scaling each frame's would lose a state that lags
far behind and wins in the end, as happens in a chain; logarithms would cost more than the Gaussians do.
"""

import math
from typing import NamedTuple

import numpy as np

from gmmrec.gmm.kernel import BLOCK, FLUSH_FRAMES, Packed, Scratch, fetch_ahead, flush, log_densities, normalise
from gmmrec.runtime.jit.compiling import inlined, kernel, subroutine
from gmmrec.runtime.jit.matrix import multiply
from gmmrec.runtime.jit.simd import LANES, exp2, if_greater, load, maximum, store

NEVER = -(1 << 50)  # The exponent of a probability of 0.
_SLACK = 2.0**20  # A mantissa may stray this far from 1, either way, before its exponent is put right.
_LAST_HALVING = 100  # A source that lags further than this behind another adds nothing to their target.
_HALVINGS = np.append(0.5 ** np.arange(_LAST_HALVING), 0.0)
_NEGLIGIBLE = 1e-25  # A state's posterior. Smaller ones would lead into the slow denormal range.
_ROUNDER = 1.5 * 2**23  # Added to a float32 under 2^22 in size, it leaves no fraction.
_LN2 = math.log(2)


class Arcs(NamedTuple):
    """The transitions of C HMMs, by target and then source. Node N, after an HMM's states, is its entry and exit."""

    bounds: np.ndarray  # (C + 1,) where each HMM's states begin among all S
    mantissas: np.ndarray  # (C, K, K), where K - 1 is the most states of any
    exponents: np.ndarray  # (C, K, K)
    # (C, K, 3) for each node: the first state that leads to it, one past the last, and where those arcs begin among
    # the HMM's A.
    bands: np.ndarray


class Trellis(NamedTuple):
    """Room for a span of L frames, in whole blocks. The last of the B kept blocks also serves all later ones."""

    rows: np.ndarray  # (B, BLOCK + 2, W) as in Scratch
    posteriors: np.ndarray  # (B, G, BLOCK) within each state
    emissions: np.ndarray  # (S, L) each state's log-likelihoods
    occupancies: np.ndarray  # (S, L) its posteriors
    fractions: np.ndarray  # (K, L) the mantissas of one HMM's emission probabilities
    wholes: np.ndarray  # (K, L) their exponents
    flows: np.ndarray  # (L + 1, A) the forward probability along each arc, after so many frames
    arrivals: np.ndarray  # (L + 1, K) their sums at each node, on the same scale
    latest: np.ndarray  # (2, K) for even and odd frames: forward mantissas, and then posteriors
    exponents: np.ndarray  # (2, K)


@subroutine
def _emit(
    frames: np.ndarray, first: int, at: int, count: int, packed: Packed, scratch: Scratch, emissions: np.ndarray,
    wanted: bool,
) -> None:  # fmt: skip
    """Score the block that lies `at` frames into the span that begins at `first`."""
    upcoming = first + at + count
    log_densities(frames, first + at, count, upcoming, packed, scratch)
    for state in range(len(emissions)):
        normalise(packed.bounds[state], packed.bounds[state + 1], count, packed.least_posterior, wanted, scratch)
        for t in range(0, count, LANES):
            store(emissions, state * emissions.shape[1] + at + t, load(scratch.logs, t, LANES))
    fetch_ahead(frames, upcoming, np.int64(3))


@kernel
def emit(frames: np.ndarray, start: int, end: int, packed: Packed, scratch: Scratch, emissions: np.ndarray) -> None:
    """Fill emissions (S, L) with each state's log-likelihood of each frame of one span."""
    for at in range(0, end - start, BLOCK):
        _emit(frames, start, at, min(BLOCK, end - start - at), packed, scratch, emissions, np.bool_(False))


@subroutine
def _forward(arcs: Arcs, hmm: int, length: int, trellis: Trellis) -> float:
    """The log-probability of all paths together; -inf if there is none."""
    first, size, stride = arcs.bounds[hmm], arcs.bounds[hmm + 1] - arcs.bounds[hmm], trellis.emissions.shape[1]
    fractions, wholes, mantissas, exponents = trellis.fractions, trellis.wholes, trellis.latest, trellis.exponents
    arc_mantissas, arc_exponents, bands = arcs.mantissas[hmm], arcs.exponents[hmm], arcs.bands[hmm]
    flows, arrivals = trellis.flows, trellis.arrivals
    for state in range(size):
        for t in range(0, length, LANES):
            bits = maximum(load(trellis.emissions, (first + state) * stride + t, LANES) * (1 / _LN2), -4e6)
            whole = (bits + _ROUNDER) - _ROUNDER
            store(wholes, state * stride + t, whole)
            store(fractions, state * stride + t, exp2(bits - whole))
        mantissas[0, state] = arc_mantissas[state, size] * fractions[state, 0]
        exponents[0, state] = arc_exponents[state, size] + np.int64(wholes[state, 0])
    total, top = 1.0, NEVER
    # Unsigned indices spare a test for counting from the end.
    for t in range(np.uintp(1), np.uintp(length + 1)):
        before, now, leaves = np.uintp(t % 2 == 0), np.uintp(t % 2), t == np.uintp(length)
        for node in range(np.uintp(size * leaves), np.uintp(size + leaves)):
            low, high, arc = bands[node, 0], bands[node, 1], bands[node, 2]
            total, top = 0.0, 4 * NEVER
            for source in range(low, high):
                top = max(top, exponents[before, source] + arc_exponents[node, source])
            for source in range(low, high):
                lag = np.uintp(min(top - exponents[before, source] - arc_exponents[node, source], _LAST_HALVING))
                flow = mantissas[before, source] * (arc_mantissas[node, source] * _HALVINGS[lag])
                flows[t, arc + source - low] = flow
                total += flow
            arrivals[t, node] = total
            if not leaves:
                total *= fractions[node, t]
                if not 1 / _SLACK < total < _SLACK:
                    total, shift = math.frexp(total)
                    top += shift
                mantissas[now, node], exponents[now, node] = total, max(top + np.int64(wholes[node, t]), NEVER)
    return math.log(total) + top * _LN2 if top > NEVER // 2 else -math.inf


@subroutine
def _backward(arcs: Arcs, hmm: int, length: int, trellis: Trellis, counts: np.ndarray) -> None:
    """Fill the HMM's occupancies, and add each arc's expected count to counts (K, K).

    A state's posterior is handed back to its sources in the shares in which they led to it. No emission is needed.
    """
    first, size, bands = arcs.bounds[hmm], arcs.bounds[hmm + 1] - arcs.bounds[hmm], arcs.bands[hmm]
    flows, arrivals, posteriors, occupancies = trellis.flows, trellis.arrivals, trellis.latest, trellis.occupancies
    for node in range(size + 1):
        posteriors[length % 2, node], posteriors[1 - length % 2, node] = node == size, 0.0
    for step in range(length):
        t = np.uintp(length - step)
        before, now = np.uintp(t % 2 == 0), np.uintp(t % 2)
        for node in range(np.uintp(size + (step == 0))):
            posterior, posteriors[now, node] = posteriors[now, node], 0.0
            if step:
                occupancies[np.uintp(first) + node, t] = posterior if posterior > _NEGLIGIBLE else 0.0
            if posterior > _NEGLIGIBLE:
                low, high, arc = bands[node, 0], bands[node, 1], bands[node, 2]
                share = posterior * (1 / arrivals[t, node])
                for source in range(low, high):
                    flow = flows[t, arc + source - low] * share
                    posteriors[before, source] += flow
                    counts[node, source] += flow
    for state in range(size):
        occupancies[first + state, 0] = posteriors[0, state]
        counts[state, size] += posteriors[0, state]


@inlined
def _weigh(posteriors: np.ndarray, occupancies: np.ndarray, at: int, count: int, packed: Packed) -> None:
    """Turn a block's posteriors within each state into joint ones of state and component."""
    for state in range(len(occupancies)):
        for t in range(0, count, LANES):
            occupancy = load(occupancies, state * occupancies.shape[1] + at + t, LANES)
            for m in range(packed.bounds[state], packed.bounds[state + 1]):
                joint = load(posteriors, m * BLOCK + t, LANES) * occupancy
                store(posteriors, m * BLOCK + t, if_greater(joint, packed.least_posterior, joint, 0.0))


@kernel
def accumulate_paths(
    frames: np.ndarray, starts: np.ndarray, ends: np.ndarray, slots: np.ndarray, packed: Packed, scratch: Scratch,
    arcs: Arcs, trellis: Trellis, log_probabilities: np.ndarray, statistics: np.ndarray, counts: np.ndarray,
) -> None:  # fmt: skip
    """As `accumulate`, over all paths through each HMM. The arcs' expected counts are added to counts (C, K, K)."""
    wanted, last = len(statistics) > 0, len(trellis.rows) - 1
    for span in range(len(starts)):
        length = ends[span] - starts[span]
        # The first sweep scores the states. The second sums, and scores again only what there was no room to keep.
        for sweep in range(2 if wanted else 1):
            for at in range(0, length, BLOCK):
                count, place = min(BLOCK, length - at), min(at // BLOCK, last)
                kept = Scratch(
                    trellis.rows[place], scratch.columns, trellis.posteriors[place], scratch.logs, scratch.sums
                )
                if sweep == 0 or (place == last and length > (last + 1) * BLOCK):
                    _emit(frames, starts[span], at, count, packed, kept, trellis.emissions, wanted)
                if sweep == 1:
                    pending = at // BLOCK % (FLUSH_FRAMES // BLOCK) * BLOCK
                    _weigh(kept.posteriors, trellis.occupancies, at, count, packed)
                    multiply(kept.posteriors, kept.rows, kept.sums, count, kept.sums.shape[1], pending > 0)
                    if at + count == length or pending + 2 * BLOCK > FLUSH_FRAMES:
                        flush(kept.sums, statistics[slots[span]])
            for hmm in range(len(arcs.bands) if sweep == 0 else 0):
                log_probabilities[span, hmm] = _forward(arcs, hmm, length, trellis)
                if wanted and log_probabilities[span, hmm] > -math.inf:
                    _backward(arcs, hmm, length, trellis, counts[hmm])
                elif wanted:
                    trellis.occupancies[arcs.bounds[hmm] : arcs.bounds[hmm + 1]] = 0.0
