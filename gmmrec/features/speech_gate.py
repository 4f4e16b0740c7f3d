"""What a recording must hold to get an answer."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from gmmrec.features.extractor import Signal
from gmmrec.features.voice.spectra import FRAME_SECONDS

Cue = Literal["speech", "voicing", "sound"]
CUES: tuple[Cue, ...] = get_args(Cue)  # The strictest first.
_LEAST_POWER = 1e-5  # Of a frame that counts as sound: 50 dB under full scale.


@dataclass(frozen=True)
class SpeechGate:
    """The speech detector expects running speech. A lone vowel may show only voicing, and a consonant only sound."""

    cue: Cue
    least_seconds: float


def cue_seconds(signal: Signal, cue: Cue) -> float:
    if cue == "speech":
        return float(signal.voice.speech_seconds)
    if cue == "voicing":
        return int(np.count_nonzero(signal.voice.f0)) * FRAME_SECONDS
    width = round(signal.rate * FRAME_SECONDS)
    frames = signal.samples[: len(signal.samples) // width * width].reshape(-1, width)
    return int(np.count_nonzero(frames.var(axis=1) > _LEAST_POWER)) * FRAME_SECONDS
