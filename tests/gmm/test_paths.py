"""Forward-backward and Viterbi against the textbook's, in float64 logarithms."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp
from scipy.stats import norm

from gmmrec.gmm import paths
from gmmrec.gmm.model import Gmm, Hmm
from gmmrec.gmm.paths import HmmScorer
from gmmrec.gmm.topology import Topology, accepts, occupancy_shares, tilt
from gmmrec.runtime.batch import Batch


def textbook(hmm, frames):
    """The log-probability of all paths and of the best, the joint posteriors (T, G), and the expected transitions."""
    parts = [
        np.log(g.weights) + norm.logpdf(frames[:, None], g.means, g.variances**0.5).sum(axis=2) for g in hmm.states
    ]
    b = np.column_stack([logsumexp(part, axis=1) for part in parts])
    with np.errstate(divide="ignore"):
        entry, a, leave = (
            np.log(hmm.transitions[where]) for where in (np.s_[0, 1:-1], np.s_[1:-1, 1:-1], np.s_[1:-1, -1])
        )
    alpha, beta, best = [entry + b[0]], [leave], entry + b[0]
    for t in range(1, len(b)):
        alpha.append(np.logaddexp.reduce(alpha[-1][:, None] + a) + b[t])
        beta.insert(0, np.logaddexp.reduce(a + b[-t] + beta[0], axis=1))
        best = (best[:, None] + a).max(axis=0) + b[t]
    alpha, beta, counts = np.array(alpha), np.array(beta), np.zeros_like(hmm.transitions)
    if (total := np.logaddexp.reduce(alpha[-1] + leave)) == -np.inf:
        return total, total, 0 * np.hstack(parts), counts
    gamma = np.exp(alpha + beta - total)
    counts[0, 1:-1], counts[1:-1, -1] = gamma[0], gamma[-1]
    counts[1:-1, 1:-1] = np.exp(alpha[:-1, :, None] + a + (b + beta)[1:, None] - total).sum(axis=0)
    joint = np.hstack([gamma[:, [j]] * np.exp(part - b[:, [j]]) for j, part in enumerate(parts)])
    return total, (best + leave).max(), joint, counts


def random_transitions(random, count):
    """A chain, with some further arcs of any direction, and some loops missing."""
    matrix = random.uniform(0.1, 1, (count + 2, count + 2)) * (random.random((count + 2, count + 2)) < 0.4)
    matrix += np.eye(count + 2, k=1) + np.diag([0, count == 1] + [0] * count)
    matrix[:, 0] = matrix[-1] = matrix[0, -1] = 0
    return matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1e-9)


def check(hmms, matrices):
    batch, scorer = Batch.of(matrices), HmmScorer(hmms, least_posterior=0)
    found, best = scorer.expectations(batch, np.zeros(len(batch), int), 1), scorer.viterbi(batch)
    for number, (hmm, states) in enumerate(zip(hmms, scorer.by_state(found.sums[0]), strict=True)):
        totals, bests, joints, counts = zip(*(textbook(hmm, frames) for frames in batch), strict=True)
        np.testing.assert_allclose(found.log_probabilities[:, number], totals, rtol=1e-5, atol=1e-4)
        np.testing.assert_allclose(best[:, number], bests, rtol=1e-5, atol=1e-4)
        np.testing.assert_allclose(found.transitions[number], sum(counts), rtol=1e-4, atol=1e-4)
        first = np.vstack([state.first for state in states])
        np.testing.assert_allclose(first, np.vstack(joints).T @ batch.frames, rtol=1e-3, atol=5e-3)
        assert accepts(hmm.transitions, batch.lengths).tolist() == np.isfinite(totals).tolist()


@pytest.mark.parametrize("seed", range(12))
def test_any_transitions_and_lengths(random_gmm, seed):
    random = np.random.default_rng(seed)
    hmms = [
        Hmm(
            tuple(random_gmm(random, random.integers(1, 6), 3) for _ in range(count)), random_transitions(random, count)
        )
        for count in random.integers(1, 6, 3)
    ]
    check(hmms, [random.normal(0, 1.5, (length, 3)) for length in (1, 2, 3, 4, 47, 128, 129, 300)])


@pytest.mark.parametrize("kept_bytes", [0, 40_000, paths._KEPT_BYTES])
def test_a_long_span_is_the_same_however_much_of_it_is_kept(random_gmm, monkeypatch, kept_bytes):
    monkeypatch.setattr(paths, "_KEPT_BYTES", kept_bytes)
    random = np.random.default_rng(0)
    hmm = Hmm(tuple(random_gmm(random, 3, 2) for _ in range(2)), Topology(2, "ergodic").matrix())
    check([hmm], [random.normal(1, 1, (length, 2)) for length in (4500, 200)])


def test_a_state_that_lags_far_behind_can_still_win():
    """After the early burst, the first state is e^-5000 behind: beyond what scaling each frame could keep."""
    states = tuple(Gmm(np.ones(1), np.full((1, 1), mean), np.ones((1, 1))) for mean in (0.0, 10.0))
    hmm, frames = Hmm(states, Topology(2).matrix()), np.repeat([0.0, 10, 0, 10], [5, 100, 300, 5])[:, None]
    check([hmm], [frames])
    assert [stretch[:3] for stretch in next(HmmScorer([hmm]).align(Batch.of([frames])))] == [(0, 0, 405), (1, 405, 410)]


def test_lengths_that_a_cycle_allows():
    there_and_back = np.array([[0, 1, 0, 0], [0, 0, 1, 0], [0, 0.5, 0, 0.5], [0, 0, 0, 0]])
    assert accepts(there_and_back, np.array([0, 1, 2, 3, 1000, 1001])).tolist() == [0, 0, 1, 0, 1, 0]


def test_a_chain_shares_its_frames_by_duration():
    chain = np.array([[0, 1, 0, 0], [0, 0.5, 0.5, 0], [0, 0, 0.875, 0.125], [0, 0, 0, 0]])
    assert occupancy_shares(chain) == pytest.approx([0.2, 0.8])


@given(st.integers(1, 5), st.integers(0, 99), st.floats(-5, 0))
def test_tilting_adds_a_constant_for_each_frame(count, seed, per_frame):
    random = np.random.default_rng(seed)
    transitions = random_transitions(random, count)
    tilted, constant = tilt(transitions, per_frame)
    np.testing.assert_allclose(tilted[:-1].sum(axis=1), 1)
    path = [0]
    while path[-1] <= count:
        path.append(random.choice(count + 2, p=transitions[path[-1]]))
    before, after = (np.log(matrix[path[:-1], path[1:]]).sum() for matrix in (transitions, tilted))
    assert after + constant == pytest.approx(before + (len(path) - 2) * per_frame, abs=1e-9)
