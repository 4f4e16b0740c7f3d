from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.svm import LinearSVC

from gmmrec.backend.design import Design
from gmmrec.backend.ridge import Ridge, active_set
from gmmrec.backend.vectors import Scaling, Vectors
from gmmrec.corpus.targets import Targets
from gmmrec.corpus.utterance import GivenLabels, Utterance
from gmmrec.errors import DataError
from gmmrec.systems.pooled.pools import plan_pools
from gmmrec.systems.pooled.training import _corpus_of


def design_of(vectors, speakers, training_rows=None, corpora=0):
    vectors = vectors.astype(np.float32)
    training, others = np.array_split(vectors[:training_rows], 3), [vectors[training_rows:]] if training_rows else []
    return Design.of(training, others, speakers, corpora + 0 * speakers, np.full(len(vectors), 5.0))


def targets_of(ages, speakers):
    return Targets(0 * speakers, ages, np.column_stack([ages, ages]), 0 * speakers, speakers)


@pytest.mark.parametrize("experts", [False, True])
def test_trials_are_those_of_a_fit_without_the_speaker_or_the_corpus(experts, monkeypatch):
    monkeypatch.setattr("gmmrec.backend.ridge.ROWS_AT_ONCE", 16)
    random = np.random.default_rng(0)
    vectors, speakers = random.normal(0, 0.2, (150, 30)), np.r_[random.integers(0, 60, 145), [60] * 5]
    wanted, importance = random.standard_normal((145, 1)), random.uniform(1, 5, 145)
    task_covariance = np.array([[1, 0.6], [0.6, 1]])[speakers[:145] % 2] if experts else None
    design = design_of(vectors, speakers, 145, speakers % 3)
    by_speaker, by_corpus = np.split(Ridge(design, importance, task_covariance).trials(wanted), 2)
    by_corpus = by_corpus[np.argsort(design.trials[150:])]
    for groups, outputs in ((speakers, by_speaker), (speakers % 3, by_corpus)):
        for group in np.unique(groups):
            without = Ridge(design, importance * (groups[:145] != group), task_covariance).fit(wanted)
            assert outputs[groups == group] == pytest.approx(without(vectors[groups == group]), abs=1e-3)


def test_a_corpus_is_left_out_only_for_the_groups_that_others_teach():
    speakers = np.arange(90)
    design, children = design_of(np.zeros((90, 2)), speakers, corpora=speakers // 30), (speakers < 20).astype(int)
    weights = design.trial_weights(children)
    assert np.bincount(design.trials, weights) == pytest.approx(np.ones(90))
    assert (weights[90:] > 0).tolist() == [False] * 20 + [True] * 70


def test_a_trial_without_its_corpus_is_also_without_its_speaker():
    speakers, corpora = np.r_[:40, 30:70], np.repeat([0, 1], 40)
    design = design_of(np.zeros((80, 2)), speakers, corpora=corpora)
    assert len(design.left_out_corpora) == 2
    for rows in design.left_out_corpora:
        assert not set(speakers[rows]) & set(np.delete(speakers, rows))


def test_equations_that_cannot_be_solved_are_reported():
    with pytest.raises(DataError, match="cannot be solved"):
        Ridge(design_of(np.ones((9, 2)), np.arange(9)), np.full(9, 1e30))


def test_ridge_on_the_active_set_is_a_support_vector_machine():
    random = np.random.default_rng(0)
    vectors = random.standard_normal((400, 5))
    classes = (vectors[:, 0] + 0.7 * random.standard_normal(400) > 0).astype(int)
    design, wanted, importance = design_of(vectors, np.arange(400)), np.eye(2)[classes], np.full(400, 0.05)
    weights = Ridge(design, importance * active_set(design, wanted, importance)).fit(wanted).weights
    machine = LinearSVC(C=0.025, intercept_scaling=2).fit(vectors, classes)
    assert weights[1] - weights[0] == pytest.approx(machine.coef_[0], abs=0.03)
    assert np.diff(Ridge(design, importance).fit(wanted).weights[:, 0]) < machine.coef_[0, 0] - 0.1


def test_scaling_gives_each_block_its_say_and_a_constant_none():
    random = np.random.default_rng(0)
    blocks = [random.normal(3, 1, (200, 50)) * random.uniform(1, 2, (200, 1)), random.normal(9, [1, 99, 0], (200, 3))]
    vectors = Vectors(blocks, np.ones(200), (3, 1), directions=1)
    scaled = Scaling.fit(vectors, np.split(vectors.joined(), [70]), np.ones(200)).apply(vectors.joined())
    assert np.square(scaled[:, :50]).sum(axis=1) == pytest.approx(0.75, abs=1e-4)
    assert scaled[:, 50:].var(axis=0) == pytest.approx([1 / 12, 1 / 12, 0], abs=1e-4)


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


def test_directories_are_one_corpus_if_they_name_it_or_are_its_parts():
    def corpus(path, name=""):
        labels = GivenLabels({}, path)
        labels.corpus = name
        return _corpus_of(Utterance("a", "a", None, labels=labels))

    assert corpus("x/train") == corpus("x/dev") != corpus("y/train")
    assert corpus("x/read") != corpus("x/vowels")
    assert corpus("x/read", "clinic") == corpus("x/vowels", "clinic")
