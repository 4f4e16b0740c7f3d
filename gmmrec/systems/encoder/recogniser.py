"""The `encoder` system: statistics of a frozen pretrained encoder, under the shared back end."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from gmmrec.backend.backend import Backend, BackendSettings
from gmmrec.backend.vectors import Vectors
from gmmrec.features.encoder.frontend import ENCODER_FRAME_SECONDS, EncoderFrontEnd
from gmmrec.runtime.batch import Batch
from gmmrec.runtime.storage.records import require_range
from gmmrec.systems.base import Trained
from gmmrec.systems.examples import TrainingJob
from gmmrec.systems.pooled.recogniser import PooledRecogniser
from gmmrec.systems.pooled.training import train_backend

_BLOCK_WEIGHTS = (1.0, 0.5)  # Of the means, and of the log variances.
_VARIANCE_FLOOR = 1e-4


@dataclass(frozen=True)
class EncoderSettings:
    front_end: EncoderFrontEnd = field(default_factory=EncoderFrontEnd)
    augment: int = 1  # Degraded copies of the training data.
    backend: BackendSettings = field(default_factory=lambda: BackendSettings(ridge=0.5))

    def __post_init__(self) -> None:
        require_range(self, augment=(0, 10))


@dataclass(frozen=True)
class EncoderRecogniser(PooledRecogniser):
    tag: ClassVar[str] = "encoder"
    Settings: ClassVar[type[EncoderSettings]] = EncoderSettings

    front_end: EncoderFrontEnd
    backend: Backend

    @classmethod
    def train(cls, job: TrainingJob) -> Trained:
        backend, calibrated_on = train_backend(job, _sums, _vectors, job.settings.backend, job.settings.augment)
        return Trained(cls(job.settings.front_end, backend), calibrated_on=calibrated_on)

    def evidence(self, batch: Batch) -> np.ndarray:
        return _sums(batch)

    def vectors(self, evidence: np.ndarray) -> Vectors:
        return _vectors(evidence)

    def describe(self) -> str:
        return f"a linear head on layers {', '.join(map(str, self.front_end.layers or ()))} of {self.front_end.encoder}"


def _sums(batch: Batch) -> np.ndarray:
    return batch.frames[batch.starts]


def _vectors(sums: np.ndarray) -> Vectors:
    frames = sums[:, 0]
    means, squares = np.hsplit(sums[:, 1:] / frames[:, None], 2)
    log_variances = np.log(np.maximum(squares - np.square(means), _VARIANCE_FLOOR))
    return Vectors([means, log_variances], frames * ENCODER_FRAME_SECONDS, _BLOCK_WEIGHTS)
