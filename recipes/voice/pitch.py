"""Pitch errors against the laryngograph, beside Praat's."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from gmmrec.audio.sources import Recording
from gmmrec.features.voice.analysis import track_voice
from gmmrec.features.voice.spectra import FIRST_CENTRE, FRAME_SECONDS
from recipes.voice.corpora import RATE, read

Tracker = Callable[[np.ndarray], tuple[float, np.ndarray]]  # The first frame's time, and F0 every 10 ms.


def ours(samples: np.ndarray) -> tuple[float, np.ndarray]:
    return FIRST_CENTRE / RATE, track_voice(samples).f0


def praat(samples: np.ndarray) -> tuple[float, np.ndarray]:
    import parselmouth

    pitch = parselmouth.Sound(samples, RATE).to_pitch_ac(FRAME_SECONDS, pitch_floor=60, pitch_ceiling=600)
    return pitch.x1, pitch.selected_array["frequency"]


def sentences(corpora: Path) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each recording of fda, with its true F0 every 15 ms."""
    paths = sorted((corpora / "fda").glob("*.flac"))
    return [(read(Recording(str(path))), np.loadtxt(path.with_suffix(".f0ref"))) for path in paths]


def errors(tracker: Tracker, pairs: list[tuple[np.ndarray, np.ndarray]]) -> tuple[float, float]:
    """The shares of frames voiced in both that are over 20 % off, and of all frames with the wrong voicing."""
    estimates = []
    for samples, truth in pairs:
        start, f0 = tracker(samples)
        estimates.append(f0.take(np.rint((np.arange(len(truth)) * 0.015 - start) / 0.01).astype(int), mode="clip"))
    found, true = np.concatenate(estimates), np.concatenate([truth for _, truth in pairs])
    both = (found > 0) & (true > 0)
    return np.mean(np.abs(found[both] / true[both] - 1) > 0.2), np.mean((found > 0) != (true > 0))
