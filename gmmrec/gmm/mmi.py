"""Maximum mutual information training by Extended Baum-Welch with I-smoothing.

Utterance r, of T frames, has the class posterior P_rc, proportional to prior_c * exp(scale * score_rc / T). The
statistics follow the gradient of sum_r weight_r * (T_r / scale) * ln P_r,true. The objective reported is that sum
over sum_r weight_r * T_r / scale: the mean log posterior of the true class, weighted by length. The score sums over
all paths, and every utterance must have one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from gmmrec.gmm.ml import LEAST_COUNT, Floors
from gmmrec.gmm.model import Gmm, Hmm
from gmmrec.gmm.paths import HmmScorer
from gmmrec.gmm.statistics import Statistics
from gmmrec.runtime.batch import Batch
from gmmrec.runtime.jit.compiling import kernel
from gmmrec.runtime.parallel.shards import Shards
from gmmrec.runtime.probability import log_softmax
from gmmrec.runtime.storage.records import require_range

SCALE = 3.0
# With many classes each has few speakers, whom a sharp posterior would learn by heart.
_SCALE_FOR_MANY, _MANY_CLASSES = 1.5, 5
_SUMS_BYTES = 2 << 20  # Of per-utterance statistics held at once, so that they are weighted while still in cache.


@dataclass(frozen=True)
class MmiSettings:
    mmi: int = 20  # Iterations.
    mmi_scale: float | None = None  # C; by default it depends on the number of classes.
    mmi_caution: float = 2.0  # E: larger takes smaller steps.
    mmi_smoothing: float = 200.0  # tau, in frames.
    mmi_weights: bool = True  # Whether the mixture weights are updated too.

    def __post_init__(self) -> None:
        require_range(self, mmi=(0, 1000), mmi_scale=(1e-3, 1e3), mmi_caution=(1e-3, 1e6), mmi_smoothing=(0, 1e9))

    def scale(self, classes: int) -> float:
        return self.mmi_scale or (_SCALE_FOR_MANY if classes >= _MANY_CLASSES else SCALE)


@dataclass(frozen=True)
class Criterion:
    scale: float
    log_priors: np.ndarray  # (C,)
    weights: np.ndarray  # (C,) of an utterance of each class
    costs: np.ndarray | None = None  # (C, C) of each answer for each true class; by default 1 for a wrong one.
    steps: np.ndarray | None = None  # (C,) how many frames each training frame of a class stands for; by default 1.

    @property
    def frame_weights(self) -> np.ndarray:
        return self.weights if self.steps is None else self.weights * self.steps

    def class_scores(self, log_probabilities: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        return self.scale * log_probabilities / lengths[:, None] + self.log_priors

    def tally(self, scores: np.ndarray, batch: Batch) -> np.ndarray:
        """Summable: numerators, then denominators, of the objective, the accuracy and the expected cost."""
        weights, logs = self.weights[batch.labels], log_softmax(scores)
        costs = 1 - np.eye(len(self.weights)) if self.costs is None else self.costs
        own, right = logs[np.arange(len(batch)), batch.labels], scores.argmax(axis=1) == batch.labels
        values = np.array([own, right, (np.exp(logs) * costs[batch.labels]).sum(axis=1)])
        shares = np.array([self.frame_weights[batch.labels] * batch.lengths, weights, weights])
        return np.array([(shares * values).sum(axis=1), shares.sum(axis=1)])


@dataclass(frozen=True)
class Iteration:
    """How the models did after so many updates; 0 is the ML models."""

    objective: float
    accuracy: float
    dev_objective: float | None = None
    dev_accuracy: float | None = None
    dev_cost: float | None = None

    @property
    def merit(self) -> float:
        # On new speakers the objective falls from overconfidence while the answers still improve. The cost does not.
        return self.objective if self.dev_cost is None else -self.dev_cost


@dataclass(frozen=True)
class MmiState:
    hmms: tuple[Hmm, ...]  # Next to be measured.
    best: tuple[Hmm, ...]
    best_iteration: int = 0
    iterations: tuple[Iteration, ...] = ()


@dataclass(frozen=True)
class _Totals:
    sums: np.ndarray  # (2, G, W) numerator and denominator
    tally: np.ndarray

    def __add__(self, other: _Totals) -> _Totals:
        return _Totals(self.sums + other.sums, self.tally + other.tally)


def _accumulate(scorer: HmmScorer, criterion: Criterion, batch: Batch) -> _Totals:
    sums, scores = np.zeros((2, scorer.gaussians, scorer.width)), np.empty((len(batch), len(scorer.states)))
    sizes = [scorer.mixtures[states.stop - 1].stop - scorer.mixtures[states.start].start for states in scorer.states]
    owners = np.repeat(np.arange(len(sizes)), sizes)  # The class of each Gaussian.
    step = max(4, _SUMS_BYTES // sums[0].nbytes)
    for first in range(0, len(batch), step):
        here = slice(first, first + step)
        spans = batch.select(here)
        log_probabilities, own_sums, _ = scorer.expectations(spans, np.arange(len(spans)), len(spans))
        scores[here] = criterion.class_scores(log_probabilities, spans.lengths)
        posteriors, weights = np.exp(log_softmax(scores[here])), criterion.frame_weights[spans.labels]
        _add_weighted(own_sums, spans.labels, posteriors, weights, owners, sums)
    return _Totals(sums, criterion.tally(scores, batch))


@kernel
def _add_weighted(
    own_sums: np.ndarray, labels: np.ndarray, posteriors: np.ndarray, weights: np.ndarray, owners: np.ndarray,
    sums: np.ndarray,
) -> None:  # fmt: skip
    """Add each span's sums (R, G, W) to its own class's numerator, and by its posteriors to every denominator."""
    for span in range(len(own_sums)):
        for gaussian, owner in enumerate(owners):
            row, share = own_sums[span, gaussian], weights[span] * posteriors[span, owner]
            numerator, denominator = sums[0, gaussian], sums[1, gaussian]
            for w in range(len(row)):
                denominator[w] += share * row[w]
            if owner == labels[span]:
                for w in range(len(row)):
                    numerator[w] += weights[span] * row[w]


def _tally(scorer: HmmScorer, criterion: Criterion, batch: Batch) -> np.ndarray:
    return criterion.tally(criterion.class_scores(scorer.forward(batch), batch.lengths), batch)


def measure(shards: Shards[Batch], hmms: Sequence[Hmm], criterion: Criterion) -> list[float]:
    """The objective, the accuracy and the expected cost."""
    return _ratios(shards.sum(partial(_tally, HmmScorer(hmms), criterion)))


def _ratios(tally: np.ndarray) -> list[float]:
    return (tally[0] / tally[1]).tolist()


def collect(
    shards: Shards[Batch], hmms: Sequence[Hmm], criterion: Criterion
) -> tuple[list[list[tuple[Statistics, Statistics]]], list[float]]:
    """The numerator and denominator statistics of each class's states, with what `measure` would return."""
    scorer = HmmScorer(hmms)
    totals = shards.sum(partial(_accumulate, scorer, criterion))
    by_class = zip(*map(scorer.by_state, totals.sums), strict=True)
    return [list(zip(*own, strict=True)) for own in by_class], _ratios(totals.tally)


