"""The `ubm` system: how a voice differs from universal background models, and its prosody, under the back end."""

from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from gmmrec.backend.backend import Backend, BackendSettings
from gmmrec.backend.scores import Scores
from gmmrec.features.voice.frontend import VoiceFrontEnd
from gmmrec.features.voice.trajectories import TrajectoryStream
from gmmrec.runtime.batch import Batch
from gmmrec.runtime.storage.records import require_range
from gmmrec.systems.base import Recogniser, Trained
from gmmrec.systems.ubm.background import Background

if TYPE_CHECKING:
    from gmmrec.systems.examples import TrainingJob

_DECIDED_AT_ONCE = 16  # Their vectors stay in the cache.


@dataclass(frozen=True)
class UbmSettings:
    mixtures: int = 256  # In the largest background models; the others have a half or a quarter.
    passes: int = 3  # After each split.
    ivector_size: int = 100
    augment: int = 2  # Degraded copies of the training data.
    sdc: str | None = None  # N-d-P-k: one more background model, on shifted delta cepstra.
    backend: BackendSettings = field(default_factory=BackendSettings)
    front_end: VoiceFrontEnd = field(default_factory=VoiceFrontEnd)

    def __post_init__(self) -> None:
        require_range(self, mixtures=(1, 1024), passes=(1, 1000), ivector_size=(1, 400), augment=(0, 10))
        if self.sdc is not None:
            TrajectoryStream.of_shifted_deltas(self.sdc)  # Refuses a wrong one before any audio is read.


@dataclass(frozen=True)
class UbmRecogniser(Recogniser):
    tag: ClassVar[str] = "ubm"
    Settings: ClassVar[type[UbmSettings]] = UbmSettings
    regresses: ClassVar[bool] = True

    front_end: VoiceFrontEnd
    background: Background
    backend: Backend

    @classmethod
    def train(cls, job: "TrainingJob") -> Trained:
        from gmmrec.systems.pooled.training import train_backend
        from gmmrec.systems.ubm.training import channel_of, train_background

        settings: UbmSettings = job.settings
        background = train_background(job)
        effects = [partial(channel_of, copy) for copy in range(settings.augment)]
        backend, held_out = train_backend(job, background.sums, background.vectors, settings.backend, effects)
        return Trained(cls(settings.front_end, background, backend), held_out)

    @property
    def class_count(self) -> int:
        return self.backend.class_count

    def evidence(self, batch: Batch) -> np.ndarray:
        return self.background.sums(batch)

    def decide(self, evidence: np.ndarray) -> Scores:
        starts = range(0, len(evidence), _DECIDED_AT_ONCE)
        parts = (self.background.vectors(evidence[start : start + _DECIDED_AT_ONCE]) for start in starts)
        return Scores.join([self.backend.scores(vectors) for vectors in parts])

    def describe(self) -> str:
        streams, rank = self.background.streams, self.background.variability.rank
        gaussians = sum(stream.gmm.size for stream in streams)
        return f"{len(streams)} background models with {gaussians} Gaussians in all, and i-vectors of {rank} values"
