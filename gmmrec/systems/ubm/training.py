"""Training the background models of `ubm`. No label is used, and no more than a bounded sample of the frames."""

import operator
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from gmmrec.audio.noise import seeded
from gmmrec.features.voice.trajectories import STEP, Contours, TrajectoryStream
from gmmrec.gmm.ivectors import TotalVariability
from gmmrec.gmm.ml import MlSettings, MlState, train_ml
from gmmrec.runtime.batch import Batch
from gmmrec.systems.examples import TrainingJob
from gmmrec.systems.pooled.pools import plan_pools
from gmmrec.systems.ubm.background import Background, Stream
from gmmrec.systems.ubm.student import Student

# Each stream, with its share of `mixtures` and its weight. Age shows most in how the spectrum and the pitch move.
_STREAMS = (
    (TrajectoryStream((0, 40), cepstra=8, frames=11, terms=4), 1, 1.0),
    (TrajectoryStream((0, 40), cepstra=8, frames=19, terms=5), 1, 1.0),
    (TrajectoryStream((0, 40), cepstra=9, frames=17, terms=5, pitched=False), 1, 0.7),
    (TrajectoryStream((0, 40), cepstra=20, frames=5, terms=2, centred=False), 1 / 2, 0.7),
    (TrajectoryStream((0, 16), cepstra=6, frames=15, terms=4), 1 / 2, 0.4),
    (TrajectoryStream((12, 28), cepstra=6, frames=15, terms=4), 1 / 2, 0.4),
    (TrajectoryStream((24, 40), cepstra=6, frames=15, terms=4), 1 / 2, 0.4),
    (TrajectoryStream((0, 40), cepstra=1, frames=31, terms=8), 1 / 4, 0.4),
)
# Beside the student, the other streams add nothing on corpora left out, and would cost the time that it needs.
_BESIDE_STUDENT, _STUDENT_SHARE, _STUDENT_WEIGHT = (0, 2, 3, 7), 1 / 4, 0.8
_SAMPLED_UTTERANCES = 10_000
_FRAMES_PER_GAUSSIAN = 1000  # With their pauses.
_IVECTOR_POOLS, _IVECTOR_PASSES = 2400, 2


@dataclass(frozen=True)
class _IvectorState:
    variability: TotalVariability
    passes: int


def train_background(job: TrainingJob, student: Student | None = None) -> Background:
    train, mixtures, sdc = job.train, job.settings.mixtures, job.settings.sdc
    plan: list[tuple[TrajectoryStream | Student, float, float]] = [
        stream for number, stream in enumerate(_STREAMS) if not student or number in _BESIDE_STUDENT
    ]
    plan += [(TrajectoryStream.of_shifted_deltas(sdc), 1 / 2, 0.7)] if sdc else []
    plan += [(student, _STUDENT_SHARE, _STUDENT_WEIGHT)] if student else []
    drawn = seeded("background").permutation(np.flatnonzero(train.used))[:_SAMPLED_UTTERANCES]
    step = max(STEP, train.store.inventory.frames[drawn].sum() // (_FRAMES_PER_GAUSSIAN * mixtures))
    sampled = train.subset(np.isin(np.arange(len(train.used)), drawn))
    samples = sampled.shards(0).compute(
        partial(_sample, [features for features, _, _ in plan], int(step)), "trajectories"
    )
    streams = []
    for number, (features, share, weight) in enumerate(plan):
        settings = MlSettings(max(1, int(mixtures * share)), job.settings.passes)
        steps = partial(train_ml, samples.derive(operator.itemgetter(number)), 1, settings)
        gmm = job.checkpoint.follow(f"background {number}", MlState, steps).hmms[0].gmm
        job.logger.info("background model %d of %d: %d Gaussians", number + 1, len(plan), gmm.size)
        streams.append(
            Stream(features, gmm, weight)
            if isinstance(features, TrajectoryStream)
            else Stream(None, gmm, weight, features)
        )
    state = job.checkpoint.follow("i-vectors", _IvectorState, partial(_ivector_steps, job, streams[0]))
    return Background(tuple(streams), state.variability)


def _sample(streams: list[TrajectoryStream | Student], step: int, batch: Batch) -> list[Batch]:
    """For each stream, every `step`th frame of speech, as one span."""
    if not len(batch):
        return [Batch.of([])] * len(streams)
    contours = Contours.of(batch, step)
    return [Batch.of([features(contours).frames]) for features in streams]


def _stream_sums(stream: Stream, batch: Batch) -> np.ndarray:
    return stream.sums(Contours.of(batch))


def _ivector_steps(job: TrainingJob, stream: Stream, state: _IvectorState | None) -> Iterator[_IvectorState]:
    if state is None or state.passes < _IVECTOR_PASSES:
        found = plan_pools(job.train, _IVECTOR_POOLS)[0].sums(job.train, partial(_stream_sums, stream))
        counts, offsets = stream.split(np.array([sums for _, sums in found]))
        # Loadings with as many columns as there are speakers would be those speakers' own features.
        rank = max(1, min(job.settings.ivector_size, len(np.unique(job.train.targets.speakers)) // 3, offsets[0].size))
        state = state or _IvectorState(TotalVariability.start(counts, offsets, rank), 0)
        while state.passes < _IVECTOR_PASSES:
            yield state
            state = _IvectorState(state.variability.improved(counts, offsets), state.passes + 1)
    yield state
