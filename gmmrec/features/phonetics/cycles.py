"""Glottal cycles in a waveform, and how alike they are. Times and periods are in samples."""

import math

import numpy as np

from gmmrec.runtime.jit.compiling import kernel, subroutine

_REACH = 1.25  # A cycle is sought within this factor of the tracked period.
_LEAST_LIKENESS = 0.3  # Under this correlation the next cycle counts as not found.
_PULSE_REACH = 0.2  # In periods on either side of a pulse: what its amplitude is taken from.
_PERIODICITY_REACH = 1.1


@subroutine
def _correlation(wave: np.ndarray, first: int, second: int, width: int) -> float:
    """Of two stretches, each without its mean; 0 if one of them lies outside the wave."""
    if min(first, second) < 0 or max(first, second) + width > len(wave):
        return 0.0
    early, late = wave[first : first + width], wave[second : second + width]
    left = right = left_squares = right_squares = both = 0.0
    for i in range(width):
        a, b = np.float64(early[i]), np.float64(late[i])
        left, right, both = left + a, right + b, both + a * b
        left_squares, right_squares = left_squares + a * a, right_squares + b * b
    spread = (left_squares - left * left / width) * (right_squares - right * right / width)
    return (both - left * right / width) / math.sqrt(spread) if spread > 0 else 0.0


@subroutine
def _best_match(wave: np.ndarray, start: int, width: int, period: float, reach: float) -> tuple[float, float]:
    """The lag near `period`, which may be negative, at which a stretch best repeats, and the correlation there."""
    low, high = int(min(period / reach, period * reach)), int(max(period / reach, period * reach))
    lag = low
    best = -2.0
    for stride in (3, 1):  # A peak is wider than three samples, so a coarse pass finds it.
        for trial in range(low, high + 1, stride):
            likeness = _correlation(wave, start, start + trial, width)
            if likeness > best:
                lag = trial
                best = likeness
        low, high = lag - 2, lag + 2
    before, after = _correlation(wave, start, start + lag - 1, width), _correlation(wave, start, start + lag + 1, width)
    if best < max(before, after) or not 2 * best > before + after:
        return period, 0.0  # There is no peak within reach.
    step = (after - before) / (2 * (2 * best - before - after))
    return lag + step, best + step * (after - before) / 4


@kernel
def find_pulses(wave: np.ndarray, periods: np.ndarray, first: float, shift: float) -> np.ndarray:
    """(P,) a point in each cycle of a voiced stretch, whose frames have `periods` and are centred from `first` on.

    It starts at the largest sample of the middle cycle and steps both ways, each time to where the cycle best repeats.
    """
    start, end = max(first - shift / 2, 0), min(first + (len(periods) - 0.5) * shift, len(wave) - 1)
    half = periods[len(periods) // 2] / 2
    low, high = int(max((start + end) / 2 - half, 0)), int((start + end) / 2 + half)
    peak = np.float64(low + np.argmax(np.abs(wave[low:high])))
    pulses = [peak]
    for direction in (-1.0, 1.0):
        pulses.reverse()
        at = peak
        while start <= at <= end:
            period = np.float64(periods[min(max(round((at - first) / shift), 0), len(periods) - 1)])
            lag, likeness = _best_match(wave, round(at - period / 2), round(period), direction * period, _REACH)
            at += lag
            if likeness > _LEAST_LIKENESS:
                pulses.append(at)
    return np.array(pulses)


@kernel
def pulse_amplitudes(wave: np.ndarray, pulses: np.ndarray) -> np.ndarray:
    """(P - 2,) the root mean square under a Hann window around each pulse that has two neighbours."""
    amplitudes = np.zeros(max(len(pulses) - 2, 0))
    for p in range(len(amplitudes)):
        at = pulses[p + 1]
        before, after = _PULSE_REACH * (at - pulses[p]), _PULSE_REACH * (pulses[p + 2] - at)
        squares = weights = 0.0
        for i in range(max(math.ceil(at - before), 0), min(math.floor(at + after) + 1, len(wave))):
            weight = 0.5 + 0.5 * math.cos(math.pi * (i - at) / (before if i < at else after))
            squares, weights = squares + (wave[i] * weight) ** 2, weights + weight**2
        amplitudes[p] = math.sqrt(squares / weights)
    return amplitudes


@kernel
def periodicity(wave: np.ndarray, centres: np.ndarray, periods: np.ndarray, width: int) -> np.ndarray:
    """(T,) the correlation of `width` samples around each centre with those one period later."""
    likeness = np.empty(len(centres))
    for t in range(len(centres)):
        period = np.float64(periods[t])
        likeness[t] = _best_match(wave, round(centres[t] - (width + period) / 2), width, period, _PERIODICITY_REACH)[1]
    return likeness
