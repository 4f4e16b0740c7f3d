"""The warm-up that a first run starts in the background: calling the default model's kernels compiles them.

A command first compiles the voice analysis, which is half of all the work. Here a constant tone stands in for that.
"""

import numpy as np

from gmmrec.features.extractor import Signal
from gmmrec.features.speakers.people import cells_in
from gmmrec.features.voice.analysis import Voice
from gmmrec.features.voice.detection.veto import INPUTS, load_veto
from gmmrec.features.voice.frontend import F0
from gmmrec.features.voice.spectra import BANDS, VOICE_RATE, frame_count
from gmmrec.model.model import load
from gmmrec.runtime.batch import Batch

_PITCH_HZ = 120


def warm_up() -> None:
    """The last step of a command comes first, so that the two processes seldom work on the same kernel."""
    recogniser, count = load("default").recogniser, frame_count(VOICE_RATE)
    frames = np.ones((count, recogniser.front_end.dimension), np.float32)
    frames[:, F0] = _PITCH_HZ
    recogniser.evidence(Batch.of([frames]))
    load_veto()(np.zeros((count, INPUTS), np.float32))
    signal = Signal(np.sin(2 * np.pi * _PITCH_HZ / VOICE_RATE * np.arange(VOICE_RATE, dtype=np.float32)), VOICE_RATE)
    ones, always = np.ones(count, np.float32), np.ones(count, np.bool_)
    signal.voice = Voice(_PITCH_HZ * ones, ones, always, always, np.ones((count, BANDS), np.float32), always)
    recogniser.front_end.extract(signal)
    cells_in(signal.voice)


if __name__ == "__main__":
    warm_up()
