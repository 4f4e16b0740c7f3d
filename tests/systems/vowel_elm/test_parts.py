import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC

from gmmrec.systems.vowel_elm.classifiers import Classifier, ClassifierSettings, Points
from gmmrec.systems.vowel_elm.experts import Teacher, Vowels, measure_recalls
from gmmrec.systems.vowel_elm.fuzzy import FuzzyOr
from gmmrec.systems.vowel_elm.sorter import VowelSorter, discover_vowels

# Two classifiers on three classes. Stretched from 0 to 1 they are (1, 0.05, 0) and (0, 1, 0.1).
OUTPUTS = np.array([[[3.0, 1.1, 1.0], [-1.0, 0.0, -0.9]]])
RECALLS = np.array([[0.2, 0.8, 0.5], [0.4, 0.4, 0.25]])
BOTH = np.ones((1, 2), bool)
# Their leads are 0.95 and 0.9: one and two sigmas short of 1.
FIRST, SECOND = math.exp(-0.5), math.exp(-2)


def test_the_papers_fusion_on_a_worked_example():
    # Class 0 belongs to the second classifier, the others to the first, which gives class 1 a membership of 0.05.
    fused = FuzzyOr(sharpness=None, confidence="best")(OUTPUTS, BOTH, RECALLS)
    np.testing.assert_allclose(fused, [[0, (0.6 + 0.4 / 2) * 0.05 * FIRST, 0]], atol=1e-9)


def test_graded_confidence_on_the_same_example():
    expected = [
        0.6 * 0.5 + 0.4 / 2 * FIRST * 0.5,  # A global confidence of 0.5 caps the first classifier's 0.61.
        0.6 * SECOND + 0.4 / 2 * (0.05 * FIRST + SECOND * 0.5),
        0.6 * 0.1 * SECOND + 0.4 / 2 * 0.1 * SECOND * 0.5,
    ]
    np.testing.assert_allclose(FuzzyOr(sharpness=None)(OUTPUTS, BOTH, RECALLS), [expected], atol=1e-9)


@given(st.integers(1, 6), st.integers(2, 9), st.sampled_from([None, 0.01, 30]), st.sampled_from(["best", "graded"]))
def test_a_vowel_heard_alone_decides_alone(vowels, classes, sharpness, confidence):
    random = np.random.default_rng([vowels, classes])
    outputs, recalls = random.normal(size=(vowels, vowels, classes)), random.uniform(0.01, 1, (vowels, classes))
    heard = np.eye(vowels, dtype=bool)
    fused = FuzzyOr(sigma=0.03, sharpness=sharpness, confidence=confidence)(outputs, heard, recalls)
    np.testing.assert_array_equal(fused.argmax(axis=1), outputs[heard].argmax(axis=1))


def points(count, random):
    values = random.normal(size=(count, 4)) / 2
    classes = (values[:, 0] > 0).astype(int) + (values[:, 1] > 0)
    return Points(values, np.eye(3)[classes], random.uniform(0.5, 1.5, count))


def fitted(data, **settings):
    settings = ClassifierSettings(**settings)
    return Classifier.member(settings.classifier).fit(data, settings, np.random.default_rng(0))


@pytest.mark.parametrize("count", [20, 90])
@pytest.mark.parametrize(
    ("activation", "unit"), [("sigmoid", lambda x: 1 / (1 + np.exp(-x))), ("hardlim", lambda x: x > 0), ("sin", np.sin)]
)
def test_the_elm_is_ridge_regression_on_textbook_units(count, activation, unit):
    random = np.random.default_rng(1)
    data, queries = points(count, random), random.normal(size=(9, 4))
    machine = fitted(data, activation=activation, hidden=40)
    weights = machine.inputs / 127
    seen, asked = (unit(values @ weights[:-1] * math.sqrt(3) + weights[-1]) * 1.0 for values in (data.values, queries))
    energy = data.weights @ np.square(seen - np.average(seen, 0, data.weights)).sum(axis=1) / count
    oracle = Ridge(0.3 * energy).fit(seen, data.wanted, data.weights)
    np.testing.assert_allclose(machine(queries), oracle.predict(asked), atol=1e-6)


def test_the_baselines_agree_with_scikit_learn():
    random = np.random.default_rng(2)
    data, queries = points(80, random)._replace(weights=np.ones(80)), random.normal(size=(200, 4))
    classes = data.wanted.argmax(axis=1)
    neighbours, machine = KNeighborsClassifier(20).fit(data.values, classes), LinearSVC().fit(data.values, classes)
    np.testing.assert_allclose(fitted(data, classifier="knn")(queries), neighbours.predict_proba(queries))
    np.testing.assert_allclose(fitted(data, classifier="svm")(queries), machine.decision_function(queries), atol=1e-3)


def test_global_confidence_comes_from_speakers_that_the_expert_has_not_met():
    random = np.random.default_rng(3)
    speakers = np.repeat(np.arange(120), 3)
    frames = random.normal(size=(120, 100))[speakers]  # They tell the speaker, and nothing about the class.
    data = Vowels(frames, 0 * speakers, speakers % 2, speakers, speakers % 3)
    teacher = Teacher(ClassifierSettings(), np.ones(100), np.ones(2))
    assert (teacher.fit(data)(frames).argmax(axis=1) == data.classes).mean() > 0.95
    assert measure_recalls([teacher.cross_validate(data)]).mean() < 0.65


def test_vowels_are_discovered_in_spite_of_larger_differences_between_speakers():
    random = np.random.default_rng(4)
    speakers, vowels = np.repeat(np.arange(20), 30), np.arange(600) % 3
    frames = random.normal(0, 0.2, (600, 8)) + np.outer(vowels, [3, 0, 0, 0, 0, 0, 0, 0])
    frames[:, 1] += random.normal(0, 8, 20)[speakers]
    found = discover_vowels(frames, speakers, 3)
    np.testing.assert_array_equal(found, vowels)
    assert adjusted_rand_score(VowelSorter.fit(frames, found)(frames), vowels) == 1
