"""Sohn, Kim and Sung's statistical detector (1999): is there more in a frame than the steady noise?"""

import math

import numpy as np

from gmmrec.features.voice.spectra import BANDS, SILENT_POWER, Spectra
from gmmrec.runtime.jit.compiling import inlined, subroutine
from gmmrec.runtime.jit.lanes import lane_sum
from gmmrec.runtime.jit.simd import if_greater, load, log, maximum, spread, store

_BLOCK = 8  # Frames that share a noise estimate.
_STEADY_BLOCKS = 20  # What lasts this long is noise.
_MINIMUM_BIAS = 1.8  # The mean power of noise over its least in _STEADY_BLOCKS blocks.
_MUTED = 1e-8  # A frame this far under the loudest is padding, and says nothing about the noise.
_UNKNOWN = 1e30
_MEMORY = 0.95  # Of the decision-directed estimate of the a priori SNR.
_LEAST_SNR = 0.003
_ONSET, _OFFSET = 0.05, 0.1  # The hang-over's transition probabilities.
_EVIDENCE_WEIGHT, _THRESHOLD = 8.0, 0.08  # The mean log likelihood ratio of a band counts from this threshold up.


@inlined
def detect_activity(spectra: Spectra) -> tuple[np.ndarray, np.ndarray]:
    """(T,) whether each frame is active, and (T,) its power over that of the noise."""
    count = len(spectra.power)
    blocks = -(-count // _BLOCK)
    means, noise = np.empty((blocks, BANDS), np.float32), np.empty((blocks, BANDS), np.float32)
    muted = 10 * SILENT_POWER
    for power in spectra.power:
        muted = max(muted, power * _MUTED)
    _estimate_noise(spectra.bands, spectra.power, muted, means, noise)
    active, snr = np.empty(count, np.bool_), np.empty(count, np.float32)
    _decide(spectra.bands, noise, active, snr)
    return active, snr


@subroutine
def _estimate_noise(bands: np.ndarray, power: np.ndarray, muted: float, means: np.ndarray, noise: np.ndarray) -> None:
    """In each band, the highest level that is held throughout some _STEADY_BLOCKS blocks around each block.

    Unlike a running minimum, this follows a step in the noise at once, and needs no silence at the start.
    """
    count, blocks = len(power), len(means)
    for block in range(blocks):
        first = max(min(block * _BLOCK, count - _BLOCK), 0)
        last = min(first + _BLOCK, count)
        total = spread(0.0, BANDS)
        for t in range(first, last):
            total = total + load(bands, t * BANDS, BANDS)
        total = total * (_MINIMUM_BIAS / (last - first))
        for t in range(max(first - 3, 0), min(last + 3, count)):
            if power[t] < muted:
                total = spread(_UNKNOWN, BANDS)
        store(means, block * BANDS, total)
        store(noise, block * BANDS, spread(muted / BANDS, BANDS))
    span = min(_STEADY_BLOCKS, blocks)
    for first in range(blocks - span + 1):
        least, known = spread(_UNKNOWN, BANDS), 0
        for block in range(first, first + span):
            level = load(means, block * BANDS, BANDS)
            least = if_greater(least, level, level, least)
            known += means[block, 0] < _UNKNOWN / 2
        if 4 * known >= 3 * span:
            for block in range(first, first + span):
                store(noise, block * BANDS, maximum(load(noise, block * BANDS, BANDS), least))


@subroutine
def _decide(bands: np.ndarray, noise: np.ndarray, active: np.ndarray, snr: np.ndarray) -> None:
    clean, odds = spread(0.0, BANDS), 0.0
    for t in range(len(active)):
        posterior = load(bands, t * BANDS, BANDS) / load(noise, t // _BLOCK * BANDS, BANDS)
        prior = maximum(clean * _MEMORY + maximum(posterior - 1.0, 0.0) * (1 - _MEMORY), _LEAST_SNR)
        gain = prior / (prior + 1.0)
        clean = gain * gain * posterior
        ratio = lane_sum(posterior * gain - log(prior + 1.0)) / BANDS
        carried = (_ONSET + (1 - _OFFSET) * odds) / (1 - _ONSET + _OFFSET * odds)
        odds = carried * math.exp(min(max(_EVIDENCE_WEIGHT * (ratio - _THRESHOLD), -20.0), 20.0))
        active[t] = odds > 1
        snr[t] = lane_sum(load(bands, t * BANDS, BANDS)) / lane_sum(load(noise, t // _BLOCK * BANDS, BANDS))
