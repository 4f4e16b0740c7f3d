"""Maximum-likelihood training as HTK does it: a flat start, then Baum-Welch passes and splits."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from gmmrec.gmm.model import DEFUNCT_WEIGHT, MAX_GAUSSIANS, Gmm, Hmm
from gmmrec.gmm.paths import HmmScorer
from gmmrec.gmm.splitting import split
from gmmrec.gmm.statistics import HTK_LEAST_POSTERIOR, Statistics
from gmmrec.gmm.topology import Topology, is_ordered, occupancy_shares, update_transitions
from gmmrec.runtime.batch import Batch
from gmmrec.runtime.parallel.shards import Shards
from gmmrec.runtime.storage.records import require_range

MAX_PASSES = 60  # After one split, when passes run until convergence.
FRAMES_PER_GAUSSIAN = 20  # A state with less data than this gets fewer Gaussians.
LEAST_COUNT = 1e-3  # Frames. A component or a state with fewer counts as having none.
_SPREAD = 0.3  # Standard deviations by which the outermost means start apart, where the states need that.
_ONE_STATE = Topology()
_LEAST_VARIANCE = 1e-6  # Under the variance floor, for a feature that never varies.


@dataclass(frozen=True)
class MlSettings:
    mixtures: int = 20  # In each state.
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

    @property
    def occupancies(self) -> list[np.ndarray]:
        """(N,) for each class: the frames that fell to each state."""
        return [frames * occupancy_shares(hmm.transitions) for hmm, frames in zip(self.hmms, self.frames, strict=True)]


@dataclass(frozen=True)
class ClassTotals:
    """What a pass gathers from one class's utterances. Those without a path through its HMM add nothing."""

    sums: np.ndarray  # (G, W) in the units of the class's scorer
    transitions: np.ndarray  # (N + 2, N + 2) expected counts
    log_probability: float
    frames: int
    utterances: int

    def __add__(self, other: ClassTotals) -> ClassTotals:
        return ClassTotals(
            *(mine + theirs for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True))
        )


def update(gmm: Gmm, statistics: Statistics, floors: Floors) -> tuple[Gmm, int]:
    """The M step, and how many variances it floored. A component without data keeps its mean and variance."""
    counts = statistics.counts[:, None]
    if not (fed := counts > LEAST_COUNT).any():
        return gmm, 0
    means = np.divide(statistics.first, counts, out=gmm.means.astype(np.float64), where=fed)
    variances = np.where(fed, statistics.second / np.where(fed, counts, 1) - means**2, gmm.variances)
    weights = floors.apply_to_weights(statistics.counts / statistics.counts.sum())
    return Gmm(weights, means, np.maximum(variances, floors.variance)), int((variances < floors.variance).sum())


def _accumulate(scorers: Sequence[HmmScorer], batch: Batch) -> dict[int, ClassTotals]:
    totals = {}
    for label in sorted(set(batch.labels.tolist())):
        spans = batch.select(batch.labels == label)
        scores, (sums,), (transitions,) = scorers[label].expectations(spans, np.zeros(len(spans), np.int64), 1)
        # A class has few spans in a shard, and lists add those up faster than arrays do.
        pairs = zip(scores[:, 0].tolist(), spans.lengths.tolist(), strict=True)
        passed = [(score, length) for score, length in pairs if score > -math.inf]
        log_probability, frames = math.fsum(score for score, _ in passed), sum(length for _, length in passed)
        totals[label] = ClassTotals(sums, transitions, log_probability, frames, len(passed))
    return totals


def gather(shards: Shards[Batch], scorers: Sequence[HmmScorer]) -> dict[int, ClassTotals]:
    """The E step of each class that has utterances. A class's scorer holds its HMM alone."""
    totals: dict[int, ClassTotals] = {}
    for part in shards.map(partial(_accumulate, scorers)):
        totals |= {label: totals[label] + own if label in totals else own for label, own in part.items()}
    return totals


