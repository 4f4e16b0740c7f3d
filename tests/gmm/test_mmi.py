import numpy as np
import pytest
from scipy.special import log_softmax, logsumexp
from scipy.stats import norm

from gmmrec.gmm.ml import Floors, MlSettings, train_ml
from gmmrec.gmm.mmi import Criterion, MmiSettings, MmiState, collect, measure, train_mmi, update
from gmmrec.gmm.model import Gmm, Hmm
from gmmrec.gmm.statistics import Statistics
from gmmrec.gmm.topology import Topology
from gmmrec.runtime.batch import Batch
from gmmrec.runtime.parallel.shards import Shards

CRITERION = Criterion(3.0, np.log([0.5, 0.3, 0.2]), np.array([0.7, 1.0, 1.6]))
NO_FLOORS = Floors(np.zeros(1))


def overlapping_classes(seed, count=30):
    random, labels = np.random.default_rng(seed), np.arange(count) % 3
    matrices = [random.normal(0.3 * label + random.normal(0, 0.3), 1, (random.integers(20, 60), 3)) for label in labels]
    return Shards([Batch.of(matrices).labelled(labels)])


def objective(parameters, batch):
    """The sum whose gradient the statistics follow, in float64 and from the definition."""
    total = 0.0
    for x, label in zip(batch, batch.labels, strict=True):
        densities = [np.log(w) + norm.logpdf(x[:, None], m, np.sqrt(v)).sum(axis=2) for w, m, v in parameters]
        scores = np.array([logsumexp(d, axis=1).sum() for d in densities]) + (len(x) - 1) * np.log(0.9) + np.log(0.1)
        posterior = log_softmax(CRITERION.scale * scores / len(x) + CRITERION.log_priors)[label]
        total += CRITERION.weights[label] * len(x) / CRITERION.scale * posterior
    return total


def test_statistics_are_the_gradient_of_the_objective(random_gmm):
    random, shards = np.random.default_rng(0), overlapping_classes(1, 9)
    batch, gmms = shards.items[0], [random_gmm(random, 2, 3) for _ in range(3)]
    pairs, (reported, *_) = collect(shards, [Hmm.one_state(gmm, 0.1) for gmm in gmms], CRITERION)
    parameters = [[gmm.weights.copy(), gmm.means.copy(), gmm.variances.copy()] for gmm in gmms]
    weighted_frames = CRITERION.weights[batch.labels] @ batch.lengths
    assert reported == pytest.approx(objective(parameters, batch) * CRITERION.scale / weighted_frames, rel=1e-5)
    for gmm, ((numerator, denominator),), own in zip(gmms, pairs, parameters, strict=True):
        n, x, s = (a - b for a, b in zip(vars(numerator).values(), vars(denominator).values(), strict=True))
        squares = s - 2 * gmm.means * x + n[:, None] * gmm.means**2
        gradients = [
            n / gmm.weights,
            (x - n[:, None] * gmm.means) / gmm.variances,
            (squares / gmm.variances - n[:, None]) / (2 * gmm.variances),
        ]
        for values, gradient in zip(own, gradients, strict=True):
            for place in np.ndindex(values.shape):
                values[place] += 1e-5
                above = objective(parameters, batch)
                values[place] -= 2e-5
                below = objective(parameters, batch)
                values[place] += 1e-5
                assert gradient[place] == pytest.approx((above - below) / 2e-5, rel=2e-3, abs=5e-3)


def one_gaussian(count, mean, variance):
    return Statistics(np.array([count]), np.array([[count * mean]]), np.array([[count * (variance + mean**2)]]))


def test_update_matches_a_worked_example():
    # I-smoothing doubles the numerator to n = 20, x = 20, s = 40; the denominator has 5, -5, 10; D = 2 * 5.
    gmm = Gmm(np.ones(1), np.zeros((1, 1)), np.ones((1, 1)))
    settings = MmiSettings(mmi_smoothing=10)
    new = update(gmm, one_gaussian(10.0, 1, 1), one_gaussian(5.0, -1, 1), NO_FLOORS, settings)
    assert new.means[0, 0] == pytest.approx(25 / 25)
    assert new.variances[0, 0] == pytest.approx(40 / 25 - 1)


