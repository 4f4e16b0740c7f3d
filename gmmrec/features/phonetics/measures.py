"""Pitch, jitter, shimmer, harmonicity, spectral slope, rate and pauses, from sums that add up over utterances.

The cues of `features.prosody` are made for models, and are frozen with them. These follow Praat's definitions.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from gmmrec.features.extractor import Extractor, Signal
from gmmrec.features.phonetics.cycles import find_pulses, periodicity, pulse_amplitudes
from gmmrec.features.prosody import rhythm
from gmmrec.features.voice.pitch import HIGHEST_HZ, LOWEST_HZ
from gmmrec.features.voice.spectra import FIRST_CENTRE, FRAME_SECONDS, VOICE_RATE

RATE = 32000  # Enough for the breath noise of a studio recording, and to place a cycle within a microsecond.
NAMES = (
    *("voiced_seconds", "f0_median_hz", "f0_mean_hz", "f0_sd_hz", "f0_sd_semitones", "f0_p5_hz", "f0_p95_hz"),
    *("jitter_percent", "shimmer_percent", "shimmer_db", "harmonicity_db"),
    *("spectral_slope_db", "spectral_tilt_db_per_octave"),
    "syllable_count",
    *("speaking_rate_syllables_per_s", "articulation_rate_syllables_per_s", "pause_count", "pause_mean_seconds"),
    "pause_percent",
)
LEAST_VOICED_SECONDS = 0.1

_SHIFT = round(FRAME_SECONDS * RATE)
_AUDIBLE, _LOUD = 0.03, 0.1  # Shares of the peak, under which a frame has no pitch, and no harmonicity.
_PERIOD_FACTOR, _AMPLITUDE_FACTOR = 1.3, 1.6  # Neighbours that differ by more are a break, not roughness.
_CLICK_FRAMES, _CLICK_FACTOR = 4, 3  # So few frames, so far above all others, are no part of the voice.
_LONGEST_PERIOD = 0.02 * RATE
_HARMONICITY_WIDTH = RATE // 75
_SHORTEST_PAUSE, _SHORTEST_SOUND = 30, 10  # Frames.
_SILENT, _OVER_NOISE = 10 ** (-25 / 10), 10 ** (6 / 10)  # Of the power of the loudest frames, and of the quietest.
_PITCH_EDGES = np.geomspace(LOWEST_HZ * 0.99, HIGHEST_HZ * 1.01, 2001)
_BAND_HZ, _BANDS = 50, 80
_SCALARS = (
    *("hertz", "squared_hertz", "semitones", "squared_semitones"),
    *("period_changes", "periods"),
    *("amplitude_changes", "decibel_changes", "amplitudes", "amplitude_pairs"),
    *("harmonicity", "loud_frames", "spoken", "syllables", "pauses", "paused"),
)


@dataclass(frozen=True)
class PhoneticSums(Extractor):
    """One row for a signal, or none if it has no pitch: _SCALARS, the long-term spectrum, and a histogram of F0.

    Every voiced frame counts, since the speech detector may take a held vowel for a tone.
    """

    rate: ClassVar[int] = RATE  # type: ignore[misc]
    needs_wide_band: ClassVar[bool] = False

    @property
    def dimension(self) -> int:
        return len(_SCALARS) + _BANDS + len(_PITCH_EDGES) - 1

    def extract(self, signal: Signal) -> np.ndarray:
        voice = signal.voice
        if not voice.f0.any():
            return np.empty((0, self.dimension), np.float32)
        centres = FIRST_CENTRE * RATE // VOICE_RATE + _SHIFT * np.arange(len(voice.f0))
        wave = signal.samples - signal.samples.mean(dtype=np.float64).astype(np.float32)
        frames = np.lib.stride_tricks.sliding_window_view(wave, 2 * _SHIFT)[centres[0] - _SHIFT :: _SHIFT]
        frames = frames[: len(centres)]
        peaks = np.maximum(frames.max(axis=1), -frames.min(axis=1))
        highest = np.sort(peaks[voice.f0 > 0])[-_CLICK_FRAMES - 1 :]
        top = min(highest[-1], _CLICK_FACTOR * highest[0])  # A knock on the microphone must not drown the voice.
        f0 = np.where(peaks > _AUDIBLE * top, voice.f0, np.float32(0))
        hertz, loud = f0[f0 > 0].astype(np.float64), (f0 > 0) & (peaks > _LOUD * top)
        semitones = 12 * np.log2(hertz / 100)
        likeness = periodicity(wave, centres[loud], RATE / f0[loud], _HARMONICITY_WIDTH)
        likeness = np.minimum(likeness[likeness > 0], 1 - 1e-6)
        power = voice.bands.sum(axis=1)
        sounding = _sounding(power, f0 > 0)
        spoken, _, syllables, pauses, paused = rhythm(power, f0, sounding, _SHORTEST_PAUSE, len(f0) + _SHORTEST_PAUSE)
        sums: list[Any] = [
            [hertz.sum(), hertz @ hertz, semitones.sum(), semitones @ semitones],
            _cycle_sums(wave, f0, centres[0]),
            [10 * np.log10(likeness / (1 - likeness)).sum(), len(likeness), spoken, syllables, pauses, paused],
            _long_term_spectrum(frames, np.flatnonzero(sounding)),
            np.histogram(hertz, _PITCH_EDGES)[0],
        ]
        return np.concatenate(sums, dtype=np.float32)[None]


def _runs(flags: np.ndarray) -> list[list[int]]:
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2).tolist()


def _sounding(power: np.ndarray, voiced: np.ndarray) -> np.ndarray:
    """(T,) what is no pause. It goes by level, since the speech detector would miss a voice that is mostly breath."""
    noise, loudest = np.quantile(power, (0.05, 0.99))
    sounding = voiced | (power > max(loudest * _SILENT, noise * _OVER_NOISE))
    for start, end in _runs(sounding):
        sounding[start:end] = end - start >= _SHORTEST_SOUND or voiced[start:end].any()
    return sounding


def _cycle_sums(wave: np.ndarray, f0: np.ndarray, first_centre: int) -> np.ndarray:
    sums = np.zeros(6)
    for start, end in _runs(f0 > 0):
        pulses = find_pulses(wave, RATE / f0[start:end], float(first_centre + start * _SHIFT), float(_SHIFT))
        periods = np.diff(pulses)
        regular = _within(periods, _PERIOD_FACTOR) & (np.maximum(periods[:-1], periods[1:]) <= _LONGEST_PERIOD)
        amplitudes = pulse_amplitudes(wave, pulses)
        paired = regular[:-1] & regular[1:] & _within(amplitudes, _AMPLITUDE_FACTOR)
        early, late = amplitudes[:-1][paired], amplitudes[1:][paired]
        sums += [
            *(abs(np.diff(periods))[regular].sum(), periods[1:][regular].sum()),
            *(abs(late - early).sum(), 20 * abs(np.log10(late / early)).sum(), early.sum(), paired.sum()),
        ]
    return sums


def _within(values: np.ndarray, factor: float) -> np.ndarray:
    """(N - 1,) whether each pair of neighbours differs by less than the factor."""
    return np.maximum(values[:-1], values[1:]) < factor * np.minimum(values[:-1], values[1:])


def _long_term_spectrum(frames: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """(_BANDS,) power in bands of _BAND_HZ, from frames of 1 / _BAND_HZ seconds."""
    total, window = np.zeros(_BANDS + 1), np.hanning(frames.shape[1] + 1)[:-1]
    for block in np.array_split(chosen, 1 + len(chosen) // 1000):
        total += (abs(np.fft.rfft(frames[block] * window)[:, : _BANDS + 1]) ** 2).sum(axis=0)
    return (total[:-1] + total[1:]) / 2  # A bin lies on the edge between two bands.


def phonetic_measures(sums: np.ndarray) -> np.ndarray:
    """(len(NAMES),) from a sum of rows of PhoneticSums. A measure is NaN if there was nothing to take it from."""
    scalars, spectrum, histogram = np.split(sums.astype(np.float64), [len(_SCALARS), len(_SCALARS) + _BANDS])
    total, voiced = dict(zip(_SCALARS, scalars, strict=True)), histogram.sum()

    def per(name: str, count: str) -> float:
        return total[name] / total[count] if total[count] else np.nan

    def deviation(name: str) -> float:
        return np.sqrt(max(total[f"squared_{name}"] / voiced - (total[name] / voiced) ** 2, 0))

    middles = np.sqrt(_PITCH_EDGES[:-1] * _PITCH_EDGES[1:])
    low, median, high = np.quantile(middles, (0.05, 0.5, 0.95), method="inverted_cdf", weights=histogram)
    hertz, levels = (np.arange(_BANDS) + 0.5) * _BAND_HZ, 10 * np.log10(spectrum + 1e-30)
    line = (hertz > 300) & (hertz < 3400)
    talk = total["spoken"] + total["paused"]
    return np.array([
        *(voiced * FRAME_SECONDS, median, total["hertz"] / voiced, deviation("hertz"), deviation("semitones")),
        *(low, high),
        100 * per("period_changes", "periods"),
        *(100 * per("amplitude_changes", "amplitudes"), per("decibel_changes", "amplitude_pairs")),
        per("harmonicity", "loud_frames"),
        10 * np.log10(spectrum[hertz > 1000].mean() / spectrum[hertz < 1000].mean()),
        np.polyfit(np.log2(hertz[line]), levels[line], 1)[0],
        total["syllables"],
        *(total["syllables"] / talk / FRAME_SECONDS, per("syllables", "spoken") / FRAME_SECONDS),
        *(total["pauses"], per("paused", "pauses") * FRAME_SECONDS, 100 * total["paused"] / talk),
    ])  # fmt: skip
