from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.svm import LinearSVC

from gmmrec.backend.backend import Backend
from gmmrec.backend.ridge import Design, active_set, fit_ridge
from gmmrec.backend.scores import HeldOut, Scores
from gmmrec.backend.vectors import Scaling, Vectors
from gmmrec.corpus.targets import Targets
from gmmrec.corpus.task import Group, Task
from gmmrec.model.age_intervals import AgeIntervals
from gmmrec.systems.pooled.pools import plan_pools


def design_of(vectors, speakers, training_rows=None):
    vectors = vectors.astype(np.float32)
    others = [vectors[training_rows:]] if training_rows else []
    return Design.of(np.array_split(vectors[:training_rows], 3), others, speakers, np.full(len(vectors), 5.0))


def targets_of(ages, speakers, genders=None):
    genders = np.zeros(len(ages), int) if genders is None else genders
    return Targets(genders, ages, np.column_stack([ages, ages]), genders, speakers)


@pytest.mark.parametrize("experts", [False, True])
def test_held_out_outputs_are_those_of_a_fit_without_the_speaker(experts):
    random = np.random.default_rng(0)
    vectors, speakers = random.normal(0, 0.2, (50, 30)), np.r_[random.integers(0, 12, 45), [12] * 5]
    wanted, importance = random.standard_normal((45, 1)), random.uniform(1, 5, 45)
    task_covariance = np.array([[1, 0.6], [0.6, 1]])[speakers[:45] % 2] if experts else None
    design = design_of(vectors, speakers, 45)
    held_out = fit_ridge(design, wanted, importance, task_covariance)[1]
    for speaker in np.unique(speakers):
        without = fit_ridge(design, wanted, importance * (speakers[:45] != speaker), task_covariance)[0]
        assert held_out[speakers == speaker] == pytest.approx(without(vectors[speakers == speaker]), abs=1e-3)


def test_ridge_on_the_rows_near_the_border_is_a_support_vector_machine():
    random = np.random.default_rng(0)
    vectors = random.standard_normal((400, 5))
    classes = (vectors[:, 0] + 0.7 * random.standard_normal(400) > 0).astype(int)
    design, wanted, importance = design_of(vectors, np.arange(400)), np.eye(2)[classes], np.full(400, 0.05)
    weights = fit_ridge(design, wanted, importance * active_set(design, wanted, importance))[0].weights
    machine = LinearSVC(C=0.025, intercept_scaling=2).fit(vectors, classes)
    assert weights[1] - weights[0] == pytest.approx(machine.coef_[0], abs=0.03)
    assert np.diff(fit_ridge(design, wanted, importance)[0].weights[:, 0]) < machine.coef_[0, 0] - 0.1


def test_scaling_gives_each_block_its_say_and_a_constant_none():
    random = np.random.default_rng(0)
    blocks = [random.normal(3, 1, (200, 50)) * random.uniform(1, 2, (200, 1)), random.normal(9, [1, 99, 0], (200, 3))]
    vectors = Vectors(blocks, np.ones(200), (3, 1), directions=1)
    scaled = Scaling.fit(vectors, np.split(vectors.joined(), [70]), np.ones(200)).apply(vectors.joined())
    assert np.square(scaled[:, :50]).sum(axis=1) == pytest.approx(0.75, abs=1e-4)
    assert scaled[:, 50:].var(axis=0) == pytest.approx([1 / 12, 1 / 12, 0], abs=1e-4)


def test_experts_learn_trends_that_run_opposite_ways_in_children_and_adults():
    random = np.random.default_rng(0)
    ages, genders = np.r_[random.uniform(6, 14, 100), random.uniform(20, 70, 200)], np.arange(300) % 2
    trend = np.where(ages < 16, (10 - ages) / 4, (ages - 45) / 25)
    vectors = np.column_stack([ages < 16, genders, trend]) + random.normal(0, 0.03, (300, 3))
    scaling = Scaling((3,), np.ones(1), 0, np.zeros(3, np.float32), np.ones(3, np.float32))
    task, targets = Task("age", (Group("f", "f"), Group("m", "m")), True), targets_of(ages, np.arange(300), genders)
    scores = Backend.fit(task, scaling, design_of(vectors, np.arange(300)), targets, 0.1, False)[1].scores
    assert np.abs(scores.ages - ages)[:100].mean() < 0.5
    assert np.abs(scores.ages - ages)[100:].mean() < 2.5
    assert (scores.classes.argmax(axis=1) == genders).all()


@pytest.mark.parametrize("limit", [20, 150, 10000])
def test_pools_keep_to_their_limit_and_to_one_speaker_and_favour_the_rare(limit):
    speakers = np.repeat(np.arange(40), np.arange(40) % 5 + 1)
    used = np.arange(len(speakers)) != 7
    examples = SimpleNamespace(used=used, targets=targets_of(np.where(speakers < 4, 70.0, 25.0), speakers))
    plans = plan_pools(examples, limit, copies=3)
    pools = [[tuple(plan.rows[plan.pools == pool]) for pool in np.unique(plan.pools)] for plan in plans]
    assert sum(map(len, pools)) == min(limit, 3 * (40 + used.sum() - 8))
    assert all(len(set(copy)) == len(copy) for copy in pools)
    assert all(len(set(speakers[list(rows)])) == 1 and 7 not in rows for copy in pools for rows in copy)
    assert set(range(4 if limit == 20 else 40)) <= set(speakers[plans[0].rows])


def guesses(random, count):
    """Errors that are skewed, tiny for children, and larger for little speech."""
    estimates, seconds = random.choice([9.0, 24, 50], count), random.choice([1.0, 30], count)
    spread = np.where(estimates < 10, 0.03, 0.15) * np.where(seconds < 2, 1.8, 1)
    ages = estimates * np.exp(spread * random.gumbel(-0.3, 1, count))
    return HeldOut(Scores(np.zeros((count, 0)), seconds, estimates), targets_of(ages, np.arange(count)))


def inside(intervals, held_out):
    low, _, high = intervals.quantiles(held_out.scores).T
    return (low <= held_out.targets.ages) & (held_out.targets.ages <= high)


def test_intervals_cover_nine_in_ten_at_every_age_and_length():
    random = np.random.default_rng(0)
    intervals, new = AgeIntervals.fit(guesses(random, 3000)), guesses(random, 20000)
    for estimate in (9, 24, 50):
        for seconds in (1, 30):
            among = (new.scores.ages == estimate) & (new.scores.seconds == seconds)
            assert 0.86 < inside(intervals, new)[among].mean() < 0.94


@pytest.mark.parametrize("speakers", [3, 20])
def test_intervals_from_few_speakers_still_narrow_with_speech_and_hold_the_estimate(speakers):
    intervals = AgeIntervals.fit(guesses(np.random.default_rng(0), speakers))
    low, estimate, high = intervals.quantiles(Scores(np.zeros((3, 0)), np.array([0.5, 5, 50]), np.full(3, 30.0))).T
    assert (np.diff(high - low) < 0).all()
    assert ((low >= 0) & (low < estimate) & (estimate < high)).all()
