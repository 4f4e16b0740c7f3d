"""How a voice sounds apart from its spectral envelope: pitch, roughness, slope, rate and pauses.

`prosody_sums` of several utterances add up, and `prosody_cues` turns any such total into the cues.
"""

import math

import numpy as np

from gmmrec.errors import UsageError
from gmmrec.features.voice.analysis import Voice, at_voice_rate
from gmmrec.features.voice.pitch import LOWEST_HZ, best_lag
from gmmrec.features.voice.spectra import (
    BANDS,
    FRAME_SECONDS,
    VOICE_RATE,
    centre,
    decibels_under_peak,
    frame_count,
    without_rumble,
)
from gmmrec.runtime.jit.compiling import kernel

QUALITY_NAMES = ("jitter", "shimmer", "harmonicity", "slope")
TRACK_NAMES = ("speech", "f0", "strength", *QUALITY_NAMES, "power")
_QUANTILES = np.array([0.05, 0.25, 0.5, 0.75, 0.95])
_AVERAGED = ("log_f0", "strength", "log_jitter", "log_shimmer", "harmonicity", "slope")
_COUNTS = ("voiced", "steps", "movement", "wobble", "spoken", "voiced_runs", "syllables", "pauses", "paused")
CUE_NAMES = (
    *(f"{name}_mean" for name in _AVERAGED),
    *(f"{name}_deviation" for name in _AVERAGED),
    *(f"log_f0_p{round(100 * quantile)}" for quantile in _QUANTILES),
    "log_f0_range",
    "pitch_movement",
    "pitch_wobble",
    "voiced_share",
    "voiced_run_seconds",
    "articulation_rate",
    "speaking_rate",
    "pause_rate",
    "pause_share",
    "pause_seconds",
)

_PITCH_BINS, _PITCH_STEP = 44, math.log(2) / 12  # Semitones from the lowest pitch up.
SUM_COUNT = len(_COUNTS) + 2 * len(_AVERAGED) + _PITCH_BINS

_PAUSE_DB = 25.0  # Anything this far under the speech around it is silence, whatever the microphone's noise.
_SHORTEST_PAUSE, _LONGEST_PAUSE = 15, 200  # Frames. A longer gap lies between two stretches of talk.
_SYLLABLE_DIP = 10 ** (3 / 10)
_LARGEST_STEP = 0.1  # In log F0 between frames; more is a break or an octave error.


def _slope_weights() -> np.ndarray:
    """(BANDS,) turn natural logarithms of band powers into a least-squares slope over the telephone band."""
    hertz = (np.arange(BANDS) + 0.5) * VOICE_RATE / 2 / BANDS
    inside = (hertz > 300) & (hertz < 3400)
    octaves = (np.log2(hertz) - np.log2(hertz[inside]).mean()) * inside
    return (10 / math.log(10) * octaves / np.sum(octaves**2)).astype(np.float32)


_SLOPE_WEIGHTS = _slope_weights()


def _as_analysed(samples: np.ndarray, voice: Voice, rate: int) -> np.ndarray:
    """The samples at VOICE_RATE. A wrong `rate` shows in their length."""
    samples = at_voice_rate(samples, rate)
    if frame_count(len(samples)) != len(voice.f0):
        raise UsageError(
            f"at {rate} Hz these samples have {frame_count(len(samples))} frames, but the voice has {len(voice.f0)}: "
            "pass the samples and the rate that analyse_voice was given"
        )
    return samples


def voice_quality(samples: np.ndarray, voice: Voice, rate: int = VOICE_RATE) -> np.ndarray:
    """(T, 4) float32, 0 in unvoiced frames, from the three glottal cycles at each frame's centre.

    The columns are jitter (a share of the period), shimmer (dB), harmonicity (dB) and spectral slope (dB per octave).
    """
    return _quality(_as_analysed(samples, voice, rate), voice)


def _quality(samples: np.ndarray, voice: Voice) -> np.ndarray:
    quality = np.zeros((len(voice.f0), len(QUALITY_NAMES)), np.float32)
    voiced = np.flatnonzero(voice.f0)
    if len(voiced):
        _compare_cycles(without_rumble(samples), voice.f0, quality)
        quality[voiced, 3] = np.log(voice.bands[voiced]) @ _SLOPE_WEIGHTS
    return quality


@kernel
def _compare_cycles(wave: np.ndarray, f0: np.ndarray, quality: np.ndarray) -> None:
    for t in range(len(f0)):
        if f0[t] > 0:
            period = VOICE_RATE / np.float64(f0[t])
            width = int(period + 0.5)
            start = centre(t) - width // 2
            back, like_previous, previous = best_lag(wave, start, -period, width)
            ahead, like_next, following = best_lag(wave, start, period, width)
            likeness = min(max((like_previous + like_next) / 2, 0.1), 0.9999)
            quality[t, 0] = abs(ahead + back) / period
            # The product cancels a steady swell or decay, which is no roughness.
            quality[t, 1] = 5 * abs(math.log10(previous * following))
            quality[t, 2] = 10 * math.log10(likeness / (1 - likeness))


def prosody_tracks(samples: np.ndarray, voice: Voice) -> np.ndarray:
    """(T, len(TRACK_NAMES)) float32: all that `track_sums` needs to know of each frame. `samples` are at VOICE_RATE."""
    power = voice.bands @ np.ones(BANDS, np.float32)
    return np.column_stack([voice.speech, voice.f0, voice.strength, _quality(samples, voice), power])


