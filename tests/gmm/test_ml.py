from collections import Counter

import numpy as np
import pytest

from gmmrec.gmm.ml import MlSettings, train_ml
from gmmrec.gmm.model import Gmm
from gmmrec.gmm.paths import HmmScorer
from gmmrec.gmm.splitting import split
from gmmrec.runtime.batch import Batch
from gmmrec.runtime.parallel.shards import Shards


def train(matrices, labels, state=None, **settings):
    shards = Shards([Batch.of(matrices).labelled(np.array(labels))])
    return list(train_ml(shards, max(labels) + 1, MlSettings(**settings), state))


def clusters():
    random = np.random.default_rng(0)
    return [random.normal(centre, 0.5, (count, 3)) for centre, count in ((-6, 400), (-2, 600), (2, 600), (6, 400))]


def test_likelihood_never_falls_and_planted_components_are_found():
    final = train(clusters(), [0] * 4, mixtures=4, tolerance=1e-4)[-1]
    for size in (2, 4):
        assert np.diff([done.log_probability for done in final.passes if done.mixtures == size]).min() > -1e-5
    gmm = final.hmms[0].gmm
    order = np.argsort(gmm.means[:, 0])
    np.testing.assert_allclose(gmm.means[order, 0], [-6, -2, 2, 6], atol=0.1)
    np.testing.assert_allclose(gmm.weights[order], [0.2, 0.3, 0.3, 0.2], atol=0.01)
    assert final.hmms[0].exits[0] == 4 / 2000


def test_fixed_passes_follow_each_doubling():
    final = train(clusters(), [0] * 4, mixtures=20, passes=4)[-1]
    assert Counter(done.mixtures for done in final.passes) == {2: 4, 4: 4, 8: 4, 16: 4, 20: 4}


def test_resuming_after_any_pass_gives_the_same_model():
    states = train(clusters(), [0, 0, 1, 1], mixtures=3)
    for state in states:
        resumed = train(clusters(), [0, 0, 1, 1], state, mixtures=3)[-1]
        assert resumed.passes == states[-1].passes
        assert np.array_equal(resumed.hmms[1].gmm.means, states[-1].hmms[1].gmm.means)


@pytest.mark.parametrize("odd", [np.zeros((500, 3)), np.full((500, 3), 7.0), np.ones((1, 3)), np.eye(3)])
@pytest.mark.parametrize("alone", [False, True])
def test_constant_or_scarce_frames_give_finite_models_and_scores(odd, alone):
    other = odd if alone else clusters()[0]
    hmms = train([odd, other], [0, 1], mixtures=8)[-1].hmms
    assert hmms[0].gmm.size == min(8, max(1, len(odd) // 20))
    assert np.isfinite(HmmScorer(hmms).viterbi(Batch.of([odd, other, other * 1e4]))).all()


def test_a_spike_is_split_last():
    variances = np.ones((40, 2))
    variances[0] = 1e-8
    gmm = Gmm(np.array([0.61, *[0.01] * 39]), np.zeros((40, 2)), variances)
    assert split([gmm], [79])[0].weights[0] == 0.61
