"""Cutting speech into the windows that an encoder is run on."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gmmrec.features.extractor import Signal

# The rest count the 10 ms frames of `Voice`.
_MARGIN = 12  # Kept on each side of speech. The rest of a pause is cut out, and costs no time.
_LONGEST_WINDOW = 800  # An encoder hears an hour as it hears a sentence, so one head serves both.
_SHORTEST_WINDOW = 6
_SPEECH_LEVEL = 0.05  # RMS. Whisper's spectrogram is not normalised, and a microphone's gain must not count.


class Window(NamedTuple):
    samples: np.ndarray  # (n,) float32
    speech: np.ndarray  # One bool per encoder frame.


def speech_windows(signal: Signal) -> Iterator[Window]:
    """The signal without its long pauses, in equal windows at a standard level."""
    speech, hop = signal.voice.speech, signal.rate // 100
    if len(speech) < _SHORTEST_WINDOW or not speech.any():
        return
    start = 3 * hop // 4  # Centres each stretch of 10 ms on its frame of 25 ms.
    stretches = signal.samples[start : start + hop * len(speech)].reshape(-1, hop)
    kept = np.flatnonzero(np.convolve(speech, np.ones(2 * _MARGIN + 1))[_MARGIN:-_MARGIN])
    for frames in np.array_split(kept, math.ceil(len(kept) / _LONGEST_WINDOW)):
        samples, spoken = stretches[frames], speech[frames]
        samples -= samples.mean()
        samples *= _SPEECH_LEVEL / max(samples[spoken].std(), 1e-10)
        yield Window(samples.ravel(), spoken[::2])
