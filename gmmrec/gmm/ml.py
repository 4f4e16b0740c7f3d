"""Maximum-likelihood training as HTK does it: a flat start, then Baum-Welch passes and splits."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from gmmrec.gmm.model import DEFUNCT_WEIGHT, MAX_GAUSSIANS, Gmm, Hmm
from gmmrec.gmm.splitting import split
from gmmrec.gmm.statistics import HTK_LEAST_POSTERIOR, Scorer, Statistics
from gmmrec.runtime.batch import Batch
from gmmrec.runtime.parallel.shards import Shards
from gmmrec.runtime.storage.records import require_range

MAX_PASSES = 60  # After one split, when passes run until convergence.
FRAMES_PER_GAUSSIAN = 20  # A class with less data than this gets fewer Gaussians.
_LEAST_VARIANCE = 1e-6  # Under the variance floor, for a feature that never varies.


@dataclass(frozen=True)
class MlSettings:
    mixtures: int = 20
    passes: int | None = None  # After each split; None runs until converged.
    tolerance: float = 0.005  # Converged: a pass gains less than this in log probability per frame.
    variance_floor: float = 0.01  # Times the variance of all frames.
    weight_floor: float = 2e-5

    def __post_init__(self) -> None:
        require_range(self, mixtures=(1, MAX_GAUSSIANS), passes=(1, 1000), tolerance=(0, 100))
        require_range(self, variance_floor=(0, 100), weight_floor=(0, 1 / self.mixtures))


@dataclass(frozen=True)
class Floors:
    variance: np.ndarray  # (D,)
    weight: float = 0.0

    def apply_to_weights(self, weights: np.ndarray) -> np.ndarray:
        weights = np.where(weights > DEFUNCT_WEIGHT, weights, 0) if self.weight <= DEFUNCT_WEIGHT else weights
        low = weights <= self.weight if self.weight > DEFUNCT_WEIGHT else np.zeros(len(weights), bool)
        if low.all():
            return np.full(len(weights), 1 / len(weights))
        return np.where(low, self.weight, weights * (1 - low.sum() * self.weight) / weights[~low].sum())


@dataclass(frozen=True)
class Pass:
    mixtures: int
    log_probability: float  # Per frame, with transitions, of the models that went in.
    floored: int  # Variances.


@dataclass(frozen=True)
class MlState:
    """All that is needed to go on after any pass."""

    hmms: tuple[Hmm, ...]
    floors: Floors
    frames: np.ndarray  # (C,) per class
    utterances: np.ndarray  # (C,)
    passes: tuple[Pass, ...]


@dataclass(frozen=True)
class _Totals:
    sums: dict[int, np.ndarray]  # By class; a shard holds only some.
    log_likelihood: float
    frames: np.ndarray
    utterances: np.ndarray

    def __add__(self, other: "_Totals") -> "_Totals":
        sums = self.sums | {label: part + self.sums.get(label, 0) for label, part in other.sums.items()}
        log_likelihood = self.log_likelihood + other.log_likelihood
        return _Totals(sums, log_likelihood, self.frames + other.frames, self.utterances + other.utterances)


def update(gmm: Gmm, statistics: Statistics, floors: Floors) -> tuple[Gmm, int]:
    """The M step, and how many variances it floored. A component without data keeps its mean and variance."""
    counts = statistics.counts[:, None]
    fed = counts > 1e-3
    means = np.divide(statistics.first, counts, out=gmm.means.astype(np.float64), where=fed)
    variances = np.where(fed, statistics.second / np.where(fed, counts, 1) - means**2, gmm.variances)
    weights = floors.apply_to_weights(statistics.counts / statistics.counts.sum())
    return Gmm(weights, means, np.maximum(variances, floors.variance)), int((variances < floors.variance).sum())


def _accumulate(scorers: Sequence[Scorer], batch: Batch) -> _Totals:
    sums, log_likelihood = {}, 0.0
    for label in sorted(set(batch.labels.tolist())):
        spans = batch.select(batch.labels == label)
        scores, (sums[label],) = scorers[label].sums(spans, np.zeros(len(spans), np.int64), 1)
        log_likelihood += scores.sum()
    frames = np.bincount(batch.labels, batch.lengths, len(scorers))
    return _Totals(sums, log_likelihood, frames, np.bincount(batch.labels, minlength=len(scorers)))


def reestimate(shards: Shards[Batch], state: MlState, least_posterior: float = HTK_LEAST_POSTERIOR) -> MlState:
    """One pass of HERest. Every class must have data."""
    scorers = [Scorer([hmm.gmm], least_posterior) for hmm in state.hmms]
    totals = shards.sum(partial(_accumulate, scorers))
    exits = np.array([hmm.exit for hmm in state.hmms])
    transitions = (totals.frames - totals.utterances) @ np.log1p(-exits) + totals.utterances @ np.log(exits)
    hmms, floored = [], 0
    for label, (hmm, scorer) in enumerate(zip(state.hmms, scorers, strict=True)):
        gmm, count = update(hmm.gmm, scorer.decode(totals.sums[label]), state.floors)
        # Utterances of a single frame would otherwise forbid the loop.
        hmms.append(Hmm(gmm, min(float(totals.utterances[label] / totals.frames[label]), 0.999)))
        floored += count
    log_probability = float((totals.log_likelihood + transitions) / totals.frames.sum())
    record = Pass(max(hmm.gmm.size for hmm in hmms), log_probability, floored)
    return MlState(tuple(hmms), state.floors, totals.frames, totals.utterances, (*state.passes, record))


def _sample(batch: Batch) -> np.ndarray | None:
    return np.concatenate(list(batch.select(slice(8))), dtype=np.float64)[:4096] if len(batch) else None


def flat_start(shards: Shards[Batch], classes: int, settings: MlSettings) -> MlState:
    """One Gaussian per class, at the class's mean and variance, and the floors."""
    # A pass lands there from any start. This one only has to put the features on a scale that suits float32.
    sample = next(frames for frames in shards.map(_sample) if frames is not None)
    rough = Gmm(np.ones(1), sample.mean(axis=0)[None], np.maximum(sample.var(axis=0), 1.0)[None])
    floors = Floors(np.full(rough.dimension, _LEAST_VARIANCE), settings.weight_floor)
    state = reestimate(shards, MlState((Hmm(rough, 0.5),) * classes, floors, np.empty(0), np.empty(0), ()))
    means, variances = (np.array([getattr(hmm.gmm, name)[0] for hmm in state.hmms]) for name in ("means", "variances"))
    spread = (means - np.average(means, axis=0, weights=state.frames)) ** 2
    overall = np.average(variances + spread, axis=0, weights=state.frames)
    floors = replace(floors, variance=np.maximum(settings.variance_floor * overall, _LEAST_VARIANCE))
    hmms = [
        replace(hmm, gmm=replace(hmm.gmm, variances=np.maximum(hmm.gmm.variances, floors.variance)))
        for hmm in state.hmms
    ]
    return replace(state, hmms=tuple(hmms), floors=floors, passes=())


