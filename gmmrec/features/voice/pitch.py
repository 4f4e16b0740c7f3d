"""Pitch by the subharmonic-to-harmonic ratio (Sun, 2000), for 50-600 Hz.

A pitch scores by how far the spectrum at its harmonics exceeds the spectrum halfway between them. Sun settles the
choice among the best-scoring pitches by a threshold in each frame; here the waveform's correlation at each period
joins the score, and the best path through all frames is taken.
"""

import math
from functools import cache

import numpy as np

from gmmrec.features.voice.spectra import FFT_SIZE, FINE_BINS, SILENT_POWER, VOICE_RATE, Spectra, centre
from gmmrec.runtime.jit.compiling import inlined, subroutine
from gmmrec.runtime.jit.lanes import lane_sum
from gmmrec.runtime.jit.matrix import multiply
from gmmrec.runtime.jit.simd import LANES, exp2, if_greater, load, maximum, spread, sqrt, store

LOWEST_HZ, HIGHEST_HZ = 50.0, 600.0

_STEPS = 24  # Trial pitches per octave.
_TRIALS = 92
_FIRST_TRIAL_HZ = LOWEST_HZ * 2 ** (-2 / _STEPS)
_BINS = 96  # Harmonics count up to 1.5 kHz.
_CANDIDATES = 3
_MATCHED = 128  # Samples compared with those one period later.
_CLIMBS = 10  # Under 100 Hz the harmonics blur, and a candidate's period may be this many samples off.
_LANE_NUMBERS = np.arange(16, dtype=np.float32)

# What a path gains and pays, in units of correlation.
_SCORE_WEIGHT = 0.8
_UNVOICED = 0.72
_QUIET_DB, _UNVOICED_PER_DB = 16.0, 0.025  # Frames this far under their neighbours must be ever more periodic.
_OCTAVE_JUMP, _VOICING_SWITCH = 1.0, 0.3


@cache
def pitch_combs() -> np.ndarray:
    """(_TRIALS, _BINS) rows of unit length: positive at a pitch's harmonics, negative at its subharmonics."""
    hertz = np.arange(_BINS) * VOICE_RATE / FFT_SIZE
    harmonic = hertz / (_FIRST_TRIAL_HZ * 2 ** (np.arange(_TRIALS)[:, None] / _STEPS))
    envelope = np.clip(4 * harmonic - 1, 0, 1) / np.sqrt(np.maximum(harmonic, 1)) * np.clip(4 - hertz / 375, 0, 1)
    combs = envelope * np.cos(2 * np.pi * harmonic)
    combs -= envelope * combs.sum(axis=1, keepdims=True) / envelope.sum(axis=1, keepdims=True)  # Flat spectra score 0.
    return (combs / np.linalg.norm(combs, axis=1, keepdims=True)).astype(np.float32)


