"""The `ubm` system: how a voice differs from universal background models, and its prosody, under the back end."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from gmmrec.backend.backend import Backend, BackendSettings
from gmmrec.backend.vectors import Vectors
from gmmrec.features.voice.frontend import VoiceFrontEnd
from gmmrec.features.voice.trajectories import TrajectoryStream
from gmmrec.runtime.batch import Batch
from gmmrec.runtime.storage.records import require_range
from gmmrec.systems.base import Trained
from gmmrec.systems.pooled.recogniser import PooledRecogniser
from gmmrec.systems.ubm.background import Background
from gmmrec.systems.ubm.student import Student

if TYPE_CHECKING:
    from gmmrec.systems.examples import TrainingJob


@dataclass(frozen=True)
class UbmSettings:
    mixtures: int = 256  # In the largest background models; the others have a half or a quarter.
    passes: int = 3  # After each split.
    ivector_size: int = 100
    augment: int = 2  # Degraded copies of the training data.
    sdc: str | None = None  # N-d-P-k: one more background model, on shifted delta cepstra.
    student: str | None = None  # A model, such as `default`, or a file whose student network gives one more stream.
    backend: BackendSettings = field(default_factory=BackendSettings)
    front_end: VoiceFrontEnd = field(default_factory=VoiceFrontEnd)

    def __post_init__(self) -> None:
        require_range(self, mixtures=(1, 1024), passes=(1, 1000), ivector_size=(1, 400), augment=(0, 10))
        if self.sdc is not None:
            TrajectoryStream.of_shifted_deltas(self.sdc)  # Refuses a wrong one before any audio is read.


@dataclass(frozen=True)
class UbmRecogniser(PooledRecogniser):
    tag: ClassVar[str] = "ubm"
    Settings: ClassVar[type[UbmSettings]] = UbmSettings

    front_end: VoiceFrontEnd
    background: Background
    backend: Backend

    @classmethod
    def train(cls, job: TrainingJob) -> Trained:
        from gmmrec.systems.pooled.training import train_backend
        from gmmrec.systems.ubm.training import train_background

        settings: UbmSettings = job.settings
        student = Student.read(settings.student) if settings.student else None
        background, has_met = train_background(job, student), student.has_met if student else None
        backend, calibrated_on = train_backend(
            job, background.sums, background.vectors, settings.backend, settings.augment, has_met
        )
        return Trained(cls(settings.front_end, background, backend), calibrated_on=calibrated_on)

    def evidence(self, batch: Batch) -> np.ndarray:
        return self.background.sums(batch)

    def vectors(self, evidence: np.ndarray) -> Vectors:
        return self.background.vectors(evidence)

    def speaker_vectors(self, evidence: np.ndarray) -> np.ndarray:
        """The i-vectors."""
        first = self.background.streams[0]
        return self.background.variability.ivectors(*first.split(evidence[:, : first.width]))

    def describe(self) -> str:
        streams, rank = self.background.streams, self.background.variability.rank
        gaussians = sum(stream.gmm.size for stream in streams)
        size = f"{len(streams)} background models with {gaussians} Gaussians in all, and i-vectors of {rank} values"
        return f"a student network, {size}" if streams[-1].student else size
