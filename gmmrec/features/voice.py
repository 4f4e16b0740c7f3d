"""Pitch and speech activity, frame by frame."""

from dataclasses import dataclass

import numpy as np

from gmmrec.features.activity import detect_activity
from gmmrec.features.pitch import track_pitch
from gmmrec.features.spectra import BANDS, FRAME_SECONDS, compute_spectra, frame_count
from gmmrec.features.speech import find_speech
from gmmrec.features.traits import frame_traits


@dataclass(frozen=True)
class Voice:
    """One value per 10 ms. Frame t is centred on sample 80t + 100, like those of the default front end."""

    f0: np.ndarray  # (T,) float32 Hz, 0 when unvoiced
    strength: np.ndarray  # (T,) float32 0..1, how alike successive periods are
    active: np.ndarray  # (T,) bool, sound above the steady noise
    speech: np.ndarray  # (T,) bool, the final decision
    bands: np.ndarray  # (T, 32) float32 power in bands of 125 Hz

    @property
    def speech_seconds(self) -> float:
        return int(np.count_nonzero(self.speech)) * FRAME_SECONDS

    def part(self, first: int, last: int) -> "Voice":
        """Frames `first` up to `last`, as judged with the rest around them."""
        return Voice(*(values[first:last] for values in vars(self).values()))


def analyse_voice(samples: np.ndarray) -> Voice:
    """`samples` are float32 at 8 kHz, within +-1."""
    if not frame_count(len(samples)):
        numbers, flags = np.empty(0, np.float32), np.empty(0, np.bool_)
        return Voice(numbers, numbers, flags, flags, np.empty((0, BANDS), np.float32))
    spectra = compute_spectra(samples)
    f0, strength = track_pitch(spectra)
    active, snr = detect_activity(spectra)
    speech = find_speech(frame_traits(spectra, f0, strength, snr), f0 > 0, active, spectra.under_peak)
    return Voice(f0, strength, active, speech, spectra.bands)
