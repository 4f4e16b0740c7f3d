"""One frame from the middle of each vowel."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from gmmrec.features.cepstral.frontend import FrontEnd
from gmmrec.features.extractor import Extractor, Signal
from gmmrec.features.voice.spectra import FIRST_CENTRE, SHIFT, VOICE_RATE

if TYPE_CHECKING:
    from gmmrec.features.voice.analysis import Voice

PAPER_ANALYSIS = FrontEnd("MFCC_E_D_A", window_ms=55.0, channels=64, cepstra=39)

_FORMANT_BANDS = slice(2, 24)  # 250-3000 Hz: vowels are louder here than the nasals and voiced stops beside them.
_REACH = 8  # Frames on either side: about half a syllable.
_NEAR_PEAK = 10 ** (-4 / 10)
_FAINTEST = 10 ** (-25 / 10)  # Of the loudest vowel.
_SHORTEST = 3  # Frames.


def find_nuclei(voice: Voice) -> np.ndarray:
    """The times in seconds of the vowels' middles, the vowel with most energy first.

    A vowel is a voiced stretch that stays within 4 dB of the loudest sound around it.
    """
    # Where nothing passes for speech, as a held vowel may not, being voiced is enough.
    voiced = (voice.f0 > 0) & (voice.speech | ~voice.speech.any())
    if not voiced.any():
        return np.empty(0)
    power = np.convolve(voice.bands[:, _FORMANT_BANDS].sum(axis=1) * voiced, (1, 2, 3, 2, 1))[2:-2]
    peaks = sliding_window_view(np.pad(power, _REACH), 2 * _REACH + 1).max(axis=1)
    inside = voiced & (power >= np.maximum(_NEAR_PEAK * peaks, _FAINTEST * power.max()))
    starts, ends = np.flatnonzero(np.diff(inside, prepend=False, append=False)).reshape(-1, 2).T
    energy = np.concatenate([[0], power.cumsum(dtype=float)])
    order = np.argsort(energy[starts] - energy[ends], kind="stable")
    order = order[(ends - starts)[order] >= _SHORTEST]
    return (FIRST_CENTRE + SHIFT * (starts + ends - 1)[order] / 2) / VOICE_RATE


@dataclass(frozen=True)
class VowelFrames(Extractor):
    """The frame of `analysis` at each vowel, in the order of `find_nuclei`."""

    keeps_pauses: ClassVar[bool] = False

    analysis: FrontEnd = PAPER_ANALYSIS

    @property
    def rate(self) -> int:  # type: ignore[override]
        return self.analysis.rate

    @property
    def dimension(self) -> int:
        return self.analysis.dimension

    @property
    def statics(self) -> int:
        """How many of the first values are not deltas."""
        return replace(self.analysis, sdc=None).dimension // (1 + self.analysis.has("D") + self.analysis.has("A"))

    @property
    def frame_seconds(self) -> float:
        return 0.2  # A frame stands for a syllable.

    @property
    def uses_voice(self) -> bool:
        return True

    def extract(self, signal: Signal) -> np.ndarray:
        frames, _ = self.analysis.every_frame(signal)
        places = (find_nuclei(signal.voice) - self.analysis.window_ms / 2000) / self.analysis.frame_seconds
        return frames[np.clip(places.round().astype(int), 0, len(frames) - 1)] if len(frames) else frames
