"""Framing and the real FFT, on LANES frames at once: row i of a block holds value i of every frame."""

from functools import cache
from typing import NamedTuple

import numpy as np

from gmmrec.runtime.jit.compiling import subroutine
from gmmrec.runtime.jit.simd import LANES, load, store, transpose

_PAIR = 2 * LANES  # One complex value of every frame.


class FftPlan(NamedTuple):
    """Tables for a real FFT of size N, which runs as a complex one of size N/2."""

    cosines: np.ndarray  # (N,) cos(2 pi k / N)
    sines: np.ndarray  # (N,) -sin(2 pi k / N)
    places: np.ndarray  # (N/2 + 1,) where in the block the complex FFT leaves its bin k


@cache
def fft_plan(size: int) -> FftPlan:
    """`size` is a power of two, at least 16."""
    angles = 2 * np.pi * np.arange(size) / size
    bits = (size // 2).bit_length() - 1
    reversed_bins = [int(f"{k % (size // 2):0{bits}b}"[::-1], 2) for k in range(size // 2 + 1)]
    places = np.array(reversed_bins, np.int64) * 2 * LANES
    return FftPlan(np.cos(angles).astype(np.float32), -np.sin(angles).astype(np.float32), places)


@subroutine
def load_frames(samples: np.ndarray, start: int, shift: int, width: int, block: np.ndarray) -> None:
    """block[i, lane] = samples[start + lane * shift + i], or 0 beyond either end.

    Rows up to `width`, rounded up to LANES, are written.
    """
    for row in range(0, width, LANES):
        first = start + row
        if first >= 0 and first + (LANES - 1) * shift + LANES <= len(samples):
            transpose(samples, first, shift, block, row * LANES, LANES)
        else:
            for lane in range(LANES):
                for i in range(LANES):
                    at = first + lane * shift + i
                    block[row + i, lane] = samples[at] if 0 <= at < len(samples) else 0.0


@subroutine
def _complex_fft(block: np.ndarray, plan: FftPlan) -> None:
    """In place, by decimation in frequency, two radix-2 stages per sweep. Rows alternate real and imaginary."""
    cosines, sines = plan.cosines, plan.sines
    points = len(cosines) // 2
    span = points
    while span >= 4:
        gap = span // 4 * 2 * LANES
        for k in range(span // 4):
            turn = k * (2 * points // span)
            c1, s1 = cosines[turn], sines[turn]
            c2, s2 = cosines[2 * turn], sines[2 * turn]
            c3, s3 = cosines[3 * turn], sines[3 * turn]
            p = k * 2 * LANES
            while p < points * 2 * LANES:
                q, r, s = p + gap, p + 2 * gap, p + 3 * gap
                pr, pi = load(block, p, LANES), load(block, p + LANES, LANES)
                qr, qi = load(block, q, LANES), load(block, q + LANES, LANES)
                rr, ri = load(block, r, LANES), load(block, r + LANES, LANES)
                sr, si = load(block, s, LANES), load(block, s + LANES, LANES)
                ar, ai, br, bi = pr + rr, pi + ri, pr - rr, pi - ri
                cr, ci, dr, di = qr + sr, qi + si, qi - si, sr - qr
                store(block, p, ar + cr)
                store(block, p + LANES, ai + ci)
                re, im = ar - cr, ai - ci
                store(block, q, re * c2 - im * s2)
                store(block, q + LANES, re * s2 + im * c2)
                re, im = br + dr, bi + di
                store(block, r, re * c1 - im * s1)
                store(block, r + LANES, re * s1 + im * c1)
                re, im = br - dr, bi - di
                store(block, s, re * c3 - im * s3)
                store(block, s + LANES, re * s3 + im * c3)
                p += 4 * gap
        span //= 4
    if span == 2:
        for p in range(0, points * 2 * LANES, 4 * LANES):
            first, second = load(block, p, _PAIR), load(block, p + _PAIR, _PAIR)
            store(block, p, first + second)
            store(block, p + _PAIR, first - second)


@subroutine
def power_spectrum(block: np.ndarray, plan: FftPlan, power: np.ndarray) -> None:
    """power (N/2 + 1, LANES) = |FFT|^2 of block (N, LANES), which is overwritten."""
    _complex_fft(block, plan)
    points = len(plan.cosines) // 2
    for k in range(points // 2 + 1):
        low, high = plan.places[k], plan.places[points - k]
        ar, ai = load(block, low, LANES), load(block, low + LANES, LANES)
        br, bi = load(block, high, LANES), load(block, high + LANES, LANES)
        # Twice the spectra of the even and the odd samples; the latter is then delayed by one sample.
        even_re, even_im, odd_re, odd_im = ar + br, ai - bi, ai + bi, br - ar
        cosine, sine = plan.cosines[k], plan.sines[k]
        turned_re, turned_im = odd_re * cosine - odd_im * sine, odd_re * sine + odd_im * cosine
        re, im = even_re + turned_re, even_im + turned_im
        store(power, k * LANES, (re * re + im * im) * 0.25)
        re, im = even_re - turned_re, even_im - turned_im
        store(power, (points - k) * LANES, (re * re + im * im) * 0.25)
