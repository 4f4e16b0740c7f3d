from itertools import pairwise, product

import numpy as np
import pytest

from gmmrec.gmm.decoding import viterbi


@pytest.mark.parametrize("seed", range(10))
def test_it_finds_the_best_of_all_paths(seed):
    random = np.random.default_rng(seed)
    likelihoods, (start, end) = random.normal(size=(1 + seed % 6, 3)), random.normal(size=(2, 3))
    transitions = np.where((random.random((3, 3)) < 0.3) & ~np.eye(3, dtype=bool), -np.inf, random.normal(size=(3, 3)))

    def total(path):
        steps = sum(transitions[pair] for pair in pairwise(path))
        return start[path[0]] + steps + likelihoods[range(len(path)), path].sum() + end[path[-1]]

    best = max(product(range(3), repeat=len(likelihoods)), key=total)
    score, path = viterbi(likelihoods, start, transitions, end)
    assert tuple(path) == best and score == pytest.approx(total(best))


def test_a_chain_longer_than_the_input_has_no_path():
    with np.errstate(divide="ignore"):
        start, transitions, end = np.log([1, 0, 0]), np.log(np.eye(3, k=1)), np.log([0, 0, 1])
    assert viterbi(np.zeros((2, 3)), start, transitions, end)[0] == -np.inf
    assert viterbi(np.zeros((3, 3)), start, transitions, end)[1].tolist() == [0, 1, 2]
