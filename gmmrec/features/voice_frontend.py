"""The front end of `ubm`: cepstra beside the tracks of prosody, the same at any level and DC offset."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gmmrec.features.extractor import VOICE_RATE, Extractor, Signal
from gmmrec.features.frontend import FrontEnd
from gmmrec.features.prosody import TRACK_NAMES, prosody_tracks

CEPSTRA = 20  # The last is c0.
_SPEECH_POWER = 0.05**2
_CEPSTRAL = FrontEnd(
    "MFCC_0", channels=40, cepstra=CEPSTRA - 1, use_power=True, low_hz=60, high_hz=3700, remove_frame_mean=True
)


@dataclass(frozen=True)
class VoiceFrontEnd(Extractor):
    """Each frame has CEPSTRA cepstra, then TRACK_NAMES. Pauses stay in; a signal without speech gives no frames."""

    tag: ClassVar[str] = "voice"
    rate: ClassVar[int] = VOICE_RATE  # type: ignore[misc]

    @property
    def dimension(self) -> int:
        return CEPSTRA + len(TRACK_NAMES)

    @property
    def uses_voice(self) -> bool:
        return True

    def extract(self, signal: Signal) -> np.ndarray:
        voice = signal.voice
        if not voice.speech.any():
            return np.empty((0, self.dimension), np.float32)
        tracks = prosody_tracks(signal.samples, voice)
        gain = np.sqrt(_SPEECH_POWER / tracks[voice.speech, -1].mean())
        cepstra = _CEPSTRAL.extract(Signal(signal.samples * np.float32(gain), signal.rate))
        count = min(len(cepstra), len(tracks))
        return np.hstack([cepstra[:count], tracks[:count]])
