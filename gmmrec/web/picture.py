"""What the page draws of a recording: its waveform, spectrogram, pitch and speech, in columns of equal duration."""

import base64
import itertools
import math
from typing import Any

import numpy as np

from gmmrec.audio.cutting import PIECE_SECONDS, cut
from gmmrec.audio.reading import Reader
from gmmrec.audio.sources import Source
from gmmrec.features.extractor import Signal
from gmmrec.features.voice.spectra import FRAME_SECONDS, VOICE_RATE

MOST_COLUMNS = 30_000  # Five minutes at one a frame. A longer recording gets wider columns.
BINS = 128
PEAKS_PER_COLUMN = 4
_RANGE_DB = 60
_QUIETEST_PEAK = 0.02  # Quieter sound is not magnified to full height, so that silence looks like silence.
_HOP = round(FRAME_SECONDS * VOICE_RATE)
_WINDOW = np.hanning(2 * BINS).astype(np.float32)
_LEAD = BINS - 100  # Centres window t on sample 80t + 100, as the frames of a Voice are.


def draw_picture(source: Source, seconds: float) -> dict[str, Any]:
    """JSON values, for a recording of `seconds`. Arrays of bytes are in base64; the spectrogram is (columns, BINS)."""
    piece_frames, least = round(PIECE_SECONDS / FRAME_SECONDS), math.ceil(seconds / FRAME_SECONDS / MOST_COLUMNS)
    step = next(step for step in itertools.count(max(least, 1)) if piece_frames % step == 0)
    pieces = cut(Reader(VOICE_RATE, warn=lambda message: None).blocks(source), VOICE_RATE, [(0.0, None)])
    peaks, decibels, pitch, speech = map(
        np.concatenate, zip(*(_columns(samples, step) for _, samples, _ in pieces), strict=True)
    )
    top = max(np.quantile(decibels.max(axis=1), 0.98), 20 * math.log10(_QUIETEST_PEAK * BINS / 2))
    return {
        "column_seconds": step * FRAME_SECONDS,
        "bins": BINS,
        "peaks": _packed(255 * peaks / max(peaks.max(), _QUIETEST_PEAK)),
        "spectrogram": _packed(255 * np.clip(1 + (decibels - top) / _RANGE_DB, 0, 1)),
        "pitch": pitch.round().astype(int).tolist(),
        "speech": _packed(speech),
    }


def _columns(samples: np.ndarray, step: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """For C columns of `step` frames: peaks (C * PEAKS_PER_COLUMN,), decibels (C, BINS), pitch (C,) and speech (C,)."""
    width = step * _HOP
    count = max(1, math.ceil(len(samples) / width))
    padded = np.pad(samples, (_LEAD, count * width + len(_WINDOW) - len(samples)))
    peaks = np.abs(padded[_LEAD : _LEAD + count * width]).reshape(count * PEAKS_PER_COLUMN, -1).max(axis=1)
    # Pre-emphasis keeps the upper formants in sight beside the strong low harmonics.
    windows = np.lib.stride_tricks.sliding_window_view(padded, len(_WINDOW) + 1)[::width][:count]
    spectra = np.fft.rfft((windows[:, 1:] - 0.8 * windows[:, :-1]) * _WINDOW)[:, :BINS]
    voice = Signal(np.require(samples, np.float32, ["C", "W"]), VOICE_RATE).voice
    pitch, speech = (np.pad(values[::step], (0, count))[:count] for values in (voice.f0, voice.speech))
    return peaks, 20 * np.log10(np.abs(spectra) + np.float32(1e-9)), pitch, speech


def _packed(values: np.ndarray) -> str:
    return base64.b64encode(values.astype(np.uint8).tobytes()).decode()
