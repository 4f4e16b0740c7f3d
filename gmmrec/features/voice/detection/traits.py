"""What sets a frame of speech apart from one of noise or music: a restless pitch, spectrum and level."""

import math

import numpy as np

from gmmrec.features.voice.spectra import BANDS, FINE_BINS, Spectra
from gmmrec.runtime.jit.compiling import inlined, subroutine
from gmmrec.runtime.jit.lanes import lane_sum
from gmmrec.runtime.jit.simd import LANES, load, log, maximum, spread, sqrt, store, transpose

TRAITS = 32

_RIPPLE_BINS = 112
_HISTORY = 32  # Frames of ripple that are kept.
_RIPPLE_LAGS = (2, 6, 16)
_FLUX_LAGS = (2, 6, 14)
_PITCH_REACHES = (1, 2, 4, 8)


@inlined
def frame_traits(spectra: Spectra, f0: np.ndarray, strength: np.ndarray, snr: np.ndarray) -> np.ndarray:
    """(T, TRAITS) logarithms of measures that do not depend on the recording's level."""
    traits = np.empty((len(f0), TRAITS), np.float32)
    rows, ripples = np.empty((LANES, FINE_BINS), np.float32), np.zeros((_HISTORY, _RIPPLE_BINS), np.float32)
    _harmonic_change(spectra.fine, rows, ripples, traits)
    _envelope_change(spectra.bands, spectra.power, np.empty((len(f0), BANDS), np.float32), traits)
    _contour_change(f0, strength, spectra.power, spectra.under_peak, snr, traits)
    return traits


@subroutine
def _harmonic_change(fine: np.ndarray, rows: np.ndarray, ripples: np.ndarray, traits: np.ndarray) -> None:
    """Columns 0-3: how sharp the spectral peaks are, and how far they have moved. Those of a note stay put."""
    for t in range(len(traits)):
        if t % LANES == 0:
            for k in range(0, FINE_BINS, LANES):
                transpose(fine, t * FINE_BINS + k * LANES, LANES, rows, k, FINE_BINS)
        source, now = t % LANES * FINE_BINS + 3, t % _HISTORY * _RIPPLE_BINS
        sharp = whole = spread(1e-12, LANES)
        for k in range(0, _RIPPLE_BINS, LANES):
            here = load(rows, source + k, LANES)
            ripple = here - (load(rows, source + k - 2, LANES) + load(rows, source + k + 2, LANES)) * 0.5
            store(ripples, now + k, ripple)
            sharp, whole = sharp + ripple * ripple, whole + here * here
        energy = lane_sum(sharp)
        traits[t, 0] = energy / lane_sum(whole)
        for k in range(0, _RIPPLE_BINS, LANES):
            store(ripples, now + k, load(ripples, now + k, LANES) * (np.float32(1) / math.sqrt(energy)))
        for column, lag in enumerate(_RIPPLE_LAGS):
            then, alike = (t - lag) % _HISTORY * _RIPPLE_BINS, spread(0.0, LANES)
            for k in range(0, _RIPPLE_BINS, LANES):
                alike = alike + load(ripples, now + k, LANES) * load(ripples, then + k, LANES)
            traits[t, 1 + column] = 1.02 - lane_sum(alike)


@subroutine
def _envelope_change(bands: np.ndarray, power: np.ndarray, shapes: np.ndarray, traits: np.ndarray) -> None:
    """Columns 4-13: where the power lies, and how that changes."""
    for t in range(len(traits)):
        shares = load(bands, t * BANDS, BANDS) * (np.float32(1) / power[t])
        shape = sqrt(shares)
        store(shapes, t * BANDS, shape)
        traits[t, 4], traits[t, 5] = lane_sum(shares * shares), lane_sum(shape)
        traits[t, 6], traits[t, 7] = shapes[t, 0] + 0.03, shapes[t, 1] + shapes[t, 2] + 0.03
        traits[t, 8] = lane_sum(load(shapes, t * BANDS + 4, 4)) + 0.03
        traits[t, 9] = lane_sum(load(shapes, t * BANDS + 8, 8)) + 0.03
        traits[t, 10] = lane_sum(load(shapes, t * BANDS + 16, 16)) + 0.03
        for column, lag in enumerate(_FLUX_LAGS):
            traits[t, 11 + column] = 1.001 - lane_sum(shape * load(shapes, max(t - lag, 0) * BANDS, BANDS))


@subroutine
def _within(value: float, limit: float) -> float:
    return min(max(value, 1 / limit), limit)


@subroutine
def _contour_change(
    f0: np.ndarray, strength: np.ndarray, power: np.ndarray, under_peak: np.ndarray, snr: np.ndarray, traits: np.ndarray
) -> None:
    """Columns 14-31: the level and the pitch, with their slopes and bends. Then the logarithm of every column."""
    last = len(f0) - 1
    for t in range(len(f0)):
        here = np.float64(power[t])
        before, after = power[max(t - 2, 0)] / here, power[min(t + 2, last)] / here
        traits[t, 14], traits[t, 15] = under_peak[t] + 3, _within(np.float64(snr[t]), 100.0)
        traits[t, 16], traits[t, 17] = _within(before, 30.0), _within(after, 30.0)
        traits[t, 18] = min(abs(before * after - 1), 3.0) + 0.01
        traits[t, 19] = _within(power[max(t - 7, 0)] / here, 100.0)
        traits[t, 20] = _within(power[min(t + 7, last)] / here, 100.0)
        traits[t, 21] = 1.002 - strength[t]
        traits[t, 22] = f0[t] / 170 if f0[t] > 0 else 1.0
        known = 1.0 + (f0[t] > 0)
        for column, reach in enumerate(_PITCH_REACHES):
            early, late = f0[max(t - reach, 0)], f0[min(t + reach, last)]
            slope = bend = 1.0  # A logarithm of 0 where the contour is broken.
            if min(early, late, f0[t]) > 0:
                scale = 60 / (f0[t] * reach)
                slope, bend = abs(late - early) * scale + 0.01, abs(late + early - 2 * f0[t]) * scale + 0.01
                known *= 1.3
            traits[t, 23 + 2 * column], traits[t, 24 + 2 * column] = slope, bend
        traits[t, 31] = known
    for t in range(len(f0)):
        store(traits, t * TRAITS, log(maximum(load(traits, t * TRAITS, TRAITS), 1e-6)))
