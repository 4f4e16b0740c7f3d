"""A small time-delay neural network: dilated convolutions along time, with one output for every STRIDE frames.

recipes/voice/tdnn.py is the same network in PyTorch, for training.
"""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np

from gmmrec.runtime.jit.compiling import kernel
from gmmrec.runtime.jit.matrix import ROWS, multiply
from gmmrec.runtime.jit.simd import LANES, aligned, load, maximum, store

STRIDE = 4
WIDTH_UNIT = 16  # Every layer's width is a multiple of this, and so of LANES on any processor.


class Tdnn(NamedTuple):
    """A ReLU follows every layer but the last. A layer of several taps adds its output to its input."""

    layers: np.ndarray  # (L, 3) taps, dilation and width
    weights: np.ndarray  # For each layer in turn (taps, inputs, width), then its bias.

    @classmethod
    def of(cls, stored: Mapping[str, np.ndarray]) -> Self:
        weights = aligned(len(values := stored["weights"]))
        weights[:] = values
        return cls(stored["layers"].astype(np.int64), weights)

    def __call__(self, frames: np.ndarray) -> np.ndarray:
        """(T, D) float32 -> (ceil(T / STRIDE), width). The last frame fills up the last step."""
        return _forward(frames, self.layers, self.weights)


@kernel
def _forward(frames: np.ndarray, layers: np.ndarray, weights: np.ndarray) -> np.ndarray:
    steps, margin, at = -(-len(frames) // STRIDE), 0, 0
    rows = -(-steps // ROWS) * ROWS
    for layer in range(len(layers)):
        margin = max(margin, layers[layer, 0] // 2 * layers[layer, 1])
    values = np.zeros((rows + 2 * margin, STRIDE * frames.shape[1]), np.float32)
    for t in range(steps * STRIDE):
        frame, row, column = frames[min(t, len(frames) - 1)], values[margin + t // STRIDE], t % STRIDE * frames.shape[1]
        for k in range(len(frame)):
            row[np.uintp(column + k)] = frame[np.uintp(k)]
    for layer in range(len(layers)):
        taps, dilation, width, depth = layers[layer, 0], layers[layer, 1], layers[layer, 2], values.shape[1]
        out = np.zeros((len(values), width), np.float32)
        for tap in range(taps):
            first, matrix = margin + (tap - taps // 2) * dilation, weights[at : at + depth * width]
            multiply(values[first : first + rows], matrix.reshape(depth, width), out[margin:], depth, width, True)
            at += depth * width
        for row in range(margin, margin + steps):
            for k in range(0, width, LANES):
                units = load(out, row * width + k, LANES) + load(weights, at + k, LANES)
                if layer < len(layers) - 1:
                    units = maximum(units, 0.0)
                if taps > 1:
                    units = units + load(values, row * width + k, LANES)
                store(out, row * width + k, units)
        for row in range(margin + steps, margin + rows):
            for k in range(width):
                out[row, k] = 0
        values, at = out, at + width
    return values[margin : margin + steps]
