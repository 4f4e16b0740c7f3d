"""The frames of the SVM system: those of the front end, each with its pitch."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from gmmrec.errors import UsageError
from gmmrec.features.cepstral.frontend import FrontEnd
from gmmrec.features.extractor import Extractor, Signal
from gmmrec.features.voice.alignment import values_at
from gmmrec.runtime.batch import Batch


@dataclass(frozen=True)
class SvmFrontEnd(Extractor):
    """The last value of a frame is its pitch in Hz; 0 if it has none within `pitch_hz`."""

    spectral: FrontEnd = field(default_factory=partial(FrontEnd, "MFCC_Z", window_ms=30.0, vad=True, denoise=True))
    pitch_hz: tuple[float, float] = (0.0, 1000.0)

    def __post_init__(self) -> None:
        if not 0 <= self.pitch_hz[0] < self.pitch_hz[1] <= 4000:
            raise UsageError(f"pitch_hz must be two rising frequencies such as 100,300, got {self.pitch_hz}")

    @property
    def rate(self) -> int:  # type: ignore[override]
        return self.spectral.rate

    @property
    def dimension(self) -> int:
        return self.spectral.dimension + 1

    @property
    def frame_seconds(self) -> float:
        return self.spectral.frame_seconds

    @property
    def uses_voice(self) -> bool:
        return True

    def extract(self, signal: Signal) -> np.ndarray:
        frames, kept = self.spectral.every_frame(signal)
        pitch = values_at(signal.voice.f0, self.spectral.centres(len(frames)))
        return np.column_stack([frames, pitch * ((pitch >= self.pitch_hz[0]) & (pitch <= self.pitch_hz[1]))])[kept]


def pitch_sums(batch: Batch) -> np.ndarray:
    """(R, 2) the number of each span's voiced frames, and the sum of the logarithms of their pitch."""
    voiced = (span[span[:, -1] > 0, -1] for span in batch)
    return np.array([(len(pitch), np.log(pitch).sum(dtype=float)) for pitch in voiced])


def mean_pitch(sums: np.ndarray) -> np.ndarray:
    """(N, 1) the mean logarithm, from (N, 2) sums."""
    return sums[:, 1:] / np.maximum(sums[:, :1], 1)