@pytest.mark.parametrize("counts", [(0.0, 0.0), (0.0, 50.0), (1.0, 500.0), (50.0, 0.0)])
def test_variances_stay_positive_without_a_floor(counts):
    gmm = Gmm(np.ones(1), np.zeros((1, 1)), np.ones((1, 1)))
    settings = MmiSettings(mmi_caution=0.01, mmi_weights=False)
    new = update(gmm, one_gaussian(counts[0], 0, 0.1), one_gaussian(counts[1], 3, 9), NO_FLOORS, settings)
    assert new.variances[0, 0] > 0


def run(dev=None, state=None, **settings):
    shards = overlapping_classes(2)
    *_, ml = train_ml(shards, 3, MlSettings(mixtures=3, passes=3))
    return list(
        train_mmi(shards, dev, CRITERION, ml.floors, MmiSettings(**settings), state or MmiState(ml.hmms, ml.hmms))
    )


def test_objective_rises_and_all_three_kinds_of_parameter_move():
    states = run(mmi=6)
    assert np.diff([done.objective for done in states[-1].iterations]).min() > 0
    assert states[-1].best_iteration == 6
    for name in ("weights", "means", "variances"):
        assert not np.allclose(getattr(states[0].hmms[0].gmm, name), getattr(states[-1].best[0].gmm, name))


def test_dev_picks_the_iteration():
    states = run(overlapping_classes(2).derive(lambda batch: batch.labelled(2 - batch.labels)), mmi=25)
    best = int(np.argmin([done.dev_cost for done in states[-1].iterations]))
    assert best < 25
    assert states[-1].best_iteration == best
    assert states[-1].best is states[best].hmms


def test_the_expected_cost_matches_a_worked_example():
    batch = Batch.of([np.zeros((5, 1)), np.zeros((9, 1))]).labelled(np.array([0, 1]))
    criterion = Criterion(1, np.zeros(2), np.array([1.0, 3.0]), np.array([[0.0, 10.0], [2.0, 0.0]]))
    sums, totals = criterion.tally(np.log([[0.8, 0.2], [0.5, 0.5]]), batch)
    assert sums[2] / totals[2] == pytest.approx((1 * 0.2 * 10 + 3 * 0.5 * 2) / 4)


def test_overshooting_steps_are_damped():
    objectives = [done.objective for done in run(mmi=30, mmi_caution=0.05, mmi_smoothing=0)[-1].iterations]
    assert np.diff(objectives).min() < 0
    assert objectives[-1] > objectives[0]


def test_resuming_gives_the_same_model():
    states = run(mmi=4)
    for state in states:
        assert run(state=state, mmi=4)[-1].iterations == states[-1].iterations


def test_with_several_states_too_the_statistics_are_the_gradient(random_gmm):
    random, shards = np.random.default_rng(0), overlapping_classes(1, 9)
    batch, transitions = shards.items[0], Topology(2, "ergodic").matrix()
    hmms = [Hmm((random_gmm(random, 2, 3), random_gmm(random, 1, 3)), transitions) for _ in range(3)]
    statistics, _ = collect(shards, hmms, CRITERION)
    weighted_frames = CRITERION.weights[batch.labels] @ batch.lengths
    for hmm, pairs in zip(hmms, statistics, strict=True):
        for gmm, (numerator, denominator) in zip(hmm.states, pairs, strict=True):
            n, x = numerator.counts[0] - denominator.counts[0], numerator.first[0, 0] - denominator.first[0, 0]
            gradient, values = (x - n * gmm.means[0, 0]) / gmm.variances[0, 0], []
            for step in (0.01, -0.02, 0.01):
                gmm.means[0, 0] += step
                values.append(measure(shards, hmms, CRITERION)[0] * weighted_frames / CRITERION.scale)
            assert gradient == pytest.approx((values[0] - values[1]) / 0.02, rel=5e-3, abs=2e-2)