@inlined
def track_pitch(spectra: Spectra, combs: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(T,) F0 in Hz, 0 when unvoiced, and (T,) the correlation of one period with the next, 0..1.

    `combs` are those of `pitch_combs`, and `scores` is scratch with a row of LANES for each.
    """
    count, shape = len(spectra.power), (np.int64(_CANDIDATES), len(spectra.fine) // FINE_BINS * LANES)
    octaves, periods, merits = np.empty(shape, np.float32), np.empty(shape, np.float32), np.empty(shape, np.float32)
    _find_candidates(spectra.fine, combs, scores, octaves, periods, merits)
    smooth = np.empty(len(spectra.wave), np.float32)
    f0, strength, unvoiced = np.zeros(count, np.float32), np.zeros(count, np.float32), np.empty(count, np.float32)
    _correlate_candidates(spectra.wave, smooth, periods, merits, strength)
    for t in range(count):
        unvoiced[t] = _UNVOICED + _UNVOICED_PER_DB * max(spectra.under_peak[t] - _QUIET_DB, 0.0)
    choices = np.empty((count, _CANDIDATES + 1), np.uint8)
    _best_path(octaves, merits, unvoiced, choices, np.zeros((2, _CANDIDATES + 1), np.float32))
    _refine(smooth, periods, choices, f0, strength)
    return f0, strength


@subroutine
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
    for block in range(len(fine) // FINE_BINS):
        multiply(combs, fine[block * FINE_BINS :], scores, np.int64(_BINS), np.int64(LANES), np.bool_(False))
        norm = spread(1e-12, LANES)
        for k in range(_BINS):
            value = load(fine, (block * FINE_BINS + k) * LANES, LANES)
            norm = norm + value * value
        first = second = third = at_first = at_second = at_third = spread(0.0, LANES)
        for trial in range(1, _TRIALS - 1):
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
def compare(wave: np.ndarray, start: int, lag: float, width: int) -> tuple[float, float]:
    """The correlation of `width` samples from `start` with those `lag` later, and the latter's energy over theirs."""
    whole = math.floor(lag)
    part = spread(lag - whole, 16)
    both = left = right = spread(0.0, 16)
    for done in range(0, width, 16):
        early, late = load(wave, start + done, 16), load(wave, start + done + whole, 16)
        late = late + (load(wave, start + done + whole + 1, 16) - late) * part
        if done + 16 > width:
            inside = if_greater(width - done, load(_LANE_NUMBERS, 0, 16), 1.0, 0.0)
            early, late = early * inside, late * inside
        both, left, right = both + early * late, left + early * early, right + late * late
    first, second = lane_sum(left) + SILENT_POWER * width, lane_sum(right) + SILENT_POWER * width
    return lane_sum(both) / math.sqrt(first * second), second / first


@subroutine
def best_lag(wave: np.ndarray, start: int, near: float, width: int) -> tuple[float, float, float]:
    """The lag at the top of a parabola through the correlations around `near`, and what `compare` gives there."""
    lag = np.floor(near + 0.5)
    here, growth = compare(wave, start, lag, width)
    before, after = compare(wave, start, lag - 1, width)[0], compare(wave, start, lag + 1, width)[0]
    slope, bend = (after - before) / 2, max(2 * here - before - after, 1e-9)
    step = min(max(slope / bend, -1.5), 1.5)
    return lag + step, min(max(here + step * (slope - bend * step / 2), 0.0), 1.0), growth


@subroutine
def _correlate_candidates(
    wave: np.ndarray, smooth: np.ndarray, periods: np.ndarray, merits: np.ndarray, strength: np.ndarray
) -> None:
    """Low-pass `wave` into `smooth`, and add to each merit the correlation of `smooth` at its period."""
    for i in range(LANES, len(wave) - LANES, LANES):
        near = load(wave, i - 1, LANES) + load(wave, i + 1, LANES)
        middle = load(wave, i - 2, LANES) + load(wave, i + 2, LANES)
        far = load(wave, i - 3, LANES) + load(wave, i + 3, LANES)
        store(smooth, i, load(wave, i, LANES) * 0.25 + near * 0.21 + middle * 0.12 + far * 0.045)
    for t in range(len(strength)):
        worthwhile = 0.4 * merits[0, t]
        for rank in range(_CANDIDATES):
            if merits[rank, t] > worthwhile:
                period = np.float64(periods[rank, t])
                match = compare(smooth, centre(t) - int(period + _MATCHED) // 2, period, np.int64(_MATCHED))[0]
                merits[rank, t] = _SCORE_WEIGHT * merits[rank, t] + match
                if rank == 0:
                    strength[t] = min(max(match, 0.0), 1.0)
            else:
                merits[rank, t] = -1.0


@subroutine
def _best_path(
    octaves: np.ndarray, merits: np.ndarray, unvoiced: np.ndarray, choices: np.ndarray, totals: np.ndarray
) -> None:
    """Viterbi over each frame's candidates and, last, no pitch. The path is left in choices[:, 0]."""
    for t in range(len(unvoiced)):
        now, before = t & 1, 1 - (t & 1)
        for state in range(_CANDIDATES + 1):
            voiced = state < _CANDIDATES
            best, origin = np.float32(-_VOICING_SWITCH if voiced else 0.0), _CANDIDATES
            for other in range(_CANDIDATES):
                cost = (
                    _OCTAVE_JUMP * abs(octaves[state, t] - octaves[other, max(t - 1, 0)]) if voiced else _VOICING_SWITCH
                )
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


@subroutine
def _refine(smooth: np.ndarray, periods: np.ndarray, choices: np.ndarray, f0: np.ndarray, strength: np.ndarray) -> None:
    for t in range(len(f0)):
        if choices[t, 0] < _CANDIDATES:
            period = np.float64(periods[choices[t, 0], t])
            start = centre(t) - int(period + _MATCHED) // 2
            for _ in range(_CLIMBS):
                near = period
                period, strength[t], _growth = best_lag(smooth, start, near, np.int64(_MATCHED))
                if abs(period - near) < 1 or period < 80:
                    break
            f0[t] = min(max(VOICE_RATE / period, LOWEST_HZ), HIGHEST_HZ)
