"""Pitch by the subharmonic-to-harmonic ratio (Sun, 2000), for 50-600 Hz.

A pitch scores by how far the spectrum at its harmonics exceeds the spectrum halfway between them. Sun settles the
choice among the best-scoring pitches by a threshold in each frame; here the waveform's correlation at each period
joins the score, and the best path through all frames is taken.
"""

import math
from functools import cache

import numpy as np

from gmmrec.features.extractor import VOICE_RATE
from gmmrec.features.spectra import FFT_SIZE, FINE_BINS, FIRST_CENTRE, MARGIN, SHIFT, SILENT_POWER, Spectra
from gmmrec.runtime.jit import kernel, subroutine
from gmmrec.runtime.lanes import lane_sum
from gmmrec.runtime.matrix import multiply
from gmmrec.runtime.simd import LANES, aligned_zeros, exp2, if_greater, load, maximum, spread, sqrt, store

LOWEST_HZ, HIGHEST_HZ = 50.0, 600.0

_STEPS = 24  # Trial pitches per octave.
_TRIALS = 92
_FIRST_TRIAL_HZ = LOWEST_HZ * 2 ** (-2 / _STEPS)
_BINS = 96  # Harmonics count up to 1.5 kHz.
_CANDIDATES = 3
_PEAK_REACH = 128  # Frames on either side within which the loudest one sets the scale.

# Costs along a path, in units of correlation.
P = np.array([0.75, 0.8, 0.6, 0.25, -25.0, 0.03, 0.0, 160])


@cache
def _combs() -> np.ndarray:
    """(_TRIALS, _BINS) rows of unit length: positive at a pitch's harmonics, negative at its subharmonics."""
    hertz = np.arange(_BINS) * VOICE_RATE / FFT_SIZE
    harmonic = hertz / (_FIRST_TRIAL_HZ * 2 ** (np.arange(_TRIALS)[:, None] / _STEPS))
    envelope = np.clip(4 * harmonic - 1, 0, 1) / np.sqrt(np.maximum(harmonic, 1)) * np.clip(4 - hertz / 375, 0, 1)
    combs = envelope * np.cos(2 * np.pi * harmonic)
    combs -= envelope * combs.sum(axis=1, keepdims=True) / envelope.sum(axis=1, keepdims=True)  # Flat spectra score 0.
    return (combs / np.linalg.norm(combs, axis=1, keepdims=True)).astype(np.float32)


def track_pitch(spectra: Spectra) -> tuple[np.ndarray, np.ndarray]:
    """(T,) F0 in Hz, 0 when unvoiced, and (T,) the correlation of one period with the next, 0..1."""
    count = len(spectra.power)
    octaves, periods, merits = np.empty((3, _CANDIDATES, len(spectra.fine) * LANES), np.float32)
    _find_candidates(spectra.fine, _combs(), aligned_zeros(_TRIALS, LANES), octaves, periods, merits)
    smooth = np.empty(len(spectra.wave), np.float32)
    f0, strength = np.zeros((2, count), np.float32)
    _correlate_candidates(spectra.wave, smooth, periods, merits, strength, P)
    below = 10 * np.log10(spectra.power / local_peak(spectra.power, _PEAK_REACH))
    unvoiced = (P[0] + P[5] * np.maximum(P[4] - below, 0) + P[6] * below).astype(np.float32)
    choices = np.empty((count, _CANDIDATES + 1), np.uint8)
    _best_path(octaves, merits, unvoiced, choices, np.zeros((2, _CANDIDATES + 1), np.float32), P)
    _refine(smooth, periods, choices, f0, strength, P)
    return f0, strength


