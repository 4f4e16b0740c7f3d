"""Silero VAD as a peer, from the network in its package: pip install --no-deps silero-vad"""

from functools import cache
from importlib import metadata

import numpy as np
import onnxruntime

from recipes.voice.corpora import RATE

_CHUNK, _CONTEXT = 256, 32  # Samples that it takes at a time at 8 kHz, and those before them that it wants again.


def name() -> str:
    return f"Silero VAD {metadata.version('silero-vad')}"


@cache
def _session() -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    network = metadata.distribution("silero-vad").locate_file("silero_vad/data/silero_vad.onnx")
    return onnxruntime.InferenceSession(str(network), options)


def speech_seconds(samples: np.ndarray) -> float:
    """The time for which its probability of speech is over 0.5, its default threshold."""
    padded, state, count = np.pad(samples, (_CONTEXT, _CHUNK)), np.zeros((2, 1, 128), np.float32), 0
    for start in range(0, len(samples), _CHUNK):
        inputs = {"input": padded[None, start : start + _CONTEXT + _CHUNK], "state": state, "sr": np.array(RATE)}
        probability, state = _session().run(None, inputs)
        count += probability.item() > 0.5
    return count * _CHUNK / RATE
