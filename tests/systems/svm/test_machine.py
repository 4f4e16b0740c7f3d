from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from gmmrec.audio.noise import seeded
from gmmrec.runtime.storage.archive import read_archive, write_archive
from gmmrec.runtime.storage.records import from_tree, to_tree
from gmmrec.systems.svm.machine import RbfMachine
from gmmrec.systems.svm.search import search
from gmmrec.systems.svm.solvers import Approximation, Sample, balanced_weights, fit_exact


def rings(name, count, classes, dimension=2):
    """Classes that no plane separates, far from the origin and on unequal scales."""
    random, labels = seeded(name), np.arange(count) % classes
    directions = random.normal(size=(count, dimension))
    points = directions / np.linalg.norm(directions, axis=1, keepdims=True) * random.normal(labels + 1, 0.3)[:, None]
    return Sample((50 + points * np.arange(1, dimension + 1)).astype(np.float32), labels, np.arange(count), classes)


def accuracy(machine, sample):
    return np.mean(machine.decisions(sample.points).argmax(axis=1) == sample.labels)


@pytest.mark.parametrize(("classes", "dimension"), [(2, 1), (3, 12), (5, 49)])
def test_the_stored_svm_gives_scikit_learns_decision_values(classes, dimension, tmp_path):
    sample, new = rings("train", 300, classes, dimension), rings("new", 101, classes, dimension).points
    write_archive(tmp_path / "svm", to_tree(fit_exact(sample, 2.0, 1 / dimension)))
    values = from_tree(RbfMachine, read_archive(tmp_path / "svm")).decisions(new)
    for label in range(classes):
        theirs = make_pipeline(StandardScaler(), SVC(C=2.0, gamma=1 / dimension, class_weight="balanced"))
        theirs.fit(sample.points.astype(float), sample.labels == label)
        np.testing.assert_allclose(values[:, label], theirs.decision_function(new.astype(float)), atol=3e-3)


def test_a_point_far_from_all_others_gets_the_offsets():
    machine = fit_exact(rings("train", 90, 3), 1.0, 1.0)
    np.testing.assert_allclose(machine.decisions(np.full((1, 2), 1e6))[0], machine.offsets, atol=1e-6)


@pytest.mark.parametrize(("classes", "count"), [(2, 7), (7, 4500)])
def test_the_loss_and_its_gradient_follow_their_formulas(classes, count):
    sample, random = rings("train", count, classes, 3), seeded("machine")
    points, mean, deviation = sample.standardised()
    costs = balanced_weights(sample.counts)
    machines = costs.shape[1]
    machine = RbfMachine(
        mean, deviation, 0.4, random.normal(size=(21, 3)), random.normal(size=(21, machines)), np.full(machines, 0.3)
    )
    design = np.column_stack([rbf_kernel(points, machine.centres, 0.4), np.ones(count)])
    sides = np.where(sample.labels[:, None] == np.arange(machines), 1, -1)
    misses = np.maximum(1 - sides * (design @ np.vstack([machine.coefficients, machine.offsets])), 0)
    paid = costs[sample.labels] * misses
    expected = np.vstack([design.T @ (-2 * sides * paid), (paid * misses).sum(axis=0)])
    np.testing.assert_allclose(machine.squared_hinge(costs, sample.points, sample.labels), expected, atol=2e-4)


@pytest.mark.parametrize("classes", [2, 4])
def test_the_approximation_is_as_accurate_as_the_exact_svm(classes):
    sample, new = rings("train", 1200, classes), rings("new", 4000, classes)
    exact = accuracy(fit_exact(sample, 2.0, 2.0), new)
    assert exact > 0.85
    assert accuracy(Approximation(sample, 2.0, 96).fit(2.0), new) > exact - 0.015


def test_the_approximation_learns_from_data_beyond_its_sample():
    whole, new = rings("train", 6000, 3), rings("new", 3000, 3)
    sample = replace(whole[:300], labels=seeded("shuffle").permutation(whole.labels[:300]))
    solver = Approximation(sample, 2.0, 64)
    assert accuracy(solver.fit(2.0), new) < 0.55
    assert accuracy(solver.fit(2.0, lambda loss: loss(whole.points, whole.labels), whole.counts), new) > 0.85


def test_a_rare_class_is_not_given_up():
    sample, new = rings("train", 1500, 2), rings("new", 2000, 2)
    sample = sample[(sample.labels == 0) | (sample.rows < 120)]
    for machine in (fit_exact(sample, 0.5, 0.5), Approximation(sample, 0.5, 64).fit(0.5)):
        assert accuracy(machine, new[new.labels == 1]) > 0.85


def test_the_search_takes_the_best_setting_and_never_trains_on_its_fold():
    sample, seen = rings("train", 300, 3), []
    folds = [np.arange(300) // 100 == fold for fold in range(3)]

    def solver(part, gamma):
        seen.append(set(part.rows // 100))
        return lambda cost: fit_exact(part, 2.0, 1.0 if (cost, gamma) == (8.0, 0.125) else 1e-5)

    choice = search(sample, folds, solver, None, None)
    assert (choice.cost, choice.gamma) == (8.0, 0.125) and choice.mean_recall > 0.8
    assert seen == [{1, 2}, {0, 2}, {0, 1}] * 3


@pytest.mark.parametrize("damage", [{"gamma": 0.0}, {"mean": np.zeros(3)}, {"offsets": np.zeros(7)}])
def test_parts_that_do_not_fit_are_refused(damage):
    with pytest.raises(ValueError, match="SVM"):
        replace(fit_exact(rings("train", 60, 3), 1.0, 1.0), **damage)
