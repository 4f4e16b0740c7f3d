"""Reading pitch and activity at the times of other frames."""

import numpy as np

from gmmrec.features.extractor import Signal
from gmmrec.features.voice.spectra import FIRST_CENTRE, SHIFT, VOICE_RATE


def values_at(track: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """The values of one of a Voice's tracks that lie nearest to these times."""
    if not len(track):
        return np.zeros(len(seconds), track.dtype)
    return track.take(np.rint((seconds * VOICE_RATE - FIRST_CENTRE) / SHIFT).astype(np.intp), mode="clip")


def sounding_at(signal: Signal, seconds: np.ndarray) -> np.ndarray:
    """Whether Sohn's detector fires at these times, or there is a pitch: alone, it takes a held vowel for noise."""
    return values_at(signal.voice.active | (signal.voice.f0 > 0), seconds)
