import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import norm

from gmmrec.gmm.adaptation import Adapter, map_shifts
from gmmrec.gmm.ivectors import TotalVariability
from gmmrec.gmm.model import Gmm
from gmmrec.runtime.batch import Batch


def test_shifts_are_those_of_map_adaptation():
    random = np.random.default_rng(0)
    gmm = Gmm(np.array([0.2, 0.3, 0.5]), 50 + random.normal(0, 1, (3, 4)), random.uniform(0.5, 2, (3, 4)))
    spans = [50.5 + random.normal(0, 1.5, (count, 4)) for count in (1, 300)]
    shifts = map_shifts(*Adapter(gmm).offsets(Batch.of(spans)), relevance=16)
    for frames, shift in zip(spans, shifts, strict=True):
        densities = norm.logpdf(frames[:, None], gmm.means, gmm.variances**0.5).sum(axis=2)
        posteriors = softmax(densities + np.log(gmm.weights), axis=1)
        adapted = (posteriors.T @ frames + 16 * gmm.means) / (posteriors.sum(axis=0)[:, None] + 16)
        assert gmm.means + shift.reshape(3, 4) * gmm.variances**0.5 == pytest.approx(adapted, abs=1e-3)


@pytest.fixture
def planted():
    random = np.random.default_rng(1)
    loadings, factors = random.normal(0, 0.3, (8, 5, 3)), random.standard_normal((400, 3))
    counts = random.exponential(10, (400, 8)) * (np.arange(8) > 0)  # The first component is never reached.
    shifts = np.einsum("mdr,nr->nmd", loadings, factors)
    offsets = counts[..., None] * shifts + counts[..., None] ** 0.5 * random.standard_normal(shifts.shape)
    return counts.astype(np.float32), offsets.astype(np.float32), factors


def log_likelihood(model, counts, offsets):
    precisions = np.einsum("nm,mdr,mds->nrs", counts, model.loadings, model.loadings) + np.eye(model.rank)
    factors = model.ivectors(counts, offsets)
    return (np.einsum("nr,nrs,ns->n", factors, precisions, factors) - np.linalg.slogdet(precisions)[1]).sum() / 2


def test_em_raises_the_likelihood_and_finds_planted_factors(planted):
    counts, offsets, factors = planted
    models = [TotalVariability.start(counts, offsets, 3)]
    for _ in range(2):
        models.append(models[-1].improved(counts, offsets))
    assert (np.diff([log_likelihood(model, counts, offsets) for model in models]) > 0).all()
    ivectors = models[-1].ivectors(counts, offsets)
    assert (np.linalg.lstsq(ivectors, factors)[1] / len(factors) < 0.1).all()
    assert np.cov(ivectors.T) == pytest.approx(np.eye(3), abs=0.15)
    assert not models[-1].ivectors(0 * counts[:1], 0 * offsets[:1]).any()
