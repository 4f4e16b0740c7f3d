import os
import platform
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from llvmlite import binding
from scipy.special import logsumexp
from scipy.stats import norm

from gmmrec.gmm.model import Gmm, Hmm
from gmmrec.gmm.paths import HmmScorer
from gmmrec.gmm.statistics import Scorer
from gmmrec.runtime.batch import Batch


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    dimension=st.integers(1, 70),
    sizes=st.lists(st.integers(1, 35), min_size=1, max_size=3),
    lengths=st.lists(st.integers(1, 300), min_size=1, max_size=4),
    offset=st.sampled_from([0.0, 3000.0]),
)
def test_kernel_equals_the_definition(random_gmm, dimension, sizes, lengths, offset):
    random = np.random.default_rng(0)
    gmms = [random_gmm(random, size, dimension, offset) for size in sizes]
    batch = Batch.of([random.normal(offset, 1.5, (length, dimension)) for length in lengths])
    scorer = Scorer(gmms, least_posterior=0)
    scores, statistics = scorer.log_likelihoods(batch), scorer.statistics(batch)
    for span, frames in enumerate(batch):
        x = frames.astype(float)
        for number, (gmm, part) in enumerate(zip(gmms, scorer.mixtures, strict=True)):
            joint = np.log(gmm.weights) + norm.logpdf(x[:, None], gmm.means, np.sqrt(gmm.variances)).sum(axis=2)
            posteriors = np.exp(joint - logsumexp(joint, axis=1, keepdims=True))
            assert scores[span, number] == pytest.approx(logsumexp(joint, axis=1).sum(), rel=1e-5)
            counts, first, second = (sums[span, part] for sums in vars(statistics).values())
            np.testing.assert_allclose(counts, posteriors.sum(axis=0), atol=2e-3)
            # Around the offset, where a loss of precision would show.
            np.testing.assert_allclose(first - offset * counts[:, None], posteriors.T @ (x - offset), atol=5e-3)
            centred = second - 2 * offset * first + offset**2 * counts[:, None]
            np.testing.assert_allclose(centred, posteriors.T @ (x - offset) ** 2, atol=2e-2)


def test_spans_share_a_slot_across_the_float32_flush(random_gmm):
    random = np.random.default_rng(1)
    scorer = Scorer([random_gmm(random, 5, 13)])
    batch = Batch.of([random.normal(size=(length, 13)) for length in (9000, 3, 700, 5000)])
    apart = scorer.sums(batch, np.arange(4), 4)[1]
    together = scorer.sums(batch, np.array([1, 1, 0, 1]), 2)[1]
    np.testing.assert_allclose(together, [apart[2], apart[[0, 1, 3]].sum(axis=0)], rtol=1e-4, atol=1e-3)


def test_a_defunct_component_is_not_scored():
    batch = Batch.of([np.full((3, 1), 50.0)])
    with_defunct = Gmm(np.array([1.0, 0.0]), np.array([[0.0], [50.0]]), np.ones((2, 1)))
    assert Scorer([with_defunct]).log_likelihoods(batch)[0, 0] == pytest.approx(3 * norm.logpdf(50), rel=1e-6)


def test_viterbi_equals_hmmlearn_with_the_transition_terms(random_gmm, needs):
    random = np.random.default_rng(2)
    gmm, frames = random_gmm(random, 6, 39), random.normal(size=(230, 39)).astype(np.float32)
    oracle = needs("hmmlearn.hmm").GMMHMM(1, 6, covariance_type="diag")
    oracle.startprob_, oracle.transmat_ = np.ones(1), np.ones((1, 1))
    oracle.weights_, oracle.means_, oracle.covars_ = gmm.weights[None], gmm.means[None], gmm.variances[None]
    # hmmlearn's state never exits, so its path costs nothing.
    expected = oracle.decode(frames.astype(float), algorithm="viterbi")[0] + 229 * np.log(0.99) + np.log(0.01)
    assert HmmScorer([Hmm.one_state(gmm, 0.01)]).viterbi(Batch.of([frames]))[0, 0] == pytest.approx(expected, abs=2e-2)


def test_frames_of_another_size_are_refused(random_gmm):
    with pytest.raises(ValueError, match="takes 4 values per frame, got 5"):
        Scorer([random_gmm(np.random.default_rng(0), 2, 4)]).log_likelihoods(Batch.of([np.zeros((3, 5))]))


@pytest.mark.skipif(platform.machine() != "x86_64", reason="compiles for other x86 processors")
@pytest.mark.parametrize(("cpu", "features"), [("haswell", "+avx2,+fma"), ("x86-64", "")])
def test_other_processors_give_htks_numbers(tmp_path, request, cpu, features):
    if features and not binding.get_host_cpu_features().get("avx2"):
        pytest.skip("this processor lacks AVX2")
    environment = os.environ | {"NUMBA_CPU_NAME": cpu, "NUMBA_CPU_FEATURES": features, "NUMBA_CACHE_DIR": str(tmp_path)}
    tests = ["tests/gmm/test_against_htk.py", "tests/features/cepstral/test_htk_front_end.py"]
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-k", "synthetic", *tests]
    result = subprocess.run(command, env=environment, cwd=request.config.rootpath, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-2000:]
