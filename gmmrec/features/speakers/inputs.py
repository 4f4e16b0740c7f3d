"""What the speaker network reads: the frames of speech of a voice analysis, joined without the pauses."""

import math

import numpy as np

from gmmrec.features.voice.analysis import Voice
from gmmrec.features.voice.spectra import BANDS, decibels_under_peak
from gmmrec.runtime.jit.compiling import kernel
from gmmrec.runtime.jit.simd import load, log, store

INPUTS = BANDS + 4


def speaker_inputs(voice: Voice) -> np.ndarray:
    """(frames of speech, INPUTS) each band's log share of the power, then level, pitch, voicing and its strength."""
    power = voice.bands.sum(axis=1)
    return _gather(
        voice.bands, power, decibels_under_peak(power), voice.f0, voice.strength, np.flatnonzero(voice.speech)
    )


@kernel
def _gather(
    bands: np.ndarray,
    power: np.ndarray,
    under_peak: np.ndarray,
    f0: np.ndarray,
    strength: np.ndarray,
    frames: np.ndarray,
) -> np.ndarray:
    inputs = np.empty((len(frames), INPUTS), np.float32)
    for row, t in enumerate(frames):
        store(inputs, row * INPUTS, log(load(bands, t * BANDS, BANDS) / power[t] + 1e-6))
        inputs[row, BANDS] = under_peak[t]
        inputs[row, BANDS + 1] = math.log(f0[t] / 170) if f0[t] > 0 else 0.0
        inputs[row, BANDS + 2] = f0[t] > 0
        inputs[row, BANDS + 3] = math.log(1.01 - strength[t])
    return inputs