def reestimate(shards: Shards[Batch], state: MlState, least_posterior: float = HTK_LEAST_POSTERIOR) -> MlState:
    """One pass of HERest. Every class must have data."""
    scorers = [HmmScorer([hmm], least_posterior) for hmm in state.hmms]
    by_label = gather(shards, scorers)
    totals, hmms, floored = [by_label[label] for label in range(len(scorers))], [], 0
    for hmm, scorer, own in zip(state.hmms, scorers, totals, strict=True):
        pairs = zip(hmm.states, scorer.by_state(own.sums)[0], strict=True)
        gmms, counts = zip(*(update(gmm, statistics, state.floors) for gmm, statistics in pairs), strict=True)
        hmms.append(Hmm(gmms, update_transitions(hmm.transitions, own.transitions)))
        floored += sum(counts)
    frames, utterances = np.array([own.frames for own in totals], float), np.array([own.utterances for own in totals])
    log_probability = float(sum(own.log_probability for own in totals) / frames.sum())
    record = Pass(max(hmm.size for hmm in hmms), log_probability, floored)
    return MlState(tuple(hmms), state.floors, frames, utterances, (*state.passes, record))


def _sample(batch: Batch) -> np.ndarray | None:
    return np.concatenate(list(batch.select(slice(8))), dtype=np.float64)[:4096] if len(batch) else None


def flat_start(shards: Shards[Batch], classes: int, settings: MlSettings, topology: Topology = _ONE_STATE) -> MlState:
    """One Gaussian per state, at the class's mean and variance, and the floors."""
    # A pass lands there from any start. This one only has to put the features on a scale that suits float32.
    sample = next(frames for frames in shards.map(_sample) if frames is not None)
    rough = Gmm(np.ones(1), sample.mean(axis=0)[None], np.maximum(sample.var(axis=0), 1.0)[None])
    floors = Floors(np.full(rough.dimension, _LEAST_VARIANCE), settings.weight_floor)
    state = reestimate(shards, MlState((Hmm.one_state(rough, 0.5),) * classes, floors, np.empty(0), np.empty(0), ()))
    means, variances = (np.array([getattr(hmm.gmm, name)[0] for hmm in state.hmms]) for name in ("means", "variances"))
    spread = (means - np.average(means, axis=0, weights=state.frames)) ** 2
    overall = np.average(variances + spread, axis=0, weights=state.frames)
    floors = replace(floors, variance=np.maximum(settings.variance_floor * overall, _LEAST_VARIANCE))
    gmms = [replace(hmm.gmm, variances=np.maximum(hmm.gmm.variances, floors.variance)) for hmm in state.hmms]
    transitions = topology.matrix()
    if len(transitions) == 3:  # The pass has found a lone state's transitions too.
        hmms = [replace(hmm, states=(gmm,)) for hmm, gmm in zip(state.hmms, gmms, strict=True)]
    else:
        hmms = [_copied_into_states(gmm, transitions) for gmm in gmms]
    return replace(state, hmms=tuple(hmms), floors=floors, passes=())


def _copied_into_states(gmm: Gmm, transitions: np.ndarray) -> Hmm:
    """States that start alike and can take each other's places would stay alike, so those start apart."""
    shifts = np.linspace(-1, 1, len(transitions) - 2) * (0 if is_ordered(transitions) else _SPREAD)
    states = tuple(replace(gmm, means=gmm.means + shift * np.sqrt(gmm.variances)) for shift in shifts)
    return Hmm(states, update_transitions(transitions, transitions))  # A prototype's rows may be rounded.


def split_states(hmms: Sequence[Hmm], sizes: Sequence[int]) -> tuple[Hmm, ...]:
    """HHEd's MU on every state. `sizes` runs through the states of one HMM after another."""
    gmms = iter(split([gmm for hmm in hmms for gmm in hmm.states], sizes))
    return tuple(replace(hmm, states=tuple(next(gmms) for _ in hmm.states)) for hmm in hmms)


def train_ml(
    shards: Shards[Batch],
    classes: int,
    settings: MlSettings,
    state: MlState | None = None,
    topology: Topology = _ONE_STATE,
) -> Iterator[MlState]:
    """Yield the state after each pass, starting from `state` if given. Mixtures double up to their final size."""
    state = state or flat_start(shards, classes, settings, topology)
    yield state
    while True:
        size = max(hmm.size for hmm in state.hmms)
        is_exact = size == 1 and len(state.hmms[0].states) == 1  # No pass improves on a lone Gaussian's flat start.
        if is_exact or _stage_is_done(
            [done.log_probability for done in state.passes if done.mixtures == size], settings
        ):
            limits = np.clip(np.concatenate(state.occupancies) // FRAMES_PER_GAUSSIAN, 1, settings.mixtures).astype(int)
            if size >= limits.max():
                return
            state = replace(state, hmms=split_states(state.hmms, np.minimum(2 * size, limits).tolist()))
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
