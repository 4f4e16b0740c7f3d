import numpy as np
import pytest
from scipy.special import softmax

from gmmrec.backend.age_scale import quantiles
from gmmrec.backend.scores import Scores
from gmmrec.corpus.targets import Targets
from gmmrec.corpus.task import find_grouping
from gmmrec.model.calibration import ClassCalibration
from gmmrec.model.group_ages import GroupAges


def test_planted_overconfidence_is_undone():
    random = np.random.default_rng(0)
    scores, seconds = random.normal(0, 8, (6000, 3)), random.choice([1.0, 20.0], 6000)
    truth = softmax(0.3 * (seconds / (seconds + 2))[:, None] * scores, axis=1)
    classes = (truth.cumsum(axis=1) < random.random((6000, 1))).sum(axis=1)
    fitted = ClassCalibration.fit(scores, seconds, classes, np.arange(6000))
    assert np.abs(fitted.probabilities(scores, seconds) - truth).mean() < 0.01


@pytest.mark.parametrize("sign", [1, -1, 0])
def test_a_few_speakers_give_no_certainty_and_never_change_the_decision(sign):
    scores, seconds = np.array([[5.0, -5.0], [-5.0, 5.0]] * 2), np.full(4, 3.0)
    fitted = ClassCalibration.fit(sign * scores, seconds, np.array([0, 1, 0, 1]), np.arange(4))
    probabilities = fitted.probabilities(scores, seconds)
    assert probabilities.argmax(axis=1).tolist() == [0, 1, 0, 1]
    assert sign == 0 or probabilities.max() < 0.95


def test_the_age_is_the_posterior_median():
    ages = GroupAges.fit(find_grouping("age25"), None, None)
    low, median, high = quantiles(ages.distribution(Scores(np.log([[0.25, 0.5, 0.25]]), np.ones(1))))[0]
    # A fifth into 9-30, half way through 31-55, four fifths into 56-79.
    assert (low, median, high) == pytest.approx((8.5 + 22 / 5, 43, 55.5 + 24 * 4 / 5))


def test_an_open_ended_group_has_ages_that_people_reach():
    shares = GroupAges.fit(find_grouping("decades"), None, None).histograms
    assert shares[1, 20:30] == pytest.approx(0.1)
    assert 75 <= np.searchsorted(shares[-1].cumsum(), 0.5) <= 79
    assert 0 < shares[-1, 100:].sum() < 0.01


def test_a_group_learns_a_range_as_all_its_years_and_an_exact_age_as_its_completed_year():
    ranges, classes = np.array([[20, 29]] * 50 + [[39.8, 39.8]]), np.r_[[1] * 50, 2]
    targets = Targets(classes, ranges.mean(axis=1), ranges, 0 * classes, np.arange(51))
    shares = GroupAges.fit(find_grouping("decades"), targets, None).histograms
    assert shares[1, 20:30] == pytest.approx(0.1)
    assert shares[2, 39] == pytest.approx(0.55)
