"""The background models of `ubm`, and the vectors that say how a voice differs from them."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from gmmrec.backend.vectors import Vectors
from gmmrec.features.prosody import SUM_COUNT, prosody_cues, track_sums
from gmmrec.features.voice.frontend import CHANNELS
from gmmrec.features.voice.spectra import FRAME_SECONDS
from gmmrec.features.voice.trajectories import STEP, Contours, TrajectoryStream
from gmmrec.gmm.adaptation import Adapter, map_shifts
from gmmrec.gmm.ivectors import TotalVariability
from gmmrec.gmm.model import Gmm
from gmmrec.runtime.batch import Batch
from gmmrec.systems.ubm.student import Student

_RELEVANCE = 8.0
_IVECTOR_WEIGHT, _OCCUPANCY_WEIGHT, _PROSODY_WEIGHT = 0.5, 0.4, 0.1  # Beside the streams' own.


@dataclass(frozen=True)
class Stream:
    """One feature stream, and the mixture that all speakers' frames follow in it."""

    trajectory: TrajectoryStream | None = field(metadata={"stored_as": "view"})
    gmm: Gmm
    weight: float  # Its supervector's say in the back end.
    student: Student | None = None  # In place of a trajectory.

    def __post_init__(self) -> None:
        if self.features.dimension != self.gmm.dimension:
            raise ValueError("a background model does not fit its features")

    @property
    def features(self) -> TrajectoryStream | Student:
        if features := self.trajectory or self.student:
            return features
        raise ValueError("a background model has no features")

    @cached_property
    def _adapter(self) -> Adapter:
        return Adapter(self.gmm)

    @property
    def width(self) -> int:
        return self.gmm.size * (1 + self.gmm.dimension)

    def sums(self, contours: Contours) -> np.ndarray:
        """(R, width) counts, then offsets."""
        counts, offsets = self._adapter.offsets(self.features(contours))
        return np.hstack([counts, offsets.reshape(len(counts), -1)])

    def split(self, sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Counts (N, M) and offsets (N, M, D)."""
        return sums[:, : self.gmm.size], sums[:, self.gmm.size :].reshape(len(sums), *self.gmm.means.shape)


@dataclass(frozen=True)
class Background:
    streams: tuple[Stream, ...]
    variability: TotalVariability  # Of the first stream.

    def __post_init__(self) -> None:
        if self.variability.loadings.shape[:-1] != self.streams[0].gmm.means.shape:
            raise ValueError("the i-vector loadings do not fit their background model")

    def sums(self, batch: Batch) -> np.ndarray:
        """(R, K) the evidence of each span."""
        contours = Contours.of(batch)
        prosody = np.array([track_sums(span[:, CHANNELS:]) for span in batch])
        return np.hstack([*(stream.sums(contours) for stream in self.streams), prosody], dtype=np.float32)

    def vectors(self, sums: np.ndarray) -> Vectors:
        parts = np.hsplit(sums[:, :-SUM_COUNT], np.cumsum([stream.width for stream in self.streams])[:-1])
        statistics = [stream.split(part) for stream, part in zip(self.streams, parts, strict=True)]
        moments = statistics[0][0].sum(axis=1)
        blocks = [
            *(map_shifts(*each, _RELEVANCE) for each in statistics),
            self.variability.ivectors(*statistics[0]),
            np.sqrt(np.hstack([counts for counts, _ in statistics]) / moments[:, None]),
            prosody_cues(sums[:, -SUM_COUNT:]),
        ]
        weights = [*(stream.weight for stream in self.streams), _IVECTOR_WEIGHT, _OCCUPANCY_WEIGHT, _PROSODY_WEIGHT]
        return Vectors(blocks, moments * (STEP * FRAME_SECONDS), weights, directions=len(blocks) - 1)