def train_ml(
    shards: Shards[Batch], classes: int, settings: MlSettings, state: MlState | None = None
) -> Iterator[MlState]:
    """Yield the state after each pass, starting from `state` if given. Mixtures double up to their final size."""
    state = state or flat_start(shards, classes, settings)
    yield state
    limits = np.clip(state.frames // FRAMES_PER_GAUSSIAN, 1, settings.mixtures).astype(int)
    while True:
        size = max(hmm.gmm.size for hmm in state.hmms)
        if size == 1 or _stage_is_done(
            [done.log_probability for done in state.passes if done.mixtures == size], settings
        ):
            if size >= limits.max():
                return
            gmms = split([hmm.gmm for hmm in state.hmms], np.minimum(2 * size, limits).tolist())
            state = replace(state, hmms=tuple(Hmm(gmm, hmm.exit) for gmm, hmm in zip(gmms, state.hmms, strict=True)))
        state = reestimate(shards, state)
        yield state


def _stage_is_done(log_probabilities: list[float], settings: MlSettings) -> bool:
    if settings.passes:
        return len(log_probabilities) >= settings.passes
    if len(log_probabilities) < 4:
        return False
    # The halves of a split start near a saddle, where gains are small but still growing.
    earlier, latest = np.diff(log_probabilities[-3:]).tolist()
    return len(log_probabilities) >= MAX_PASSES or (latest < settings.tolerance and latest <= max(earlier, 1e-6))