def update(gmm: Gmm, numerator: Statistics, denominator: Statistics, floors: Floors, settings: MmiSettings) -> Gmm:
    if numerator.counts.max() <= LEAST_COUNT:  # A state that no path of its own class visits.
        return gmm
    mean, variance = gmm.means, gmm.variances
    counts = numerator.counts[:, None]
    boost = 1 + np.divide(settings.mmi_smoothing, counts, out=np.zeros_like(counts), where=counts > LEAST_COUNT)
    n = boost * counts - denominator.counts[:, None]
    first = boost * numerator.first - denominator.first
    # Around the old mean.
    x = first - n * mean
    s = boost * numerator.second - denominator.second - (first + x) * mean
    # The least D that keeps a variance positive is the larger root of variance D^2 + (s + n variance) D + n s - x^2.
    roots = (np.sqrt((s - n * variance) ** 2 + 4 * variance * x**2) - s - n * variance) / (2 * variance)
    d = np.maximum(settings.mmi_caution * denominator.counts[:, None], 2 * roots.max(axis=1, keepdims=True))
    fed = n + d > 1e-3
    total = np.where(fed, n + d, 1)
    step = np.where(fed, x / total, 0)
    variances = np.maximum(np.where(fed, (s + d * variance) / total - step**2, variance), floors.variance)
    weights = (
        _update_weights(gmm.weights, numerator.counts, denominator.counts) if settings.mmi_weights else gmm.weights
    )
    return Gmm(floors.apply_to_weights(weights), mean + step, variances)


def _update_states(hmm: Hmm, pairs: list[tuple[Statistics, Statistics]], floors: Floors, settings: MmiSettings) -> Hmm:
    states = (update(gmm, *pair, floors, settings) for gmm, pair in zip(hmm.states, pairs, strict=True))
    return replace(hmm, states=tuple(states))


def _update_weights(weights: np.ndarray, numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """Maximise sum(numerator ln w' - denominator w' / w) over the weights w', by Povey's fixed point."""
    ratios = np.divide(denominator, weights, out=np.zeros_like(weights), where=weights > 0)
    for _ in range(50):
        weights = numerator + (ratios.max() - ratios) * weights
        weights = weights / weights.sum()
    return weights


def train_mmi(
    shards: Shards[Batch],
    dev: Shards[Batch] | None,
    criterion: Criterion,
    floors: Floors,
    settings: MmiSettings,
    state: MmiState,
) -> Iterator[MmiState]:
    """Yield the state after each iteration. `best` has the least cost on `dev`, or else the highest objective."""
    yield state
    for number in range(len(state.iterations), settings.mmi + 1):
        hmms = following = state.hmms
        if number < settings.mmi:
            statistics, figures = collect(shards, hmms, criterion)
            # A fall in the objective means that a step overshot. Each one halves the steps that follow.
            falls = int((np.diff([*(done.objective for done in state.iterations), figures[0]]) < 0).sum())
            careful = replace(settings, mmi_caution=min(settings.mmi_caution * 2.0**falls, 1e6))
            following = tuple(
                _update_states(hmm, pairs, floors, careful) for hmm, pairs in zip(hmms, statistics, strict=True)
            )
        else:
            figures = measure(shards, hmms, criterion)
        on_dev = measure(dev, hmms, replace(criterion, steps=None)) if dev else []
        iterations = (*state.iterations, Iteration(*figures[:2], *on_dev))
        best = max(range(number + 1), key=lambda n: iterations[n].merit)
        state = MmiState(following, hmms if best == number else state.best, best, iterations)
        yield state
