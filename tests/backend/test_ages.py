import numpy as np
import pytest

from gmmrec.backend.age_head import AgeHead
from gmmrec.backend.age_likelihood import AgeLikelihood, covariates_of
from gmmrec.backend.age_scale import YEARS, age_histogram, quantiles
from gmmrec.backend.design import Design
from gmmrec.corpus.targets import Targets


def exactly(ages):
    return np.column_stack([ages, ages])


def decades(ages):
    return ages[:, None] // 10 * 10 + [0, 9]


def fit_head(vectors, ranges, genders=0, corpora=0):
    speakers = np.arange(len(vectors))
    genders, corpora = genders + 0 * speakers, corpora + 0 * speakers
    design = Design.of([vectors.astype(np.float32)], [], speakers, corpora, np.full(len(vectors), 5.0))
    return AgeHead.fit(design, Targets(genders, ranges.mean(axis=1), ranges, genders, speakers), 0.1)


def coverage(distribution, ages):
    low, _, high = quantiles(distribution).T
    return ((low <= ages) & (ages <= high)).mean()


def trials(random, count):
    """Ages that crowd at the young end, and outputs that shrink towards the mean and are noisier for little speech."""
    ages, seconds = np.floor(np.minimum(18 + random.gamma(1.5, 11, count), 95)), random.choice([1.0, 30], count)
    outputs = 15 + 0.55 * ages + random.normal(0, np.where(seconds < 2, 5, 2))
    return ages, outputs, covariates_of(seconds, np.zeros(count))


def calibrated(count, label=exactly):
    ages, outputs, covariates = trials(np.random.default_rng(0), count)
    start = AgeLikelihood.before_trials(label(ages), np.ones(count))
    return start.calibrated(outputs, covariates, label(ages), np.ones(count))


@pytest.mark.parametrize("label", [exactly, decades])
def test_intervals_hold_nine_exact_ages_in_ten_at_every_length_even_when_learnt_from_ranges(label):
    ages, outputs, covariates = trials(np.random.default_rng(1), 20000)
    posterior = calibrated(3000, label).posterior(outputs, covariates)
    for among in (covariates[:, 0] > 0.5, covariates[:, 0] < 0.5):
        assert 0.87 < coverage(posterior[among], ages[among]) < 0.94
    assert posterior[:, 60:].sum(axis=1).mean() == pytest.approx((ages >= 60).mean(), abs=0.015)


@pytest.mark.parametrize("speakers", [3, 20, 500])
def test_less_speech_and_an_unfamiliar_voice_widen_the_interval(speakers):
    covariates = covariates_of(np.array([50, 5, 5.0]), np.array([0, 0, 1.0]))
    low, _, high = quantiles(calibrated(speakers).posterior(np.full(3, 35.0), covariates)).T
    assert (np.diff(high - low) > 0).all()


def test_a_higher_output_never_gives_a_lower_age():
    outputs = np.linspace(-20, 150, 200)
    ages = quantiles(calibrated(500).posterior(outputs, covariates_of(np.full(200, 5.0), np.zeros(200))))[:, 1]
    assert np.diff(ages).min() > -0.01


def test_a_range_in_a_prior_has_hard_ends_and_the_shape_that_it_is_given():
    histogram = age_histogram(np.array([[18.0, 65]]), np.ones(1), np.exp(-YEARS / 20))
    assert np.flatnonzero(histogram).tolist() == list(range(18, 66))
    assert histogram[20] / histogram[40] == pytest.approx(np.e)


def test_experts_learn_trends_that_run_opposite_ways_in_children_and_adults():
    random = np.random.default_rng(0)
    ages, genders = np.r_[random.integers(6, 15, 100), random.integers(20, 70, 200)], np.arange(300) % 2
    trend = np.where(ages < 16, (10 - ages) / 4, (ages - 45) / 25)
    vectors = np.column_stack([ages < 16, genders, trend]) + random.normal(0, 0.03, (300, 3))
    errors = np.abs(quantiles(fit_head(vectors, exactly(ages), genders)[1])[:, 1] - ages)
    assert errors[:100].mean() < 0.5
    assert errors[100:].mean() < 2.5


def test_an_open_range_does_not_pull_the_old_to_its_middle():
    random = np.random.default_rng(0)
    ages = random.integers(20, 70, 600)
    vectors = (ages[:, None] - 45) / 25 + random.normal(0, 0.05, (600, 1))
    ranges = np.where(((ages >= 50) & (np.arange(600) % 3 > 0))[:, None], [50, 120], exactly(ages))
    errors = quantiles(fit_head(vectors, ranges)[1])[:, 1] - ages
    assert np.abs(errors[ages >= 50]).mean() < 2


def test_calibrating_without_each_corpus_widens_the_interval_for_a_new_microphone():
    random = np.random.default_rng(0)
    ages, corpora = random.integers(20, 70, 1200), np.arange(1200) // 100
    microphones = np.column_stack([random.normal(0, 0.3, 12), np.eye(12) / 2])
    vectors = microphones[corpora] + np.eye(13)[0] * ((ages - 45) / 25 + random.normal(0, 0.05, 1200))[:, None]

    def on_new_corpora(told):
        head = fit_head(vectors[:600], exactly(ages[:600]), corpora=told)[0]
        return coverage(head(vectors[600:].astype(np.float32), np.full(600, 5.0)), ages[600:])

    assert on_new_corpora(corpora[:600]) > on_new_corpora(0) + 0.2


def test_one_range_for_everyone_does_not_shrink_the_interval_towards_its_middle():
    vectors = np.random.default_rng(0).normal(0, 0.2, (60, 20))
    head, distribution = fit_head(vectors, np.tile([20.0, 29], (60, 1)))
    assert np.abs(quantiles(distribution) - quantiles(head.prior[None])).max() < 0.1
    assert coverage(distribution, 20 + np.arange(60) % 10) >= 0.8


def test_an_open_range_in_the_training_labels_holds_few_centenarians():
    ranges = np.r_[exactly(20.0 + np.arange(1000) % 40), [[60, 120]] * 1000]
    assert age_histogram(ranges, np.ones(2000))[100:].sum() < 0.005
