"""Spectral subtraction: the mean power spectrum of the pauses is taken from that of every frame."""

import numpy as np

from gmmrec.features.extractor import Signal
from gmmrec.features.voice.alignment import sounding_at

HOP_SECONDS = 0.016  # Half a window.
# As in Berouti, Schwartz and Makhoul (1979). Taking away just the mean would leave every peak of the noise, and a
# floor of zero would leave holes whose logarithm swamps the cepstra.
OVERSUBTRACTION, FLOOR = 2.0, 0.02
_MUTED = 1e-8  # A frame this far under the loudest is padding, and says nothing about the noise.
_LEAST_PAUSES = 4


def subtract_noise(signal: Signal) -> np.ndarray:
    """(n,) float32 samples with less steady noise. A signal without pauses comes back as it is."""
    samples, hop = signal.samples, round(HOP_SECONDS * signal.rate)
    if len(samples) < _LEAST_PAUSES * hop:
        return samples
    window = np.sin(np.pi * (np.arange(2 * hop) + 0.5) / (2 * hop)).astype(np.float32)  # Its squares add up to 1.
    halves = np.pad(samples, (hop, hop + -len(samples) % hop), "reflect").reshape(-1, hop)
    spectra = np.fft.rfft(np.hstack([halves[:-1], halves[1:]]) * window)
    power = spectra.real**2 + spectra.imag**2
    totals = power.sum(axis=1)
    pauses = ~sounding_at(signal, np.arange(len(power)) * hop / signal.rate) & (totals > _MUTED * totals.max())
    if pauses.sum() < _LEAST_PAUSES:
        return samples
    noise = OVERSUBTRACTION * power[pauses].mean(axis=0)
    spectra *= np.sqrt(np.maximum(1 - noise / np.maximum(power, noise + 1e-30), FLOOR))
    frames = np.fft.irfft(spectra, 2 * hop) * window
    return (frames[:-1, hop:] + frames[1:, :hop]).ravel()[: len(samples)]
