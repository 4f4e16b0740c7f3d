"""The front end of `ubm`: a mel spectrum beside the tracks of prosody, the same at any level and DC offset."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from gmmrec.features.cepstral.frontend import FrontEnd
from gmmrec.features.extractor import Extractor, Signal
from gmmrec.features.prosody import TRACK_NAMES, prosody_tracks
from gmmrec.features.voice.spectra import VOICE_RATE

CHANNELS = 40
SPEECH, F0, STRENGTH, POWER = (CHANNELS + TRACK_NAMES.index(name) for name in ("speech", "f0", "strength", "power"))

_SPEECH_POWER = 0.05**2
# Above this band, resamplers and codecs differ too much.
_SPECTRUM = FrontEnd("FBANK", channels=CHANNELS, use_power=True, low_hz=60, high_hz=3700, remove_frame_mean=True)


@dataclass(frozen=True)
class VoiceFrontEnd(Extractor):
    """Each frame has CHANNELS log energies, then TRACK_NAMES. Pauses stay in; a signal with no pitch gives nothing."""

    tag: ClassVar[str] = "voice"
    keeps_pauses: ClassVar[bool] = False  # They are marked, and `ubm` passes over them.
    rate: ClassVar[int] = VOICE_RATE  # type: ignore[misc]

    denoise: bool = False  # Both as in FrontEnd. They change the spectrum, and not the tracks.
    rasta: bool = False

    @cached_property
    def _spectrum(self) -> FrontEnd:
        return replace(_SPECTRUM, denoise=self.denoise, rasta=self.rasta)

    @property
    def dimension(self) -> int:
        return CHANNELS + len(TRACK_NAMES)

    @property
    def uses_voice(self) -> bool:
        return True

    def extract(self, signal: Signal) -> np.ndarray:
        voice, voiced = signal.voice, signal.voice.f0 > 0
        if not voiced.any():
            return np.empty((0, self.dimension), np.float32)
        if not (voice.speech & voiced).any():
            # `predict` refuses this. In labelled data, though, it is speech that the detector missed, such as a vowel.
            voice = replace(voice, speech=voiced)
        frames = np.empty((len(voiced), self.dimension), np.float32)
        frames[:, CHANNELS:] = prosody_tracks(signal.samples, voice)
        gain = np.sqrt(_SPEECH_POWER / frames[voice.speech, POWER].mean())
        levelled = Signal(signal.samples * gain, signal.rate)
        if self.denoise:
            levelled.voice = signal.voice
        frames[:, :CHANNELS] = self._spectrum.extract(levelled)
        return frames
