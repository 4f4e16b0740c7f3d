"""What turns audio into frames, as the store and the systems see it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from gmmrec.audio.resampling import resample
from gmmrec.features.voice.analysis import Voice, track_voice
from gmmrec.features.voice.spectra import VOICE_RATE
from gmmrec.runtime.options import Runtime
from gmmrec.runtime.storage.records import Family


@dataclass
class Signal:
    """One utterance, or a piece of a long one, at an extractor's rate."""

    samples: np.ndarray  # (n,) contiguous float32 within +-1
    rate: int

    @cached_property
    def voice(self) -> Voice:
        """Pitch and speech activity, worked out once for whoever asks."""
        return track_voice(resample(self.samples, self.rate, VOICE_RATE))


class Extractor(Family):
    """A frozen dataclass of settings. Its repr, with `revision`, keys the feature cache."""

    members: ClassVar[dict[str, str]] = {
        "htk": "gmmrec.features.cepstral.frontend:FrontEnd",
        "kaldi": "gmmrec.features.kaldi_frontend:KaldiFrontEnd",
        "stored": "gmmrec.features.ready_made.loading:StoredFeatures",
        "voice": "gmmrec.features.voice.frontend:VoiceFrontEnd",
    }
    revision: ClassVar[int] = 1  # Raise it when the same settings start to give other numbers.
    batch: ClassVar[int] = 32  # Signals for one call of `frames`. Threads also hand the GIL over less in long runs.
    reads_audio: ClassVar[bool] = True
    keeps_pauses: ClassVar[bool] = True  # Whether frames without speech reach the scores.
    needs_wide_band: ClassVar[bool] = True  # Whether telephone audio harms it, if its rate is above that band.

    rate: int

    @property
    def dimension(self) -> int:
        raise NotImplementedError

    @property
    def frame_seconds(self) -> float:
        return 0.01

    @property
    def uses_voice(self) -> bool:
        return False

    def pinned(self) -> Self:
        """The same extractor with whatever it names outside itself, such as a model's revision, made definite."""
        return self

    def prepare(self, runtime: Runtime) -> None:
        """Does any slow first step, such as a download, before threads start: Ctrl-C would not reach it in one."""

    def extract(self, signal: Signal) -> np.ndarray:
        """(T, D) float32, with T = 0 if the signal has nothing to offer."""
        raise NotImplementedError

    def frames(self, signals: Sequence[Signal], runtime: Runtime) -> list[np.ndarray]:
        """`extract` for each signal. Extractors that gain from batches override this instead."""
        return [self.extract(signal) for signal in signals]
