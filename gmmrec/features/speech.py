"""Telling speech from other sound."""

import numpy as np

from gmmrec.features.pitch import local_peak
from gmmrec.features.spectra import Spectra


def find_speech(spectra: Spectra, f0: np.ndarray, strength: np.ndarray, active: np.ndarray) -> np.ndarray:
    """(T,) bool: the active frames near a pitch that glides."""
    step = np.abs(np.diff(f0, prepend=0)) / np.maximum(f0, 1)
    gliding = (step > 0.004) & (step < 0.08) & active
    held = np.convolve(gliding, np.ones(6))[: len(f0)] >= 5
    near = local_peak(held.astype(np.float32), 32) > 0
    return near & (active | (f0 > 0)) & (spectra.power > 1e-4 * local_peak(spectra.power, 128))
