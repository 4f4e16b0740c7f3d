"""The filtered waveform and the spectra that pitch, activity and the speech decision share."""

import math
from typing import NamedTuple

import numpy as np

from gmmrec.features.fft import FftPlan, load_frames, power_spectrum
from gmmrec.runtime.jit.compiling import inlined, kernel, subroutine
from gmmrec.runtime.jit.simd import LANES, load, spread, sqrt, store, transpose

VOICE_RATE = 8000
SHIFT = 80
FRAME_SECONDS = SHIFT / VOICE_RATE
FIRST_CENTRE = 100
MARGIN = 384  # Samples of padding at each end of a filtered waveform.
FFT_SIZE = 512
FINE_BINS = 128  # Up to 2 kHz, where harmonics are resolved.
BANDS = 32
SILENT_POWER = 1e-16  # Far under one step of 16-bit audio; it only keeps divisions and logarithms finite.

_BAND_BINS = FFT_SIZE // 2 // BANDS
_WINDOW = np.hanning(450)[1:-1]  # 56 ms: nearly three periods of 50 Hz.
_WINDOW = (_WINDOW / np.sqrt(np.sum(_WINDOW**2) * FFT_SIZE / 2)).astype(np.float32)  # Bins add up to the mean square.
# Twice taking away the mean of this many samples removes DC, rumble and mains hum (-34 dB at 50 Hz), which would
# pass for the pitch. A low voice is still known by its harmonics.
_AVERAGED = 48
_PEAK_BLOCK, _PEAK_REACH = 16, 8  # Frames in a block, and blocks on either side.


class Spectra(NamedTuple):
    wave: np.ndarray  # the samples without DC and rumble, MARGIN later
    fine: np.ndarray  # (blocks * FINE_BINS, LANES) square roots of amplitudes; frame t is lane t % LANES of its block
    bands: np.ndarray  # (T, BANDS) power in bands of 125 Hz
    power: np.ndarray  # (T,) the sum of the bands
    under_peak: np.ndarray  # (T,) dB under the loudest frame within about 1.3 s


def frame_count(sample_count: int) -> int:
    return max(0, (sample_count - 2 * FIRST_CENTRE) // SHIFT + 1)


@subroutine
def centre(frame: int) -> int:
    """Where a frame lies in a filtered waveform."""
    return MARGIN + FIRST_CENTRE + frame * SHIFT


@kernel
def without_rumble(samples: np.ndarray) -> np.ndarray:
    """High-passed samples, with MARGIN more before them and at least as many after."""
    wave = np.empty((len(samples) + LANES - 1) // LANES * LANES + 2 * MARGIN + 2 * _AVERAGED, np.float32)
    # Holding the end values, where zeros would not, keeps a DC offset from becoming a step.
    start = MARGIN + _AVERAGED
    for i in range(start):
        wave[i] = samples[0]
    for i in range(len(samples)):
        wave[np.uintp(start + i)] = samples[np.uintp(i)]
    for i in range(start + len(samples), len(wave)):
        wave[i] = samples[-1]
    for _ in range(2):
        _subtract_moving_mean(wave, np.empty(2048 + _AVERAGED, np.float32))
        wave = wave[:-_AVERAGED]
    return wave


@subroutine
def _subtract_moving_mean(wave: np.ndarray, sums: np.ndarray) -> None:
    """In place: wave[i] = wave[i + _AVERAGED / 2] - mean(wave[i : i + _AVERAGED])."""
    chunk = len(sums) - _AVERAGED
    for start in range(0, len(wave) - _AVERAGED, chunk):
        size = min(chunk, len(wave) - _AVERAGED - start)
        for i in range(0, size + _AVERAGED - 16, LANES):
            total = spread(0.0, LANES)
            for k in range(16):
                total = total + load(wave, start + i + k, LANES)
            store(sums, i, total)
        for i in range(0, size, LANES):
            total = spread(0.0, LANES)
            for k in range(0, _AVERAGED, 16):
                total = total + load(sums, i + k, LANES)
            store(wave, start + i, load(wave, start + i + _AVERAGED // 2, LANES) - total * (1 / _AVERAGED))


@inlined
def compute_spectra(samples: np.ndarray, count: int, plan: FftPlan, block: np.ndarray, spectrum: np.ndarray) -> Spectra:
    """Of `count` frames, at least one. `block` is (FFT_SIZE, LANES), and `spectrum` (FFT_SIZE / 2 + 1, LANES)."""
    rows = (count + LANES - 1) // LANES * LANES
    fine = np.empty((rows // LANES * FINE_BINS, LANES), np.float32)
    bands, power = np.empty((rows, BANDS), np.float32), np.empty(rows, np.float32)
    wave = without_rumble(samples)
    _transform(wave, _WINDOW, plan, block, spectrum, fine, bands, power)
    return Spectra(wave, fine, bands[:count], power[:count], decibels_under_peak(power[:count]))


@kernel
def decibels_under_peak(power: np.ndarray) -> np.ndarray:
    decibels, tops = np.empty(len(power), np.float32), np.zeros(len(power) // _PEAK_BLOCK + 1, np.float32)
    for t in range(len(power)):
        tops[t // _PEAK_BLOCK] = max(tops[t // _PEAK_BLOCK], power[t])
    for block in range(len(tops)):
        top = tops[block]
        for other in range(max(block - _PEAK_REACH, 0), min(block + _PEAK_REACH + 1, len(tops))):
            top = max(top, tops[other])
        for t in range(block * _PEAK_BLOCK, min((block + 1) * _PEAK_BLOCK, len(power))):
            decibels[t] = np.float32(10) * math.log10(top / power[t])
    return decibels


@subroutine
def _transform(
    wave: np.ndarray,
    window: np.ndarray,
    plan: FftPlan,
    block: np.ndarray,
    spectrum: np.ndarray,
    fine: np.ndarray,
    bands: np.ndarray,
    power: np.ndarray,
) -> None:
    for frame in range(0, len(power), LANES):
        load_frames(wave, centre(frame) - len(window) // 2, np.int64(SHIFT), len(window), block)
        for i in range(len(window)):
            store(block, i * LANES, load(block, i * LANES, LANES) * window[i])
        for i in range(len(window), FFT_SIZE):
            store(block, i * LANES, spread(0.0, LANES))
        power_spectrum(block, plan, spectrum)
        for k in range(FINE_BINS):
            store(fine, frame * FINE_BINS + k * LANES, sqrt(sqrt(load(spectrum, k * LANES, LANES))))
        whole = spread(0.0, LANES)
        for band in range(BANDS):
            total = spread(SILENT_POWER / BANDS, LANES)
            for k in range(_BAND_BINS):
                total = total + load(spectrum, (band * _BAND_BINS + k + 1) * LANES, LANES)
            store(block, band * LANES, total)
            whole = whole + total
        store(power, frame, whole)
        for band in range(0, BANDS, LANES):
            transpose(block, band * LANES, LANES, bands, frame * BANDS + band, BANDS)
