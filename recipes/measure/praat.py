"""Praat's values for the measures of `gmmrec measure`, with the settings that its manual suggests for voice work."""

import numpy as np
import parselmouth
from parselmouth.praat import call

PITCH_RANGE = 75, 600
_PERIODS = 0, 0, 0.0001, 0.02, 1.3  # The whole sound; the shortest and longest period; the largest period factor.
_SILENCE_DB, _DIP_DB, _SHORTEST_PAUSE = -25, 2, 0.3


def voice_measures(sound: parselmouth.Sound) -> dict[str, float]:
    pitch, pulses = (
        call(sound, "To Pitch", 0, *PITCH_RANGE),
        call(sound, "To PointProcess (periodic, cc)", *PITCH_RANGE),
    )
    spectrum = call(sound, "To Ltas", 50)
    levels = np.array([call(spectrum, "Get value in bin", band) for band in range(7, 69)])  # 300-3400 Hz.
    return {
        "f0_median_hz": call(pitch, "Get quantile", 0, 0, 0.5, "Hertz"),
        "f0_mean_hz": call(pitch, "Get mean", 0, 0, "Hertz"),
        "f0_sd_hz": call(pitch, "Get standard deviation", 0, 0, "Hertz"),
        "f0_sd_semitones": call(pitch, "Get standard deviation", 0, 0, "semitones"),
        "f0_p5_hz": call(pitch, "Get quantile", 0, 0, 0.05, "Hertz"),
        "f0_p95_hz": call(pitch, "Get quantile", 0, 0, 0.95, "Hertz"),
        "jitter_percent": 100 * call(pulses, "Get jitter (local)", *_PERIODS),
        "shimmer_percent": 100 * call([sound, pulses], "Get shimmer (local)", *_PERIODS, 1.6),
        "shimmer_db": call([sound, pulses], "Get shimmer (local_dB)", *_PERIODS, 1.6),
        "harmonicity_db": call(call(sound, "To Harmonicity (cc)", 0.01, PITCH_RANGE[0], 0.1, 1), "Get mean", 0, 0),
        "spectral_slope_db": call(spectrum, "Get slope", 0, 1000, 1000, 4000, "energy"),
        "spectral_tilt_db_per_octave": np.polyfit(np.log2(np.arange(325, 3400, 50)), levels, 1)[0],
    }


def timing_measures(sound: parselmouth.Sound) -> dict[str, float]:
    """Praat has no command for the rate. This counts nuclei on its contours, after de Jong and Wempe (2009)."""
    from scipy.signal import find_peaks

    intensity, pitch = sound.to_intensity(50), call(sound, "To Pitch", 0, *PITCH_RANGE)
    levels = intensity.values[0]
    floor = np.quantile(levels, 0.99) + _SILENCE_DB
    grid = call(intensity, "To TextGrid (silences)", floor - levels.max(), _SHORTEST_PAUSE, 0.1, "", "sound")
    spans = np.array([
        [call(grid, f"Get {end} time of interval", 1, number) for end in ("start", "end")]
        for number in range(1, call(grid, "Get number of intervals", 1) + 1)
        if call(grid, "Get label of interval", 1, number)
    ])  # fmt: skip
    peaks = intensity.xs()[find_peaks(levels, height=floor, prominence=_DIP_DB)[0]]
    syllables = sum(pitch.get_value_at_time(time) > 0 for time in peaks)
    talk, spoken, pauses = spans[-1, 1] - spans[0, 0], np.diff(spans).sum(), len(spans) - 1
    return {
        "syllable_count": syllables,
        "speaking_rate_syllables_per_s": syllables / talk,
        "articulation_rate_syllables_per_s": syllables / spoken,
        "pause_count": pauses,
        "pause_mean_seconds": (talk - spoken) / pauses if pauses else np.nan,
        "pause_percent": 100 * (1 - spoken / talk),
    }


def held_vowel(sound: parselmouth.Sound) -> parselmouth.Sound:
    """The longest stretch that Praat finds voiced, without its first and last tenth."""
    pitch = call(sound, "To Pitch", 0, *PITCH_RANGE)
    runs = np.flatnonzero(np.diff(pitch.selected_array["frequency"] > 0, prepend=False, append=False)).reshape(-1, 2)
    start, end = pitch.xs()[runs[np.diff(runs).argmax()] - [0, 1]]
    return sound.extract_part(start + (end - start) / 10, end - (end - start) / 10)
