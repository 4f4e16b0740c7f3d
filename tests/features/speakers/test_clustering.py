from itertools import product

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from gmmrec.features.speakers.cells import BREAK, cells_of, join_spans
from gmmrec.features.speakers.clustering import _best_path
from gmmrec.features.speakers.plda import Plda


def test_the_log_ratio_is_that_of_the_two_gaussians():
    random = np.random.default_rng(0)
    plda = Plda(random.standard_normal((5, 3)), *random.uniform(0.05, 0.3, (3, 3)))
    sums = np.column_stack([[150, 700], 100 * random.standard_normal((2, 4))])
    within = np.concatenate([plda.occasion + plda.noise / seconds for seconds in (1.5, 7)])
    one, two = (
        multivariate_normal(cov=np.kron(shared, np.diag(plda.between)) + np.diag(within)).logpdf(
            plda.vectors(sums).ravel()
        )
        for shared in (np.ones((2, 2)), np.eye(2))
    )
    assert plda.log_ratios(*sums) == pytest.approx(one - two)


@pytest.mark.parametrize("seed", range(10))
def test_the_path_is_the_best_of_all(seed):
    random = np.random.default_rng(seed)
    gains, costs = random.standard_normal((6, 3)), random.uniform(0, 1.5, 6)
    best = max(
        product(range(3), repeat=6), key=lambda path: gains[range(6), path].sum() - costs[1:] @ (np.diff(path) != 0)
    )
    assert tuple(_best_path(gains, costs)) == best


def ones(inputs):
    return np.ones((-(-len(inputs) // 4), 2), np.float32)


def test_cells_hold_all_the_speech_and_none_crosses_a_pause():
    speech = np.repeat([False, True, False, True, False, True], [7, 100, BREAK, 1, 40, 61])
    cells = cells_of(speech, np.random.default_rng(0).normal(0, 9, (162, 36)).astype(np.float32), ones)
    assert cells.sums.sum(axis=0).tolist() == [162] * 3
    assert all(speech[start:end].all() for start, end in zip(cells.starts, cells.ends, strict=True))
    assert cells.starts[cells.after_pause].tolist() == [7, 122, 163]


def test_a_held_vowel_counts_for_little():
    inputs = np.random.default_rng(0).normal(0, 9, (480, 36)).astype(np.float32)
    inputs[:240] = inputs[0]
    weights = cells_of(np.ones(480, bool), inputs, ones).sums[:, 0]
    assert weights[1:9].max() < 1 and (weights[11:] == 24).all()


def test_spans_join_only_within_a_label_and_across_short_gaps():
    spans, labels = join_spans(np.array([[0, 5], [7, 9], [12, 14], [14, 20]]), np.array([0, 0, 0, 1]), 2)
    assert (spans.tolist(), labels.tolist()) == ([[0, 9], [12, 14], [14, 20]], [0, 0, 1])
