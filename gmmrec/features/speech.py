"""Telling speech from other sound."""

import numpy as np

from gmmrec.features.spectra import Spectra


def find_speech(spectra: Spectra, f0: np.ndarray, strength: np.ndarray, active: np.ndarray) -> np.ndarray:
    """(T,) bool: the active frames near a pitch that glides."""
    step = np.abs(np.diff(f0, prepend=0)) / np.maximum(f0, 1)
    gliding = (step > 0.004) & (step < 0.08) & active
    held = np.convolve(gliding, np.ones(6))[: len(f0)] >= 5
    near = np.convolve(held, np.ones(61))[30 : 30 + len(f0)] > 0
    return near & (active | (f0 > 0)) & (spectra.under_peak < 40)