def track_sums(tracks: np.ndarray) -> np.ndarray:
    """(SUM_COUNT,) float64 counts and sums over the speech in a stretch of tracks."""
    columns = np.array(tracks.T, np.float32, order="C")
    speech, f0, power = columns[0] > 0, columns[1], columns[-1]
    voiced = np.flatnonzero(speech & (f0 > 0))
    if not len(voiced):
        return np.zeros(SUM_COUNT)
    pitch, strength, jitter, shimmer, harmonicity, slope = columns[1:-1, voiced]
    log_f0 = np.log(pitch)
    # Logarithms keep a few broken cycles from ruling the means.
    values = np.array([log_f0, strength, np.log(jitter + 1e-3), np.log(shimmer + 0.03), harmonicity, slope], np.float64)
    semitones = ((log_f0 - math.log(LOWEST_HZ)) / _PITCH_STEP).astype(np.intp)
    sounding = speech & (decibels_under_peak(power) < _PAUSE_DB)
    counts = len(voiced), *_melody(f0, voiced), *rhythm(power, f0, sounding, _SHORTEST_PAUSE, _LONGEST_PAUSE)
    histogram = np.bincount(semitones, minlength=_PITCH_BINS)
    return np.concatenate([counts, values.sum(axis=1), (values * values).sum(axis=1), histogram])


def prosody_sums(samples: np.ndarray, voice: Voice, rate: int = VOICE_RATE) -> np.ndarray:
    return track_sums(prosody_tracks(_as_analysed(samples, voice, rate), voice))


@kernel
def _melody(f0: np.ndarray, voiced: np.ndarray) -> tuple[int, float, float]:
    """How many frames lie inside a smooth contour, and the sums of its absolute slope and curvature there."""
    steps, movement, wobble = 0, 0.0, 0.0
    for i in range(1, len(voiced) - 1):
        t = voiced[i]
        rise, next_rise = 1 - f0[t - 1] / f0[t], f0[t + 1] / f0[t] - 1
        if max(abs(rise), abs(next_rise)) < _LARGEST_STEP:
            steps, movement, wobble = steps + 1, movement + abs(rise + next_rise) / 2, wobble + abs(next_rise - rise)
    return steps, movement, wobble


@kernel
def rhythm(
    power: np.ndarray, f0: np.ndarray, sounding: np.ndarray, shortest_pause: int, longest_pause: int
) -> tuple[int, int, int, int, int]:
    """Frames spoken, voiced runs, syllables (voiced peaks of power between dips), pauses and frames paused."""
    spoken = runs = syllables = pauses = paused = 0
    gap, rising, extreme = longest_pause + 1, False, 0.0
    for t in range(len(power)):
        voiced = sounding[t] and f0[t] > 0
        runs += voiced and not (t > 0 and sounding[t - 1] and f0[t - 1] > 0)
        level = np.float64(power[t]) if voiced else 0.0
        if rising and level * _SYLLABLE_DIP < extreme:
            rising, extreme = False, level
        elif not rising and level > extreme * _SYLLABLE_DIP:
            rising, extreme, syllables = True, level, syllables + 1
        extreme = max(extreme, level) if rising else min(extreme, level)
        if not sounding[t]:
            gap += 1
            continue
        if gap < shortest_pause:
            spoken += gap
        elif gap <= longest_pause:
            pauses, paused = pauses + 1, paused + gap
        spoken, gap = spoken + 1, 0
    return spoken, runs, syllables, pauses, paused


def prosody_cues(sums: np.ndarray) -> np.ndarray:
    """(..., len(CUE_NAMES)) from (..., SUM_COUNT). They are finite, but mean nothing where every sum is 0."""
    ends = np.cumsum([len(_COUNTS), len(_AVERAGED), len(_AVERAGED)])
    counts, firsts, seconds, histogram = np.split(np.moveaxis(np.asarray(sums, np.float64), -1, 0), ends)
    voiced, steps, movement, wobble, spoken, runs, syllables, pauses, paused = counts

    def per(total: np.ndarray, count: np.ndarray) -> np.ndarray:
        return total / np.where(count > 0, count, 1)

    means = per(firsts, voiced)
    deviations = np.sqrt(np.maximum(per(seconds, voiced) - means**2, 0))
    below = np.cumsum(histogram, axis=0) - histogram
    quantiles = [
        math.log(LOWEST_HZ) + _PITCH_STEP * np.clip(per(share * voiced - below, histogram + 1e-9), 0, 1).sum(axis=0)
        for share in _QUANTILES
    ]
    talk = spoken + paused
    cues = [
        *means,
        *deviations,
        *quantiles,
        quantiles[-1] - quantiles[0],
        per(movement, steps) / FRAME_SECONDS,
        per(wobble, steps) / FRAME_SECONDS,
        per(voiced, spoken),
        per(voiced, runs) * FRAME_SECONDS,
        per(syllables, spoken) / FRAME_SECONDS,
        per(syllables, talk) / FRAME_SECONDS,
        per(pauses, talk) / FRAME_SECONDS,
        per(paused, talk),
        per(paused, pauses) * FRAME_SECONDS,
    ]
    return np.stack(cues, axis=-1)
