import numpy as np
import pytest

from gmmrec.audio.noise import seeded
from gmmrec.backend.fusion import AgeFusion, ClassFusion, weighted_sum
from gmmrec.runtime.probability import log_softmax

COUNT = 4000
SPEAKERS = np.arange(COUNT)


@pytest.mark.parametrize("weights", [(0.6, 0.4), (3, 2)])
def test_the_weighted_sum_by_hand(weights):
    pitch, mfcc = np.log([[0.5, 0.3, 0.2]]), np.log([[0.1, 0.8, 0.1]])
    np.testing.assert_allclose(np.exp(weighted_sum([pitch + 7, mfcc - 900], weights)), [[0.34, 0.5, 0.16]])


def test_the_weighted_product_by_hand():
    members = np.array([[[0.8, 0.25], [0.2, 0.75]]])  # Odds of 4 and of 1/3.
    np.testing.assert_allclose(ClassFusion(np.array([0.5, 1.0]))(members), [[0.4, 0.6]])


def witness(classes, name, confidence=1.0):
    """With a confidence of 1, the exact posterior of a noisy look at the class."""
    look = np.eye(3)[classes] + seeded(name).normal(size=(len(classes), 3))
    return np.exp(log_softmax(confidence * look))


def test_independent_members_are_weighted_back_to_their_true_confidence():
    classes = seeded("classes").integers(3, size=COUNT)
    members = np.stack([witness(classes, "a"), witness(classes, "b", 2), witness(classes, "c", -1)], axis=2)
    fusion = ClassFusion.fit(members, classes, SPEAKERS)
    np.testing.assert_allclose(fusion.weights, [1, 0.5, 0], atol=0.07)
    fused = fusion(members)
    right = np.mean(fused.argmax(axis=1) == classes)
    assert right > np.mean(members.argmax(axis=1) == classes[:, None], axis=0).max() + 0.08
    assert fused.max(axis=1).mean() == pytest.approx(right, abs=0.02)


def test_a_member_given_twice_is_not_believed_twice():
    classes = seeded("classes").integers(3, size=COUNT)
    members = np.stack([witness(classes, "a")] * 2, axis=2)
    assert ClassFusion.fit(members, classes, SPEAKERS).weights.sum() == pytest.approx(1, abs=0.07)


def test_members_that_only_mislead_give_no_confidence():
    classes = seeded("classes").integers(3, size=COUNT)
    members = np.stack([witness(classes, name, -1) for name in "ab"], axis=2)
    np.testing.assert_allclose(ClassFusion.fit(members, classes, SPEAKERS)(members), 1 / 3, atol=0.01)


def test_ages_are_weighted_by_inverse_variance_and_the_interval_holds_nine_in_ten():
    def answers(name):
        ages = seeded(name).uniform(30, 70, COUNT)
        estimates = ages[:, None] + seeded(name, "errors").normal(0, (3, 6), (COUNT, 2))
        return estimates[:, None] + np.array([-1, 0, 1])[:, None], ages

    fusion = AgeFusion.fit(*answers("held out"), SPEAKERS)
    np.testing.assert_allclose(fusion.weights, [0.8, 0.2], atol=0.03)
    members, ages = answers("new")
    low, _, high = fusion(members).T
    assert np.mean((low <= ages) & (ages <= high)) == pytest.approx(0.9, abs=0.02)
