"""The `ubm` system: how a voice differs from a universal background model, and its prosody, under the back end."""

from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import ClassVar

import numpy as np

from gmmrec.features.prosody import SUM_COUNT, prosody_cues, track_sums
from gmmrec.features.voice_frontend import CEPSTRA, VoiceFrontEnd
from gmmrec.gmm.ml import MlSettings, MlState, train_ml
from gmmrec.gmm.model import Gmm
from gmmrec.gmm.statistics import Scorer
from gmmrec.runtime.batch import Batch
from gmmrec.systems.backend import Backend, BackendSettings, Vectors
from gmmrec.systems.backend_training import train_backend
from gmmrec.systems.base import Recogniser, Scores, Trained
from gmmrec.systems.examples import TrainingJob


@dataclass(frozen=True)
class UbmSettings:
    mixtures: int = 64
    passes: int = 3
    backend: BackendSettings = field(default_factory=lambda: BackendSettings(max_vectors=2500))
    front_end: VoiceFrontEnd = field(default_factory=VoiceFrontEnd)


@dataclass(frozen=True)
class Background:
    gmm: Gmm

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer([self.gmm])

    def sums(self, batch: Batch) -> np.ndarray:
        found = self.scorer.statistics(_speech(batch))
        prosody = [track_sums(span[:, CEPSTRA:]) for span in batch]
        first = (found.first - found.counts[..., None] * self.gmm.means) / np.sqrt(self.gmm.variances)
        return np.column_stack([prosody, found.counts, first.reshape(len(batch), -1)]).astype(np.float32)

    def vectors(self, sums: np.ndarray) -> Vectors:
        prosody, counts, first = np.split(sums, [SUM_COUNT, SUM_COUNT + self.gmm.size], axis=1)
        shifts = first / np.repeat(counts + 8, self.gmm.dimension, axis=1)
        return Vectors([prosody_cues(prosody), shifts], counts.sum(axis=1) / 100, (0.15, 1))


def _speech(batch: Batch) -> Batch:
    spans = []
    for span in batch:
        cepstra, speech = span[:, :CEPSTRA], span[:, CEPSTRA] > 0
        padded = np.pad(cepstra, ((2, 2), (0, 0)), "edge")
        pitch = np.log(np.maximum(span[:, CEPSTRA + 1], 50))
        columns = [cepstra - cepstra[speech].mean(axis=0), padded[4:] - padded[:-4], pitch, span[:, CEPSTRA + 2]]
        spans.append(np.column_stack(columns)[speech])
    return Batch.of(spans, batch.rows)


@dataclass(frozen=True)
class UbmRecogniser(Recogniser):
    tag: ClassVar[str] = "ubm"
    Settings: ClassVar[type] = UbmSettings
    regresses: ClassVar[bool] = True

    front_end: VoiceFrontEnd
    background: Background
    backend: Backend

    @classmethod
    def train(cls, job: TrainingJob) -> Trained:
        settings: UbmSettings = job.settings
        shards = job.train.shards(0).compute(_speech, "frames")
        steps = partial(train_ml, shards, 1, MlSettings(settings.mixtures, settings.passes))
        background = Background(job.checkpoint.follow("ubm", MlState, steps).hmms[0].gmm)
        backend, held_out = train_backend(job, background.sums, background.vectors, settings.backend)
        return Trained(cls(settings.front_end, background, backend), held_out)

    def evidence(self, batch: Batch) -> np.ndarray:
        return self.background.sums(batch)

    def decide(self, evidence: np.ndarray) -> Scores:
        return self.backend.scores(self.background.vectors(evidence))

    def describe(self) -> str:
        return f"a background model of {self.background.gmm.size} Gaussians"
