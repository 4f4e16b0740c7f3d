import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import roc_auc_score, roc_curve

import gmmrec
from gmmrec.corpus.targets import Targets
from gmmrec.corpus.task import Group, Task
from gmmrec.evaluation.decisions import Detection, detections
from gmmrec.evaluation.outcomes import Outcomes


@given(st.lists(st.tuples(st.integers(0, 6), st.booleans()), max_size=30), st.sampled_from([0, 0.1, 0.5]))
def test_the_figures_are_those_of_scikit_learns_curve_even_with_ties(rows, limit):
    steps, truth = np.array([*rows, (3, True), (4, False)]).T
    scores, truth = steps / 6, truth == 1
    decision = Detection("class", scores, truth, np.arange(len(truth)) // 2).judge([limit])
    false_alarms, hits, _ = roc_curve(truth, scores, drop_intermediate=False)
    assert decision.area_under_roc.value == pytest.approx(roc_auc_score(truth, scores))
    assert decision.equal_error_rate.value == pytest.approx(np.interp(1, false_alarms + hits, false_alarms))
    (point,) = decision.operating_points
    assert point.false_alarms.value == (scores[~truth] >= point.threshold.value).mean() <= limit
    assert point.misses.value == pytest.approx(1 - hits[false_alarms <= limit].max())


def test_the_intervals_hold_the_true_rate_and_threshold():
    truth = np.arange(2000) % 2 == 1
    scores = stats.norm.cdf(np.random.default_rng(1).normal(np.where(truth, 1, -1)))
    decision = Detection("class", scores, truth, np.arange(2000)).judge([0.05])
    rate, threshold = decision.equal_error_rate, decision.operating_points[0].threshold
    assert rate.low < stats.norm.cdf(-1) < rate.high < rate.low + 0.04
    assert threshold.low < stats.norm.cdf(stats.norm.ppf(0.95) - 1) < threshold.high < threshold.low + 0.12


def test_perfect_separation_of_few_speakers_promises_little():
    decision = Detection("class", np.arange(10) / 10, np.arange(10) >= 5, np.arange(10)).judge([0.01])
    (point,) = decision.operating_points
    assert (decision.equal_error_rate.value, point.false_alarms.value, point.threshold.value) == (0, 0, 0.45)
    assert decision.equal_error_rate.high > 0.3 and point.false_alarms.high > 0.5 and point.threshold.high == 1


def test_a_probability_that_never_varies_is_at_chance_but_not_for_certain():
    rate = Detection("class", np.full(10, 0.7), np.arange(10) >= 5, np.arange(10)).judge([]).equal_error_rate
    assert (rate.low, rate.value, rate.high) == pytest.approx((0.346, 0.5, 0.654), abs=1e-3)


def test_a_range_that_spans_the_age_and_a_row_without_frames_are_left_out():
    ranges = np.array([[13, 17], [13, 19], [18, 18], [17.5, 17.5], [20, 29], [40, 40]])
    targets = Targets(np.array([0, 0, 1, 0, 1, 1]), ranges.mean(axis=1), ranges, np.full(6, -1), np.arange(6))
    scores = np.arange(6)[:, None] / 10
    outcomes = Outcomes([*"abcdef"], targets, [], np.arange(6) < 5, np.ones(6), scores * [1, 1], None, None, scores)
    found = detections(Task("voice", (Group("hoarse"), Group("clear"))), outcomes, [18])
    assert list(found) == ["hoarse", "clear", "at least 18"]
    assert found["at least 18"].scores.tolist() == [0, 0.2, 0.3, 0.4]
    assert found["at least 18"].is_target.tolist() == [False, True, False, True]


def test_a_threshold_for_an_age_does_what_it_says(cli, age_model, voices):
    options = ["--json", "--at-least", "40", "--at-least", "110", "--false-alarm-rate", "0.1"]
    decisions = json.loads(cli("evaluate", age_model, voices / "test", *options).stdout)["per_utterance"]["decisions"]
    rows = gmmrec.evaluate(age_model, voices / "test", at_least=40).predictions()
    half, chosen = decisions["at least 40"]["operating_points"]
    assert (half["threshold"]["value"], chosen["false_alarm_limit"]) == (0.5, 0.1)
    for point in (half, chosen):
        yeses = [row["at_least_40"] >= point["threshold"]["value"] for row in rows if row["true_age"] < 40]
        assert np.mean(yeses) == pytest.approx(point["false_alarms"]["value"])
    assert decisions["at least 40"]["area_under_roc"]["value"] > 0.6
    assert (decisions["at least 110"]["targets"], decisions["at least 110"]["equal_error_rate"]) == (0, None)


def test_impossible_questions_are_refused(cli, gender_model, age_model, voices):
    for model, option, value, message in (
        (gender_model, "--at-least", 18, "for gender"),
        (age_model, "--at-least", "nan", "an age lies"),
        (gender_model, "--false-alarm-rate", 5, "0.05 for 5 %"),
    ):
        assert message in cli("evaluate", model, voices / "test", option, value, status=2).stderr