def local_peak(values: np.ndarray, reach: int) -> np.ndarray:
    """The largest of the non-negative values within about `reach` places of each."""
    peaks = np.empty_like(values)
    _spread_peaks(values, reach // 16, np.zeros(len(values) // 16 + 1, np.float32), peaks)
    return peaks


@kernel
def _spread_peaks(values: np.ndarray, reach: int, tops: np.ndarray, peaks: np.ndarray) -> None:
    for t in range(len(values)):
        tops[t // 16] = max(tops[t // 16], values[t])
    for block in range(len(tops)):
        top = tops[block]
        for other in range(max(block - reach, 0), min(block + reach + 1, len(tops))):
            top = max(top, tops[other])
        for t in range(block * 16, min(block * 16 + 16, len(values))):
            peaks[t] = top


@kernel
def _find_candidates(
    fine: np.ndarray,
    combs: np.ndarray,
    scores: np.ndarray,
    octaves: np.ndarray,
    periods: np.ndarray,
    merits: np.ndarray,
) -> None:
    """The highest peaks of each frame's scores. The three results are (_CANDIDATES, frames)."""
    stride = octaves.shape[1]
    for block in range(len(fine)):
        multiply(combs, fine[block], scores, np.int64(_BINS), np.int64(LANES), np.bool_(False))
        norm = spread(1e-12, LANES)
        for k in range(_BINS):
            value = load(fine, (block * FINE_BINS + k) * LANES, LANES)
            norm = norm + value * value
        first = second = third = at_first = at_second = at_third = spread(0.0, LANES)
        for trial in range(1, _TRIALS - 3):
            before, here = load(scores, (trial - 1) * LANES, LANES), load(scores, trial * LANES, LANES)
            after = load(scores, (trial + 1) * LANES, LANES)
            peak = if_greater(here, maximum(before, after), here, 0.0)
            at = (after - before) * 0.5 / maximum(here + here - before - after, 1e-20) + trial
            at_third = if_greater(peak, second, at_second, if_greater(peak, third, at, at_third))
            third = if_greater(peak, second, second, maximum(peak, third))
            at_second = if_greater(peak, first, at_first, if_greater(peak, second, at, at_second))
            second = if_greater(peak, first, first, maximum(peak, second))
            at_first = if_greater(peak, first, at, at_first)
            first = maximum(peak, first)
        position = block * LANES
        for peak, at in ((first, at_first), (second, at_second), (third, at_third)):
            octave = maximum(at, 0.0) * (1 / _STEPS)
            store(octaves, position, octave)
            store(periods, position, exp2(0.0 - octave) * (VOICE_RATE / _FIRST_TRIAL_HZ))
            store(merits, position, peak / sqrt(norm))
            position += stride


@subroutine
def correlation(wave: np.ndarray, start: int, lag: float, width: int) -> float:
    """The normalised correlation of `width` samples from `start` with those `lag` later."""
    whole = int(lag)
    part = spread(lag - whole, 16)
    both = left = right = spread(0.0, 16)
    for i in range(start, start + width, 16):
        early, late = load(wave, i, 16), load(wave, i + whole, 16)
        late = late + (load(wave, i + whole + 1, 16) - late) * part
        both, left, right = both + early * late, left + early * early, right + late * late
    return lane_sum(both) / math.sqrt((lane_sum(left) + SILENT_POWER * 1e3) * (lane_sum(right) + SILENT_POWER * 1e3))


@kernel
def _correlate_candidates(
    wave: np.ndarray, smooth: np.ndarray, periods: np.ndarray, merits: np.ndarray, strength: np.ndarray, P
) -> None:
    """Low-pass `wave` into `smooth`, and add to each merit the correlation of `smooth` at its period."""
    for i in range(LANES, len(wave) - LANES, LANES):
        near = load(wave, i - 1, LANES) + load(wave, i + 1, LANES)
        middle = load(wave, i - 2, LANES) + load(wave, i + 2, LANES)
        far = load(wave, i - 3, LANES) + load(wave, i + 3, LANES)
        store(smooth, i, load(wave, i, LANES) * 0.25 + near * 0.21 + middle * 0.12 + far * 0.045)
    W = int(P[7])
    for t in range(len(strength)):
        worthwhile = 0.4 * merits[0, t]
        for rank in range(_CANDIDATES):
            if merits[rank, t] > worthwhile:
                period = np.float64(periods[rank, t])
                match = correlation(smooth, MARGIN + FIRST_CENTRE + t * SHIFT - int(period + W) // 2, period, W)
                merits[rank, t] = P[1] * merits[rank, t] + match
                if rank == 0:
                    strength[t] = min(max(match, 0.0), 1.0)
            else:
                merits[rank, t] = -1.0


@kernel
def _best_path(
    octaves: np.ndarray, merits: np.ndarray, unvoiced: np.ndarray, choices: np.ndarray, totals: np.ndarray, P
) -> None:
    """Viterbi over each frame's candidates and, last, no pitch. The path is left in choices[:, 0]."""
    for t in range(len(unvoiced)):
        now, before = t & 1, 1 - (t & 1)
        for state in range(_CANDIDATES + 1):
            voiced = state < _CANDIDATES
            best, origin = np.float32(-P[3] if voiced else 0.0), _CANDIDATES
            for other in range(_CANDIDATES):
                cost = P[2] * abs(octaves[state, t] - octaves[other, max(t - 1, 0)]) if voiced else P[3]
                total = np.float32(totals[before, other] - cost)
                origin = other if total > best else origin
                best = max(best, total)
            totals[now, state] = best + (merits[state, t] if voiced else unvoiced[t])
            choices[t, state] = origin
        for state in range(_CANDIDATES):  # Totals stay relative to that of no pitch, so float32 holds them.
            totals[now, state] -= totals[now, _CANDIDATES]
    state, best = _CANDIDATES, np.float32(0.0)
    for other in range(_CANDIDATES):
        if totals[(len(unvoiced) - 1) & 1, other] > best:
            state, best = other, totals[(len(unvoiced) - 1) & 1, other]
    for t in range(len(unvoiced) - 1, -1, -1):
        origin = choices[t, state]
        choices[t, 0] = state
        state = origin


@kernel
def _refine(smooth: np.ndarray, periods: np.ndarray, choices: np.ndarray, f0: np.ndarray, strength: np.ndarray, P) -> None:
    """Move each chosen period to the top of a parabola through the correlations around it."""
    W = int(P[7])
    for t in range(len(f0)):
        if choices[t, 0] < _CANDIDATES:
            period = np.float64(periods[choices[t, 0], t])
            start, lag = MARGIN + FIRST_CENTRE + t * SHIFT - int(period + W) // 2, np.float64(int(period + 0.5))
            before, here = correlation(smooth, start, lag - 1, W), correlation(smooth, start, lag, W)
            after = correlation(smooth, start, lag + 1, W)
            slope, bend = (after - before) / 2, max(2 * here - before - after, 1e-9)
            step = min(max(slope / bend, -1.5), 1.5)
            f0[t] = min(max(VOICE_RATE / (lag + step), LOWEST_HZ), HIGHEST_HZ)
            strength[t] = min(max(here + step * (slope - bend * step / 2), 0.0), 1.0)
