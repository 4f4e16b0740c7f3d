"""Speech cut into cells of about a quarter of a second, each with the sum of its frames' speaker vectors."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gmmrec.features.voice.tdnn import STRIDE, Tdnn
from gmmrec.runtime.jit.compiling import kernel

MODEL_FILE = Path(__file__).with_name("speaker_model.npz")
CELL = 24  # Frames of speech.
BREAK = 15  # No cell reaches across a pause of this many frames, since another speaker may follow it.

# A held vowel is less like its speaker's sentences than many strangers are. It is known by a spectrum that, in most
# of five steps from cell to cell, changes by under this much in natural log units.
_HELD_CHANGE, _HELD_WEIGHT = 0.55, 0.02
_COMPARED_BANDS = slice(1, 26)  # Those that a telephone line passes.


class Cells(NamedTuple):
    starts: np.ndarray  # (N,) each one's first frame
    ends: np.ndarray  # (N,)
    sums: np.ndarray  # (N, 1 + D) its frames of speech, then the sum of their vectors. Rows add up.

    @property
    def after_pause(self) -> np.ndarray:
        return np.concatenate([[True], self.starts[1:] - self.ends[:-1] >= BREAK])


@cache
def load_network() -> Tdnn:
    with np.load(MODEL_FILE) as stored:
        return Tdnn.of(stored)


def cells_of(speech: np.ndarray, inputs: np.ndarray, network: Tdnn) -> Cells:
    """From a mask (T,) with some speech in it, and the `speaker_inputs` of those frames."""
    frames = np.flatnonzero(speech)
    edges, sums = _add_up(frames, network(inputs))
    spectra = np.add.reduceat(inputs[:, _COMPARED_BANDS], edges[:-1]) / sums[:, :1]
    if len(sums) > 5:
        steady = np.abs(spectra[1:] - spectra[:-1]).mean(axis=1) < _HELD_CHANGE
        sums[np.convolve(steady, np.ones(5))[1:-2] >= 3] *= _HELD_WEIGHT
    return Cells(frames[edges[:-1]], frames[edges[1:] - 1] + 1, sums)


@kernel
def _add_up(frames: np.ndarray, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where in `frames` each cell begins and the last one ends, and the cells' sums."""
    edges, count, first = np.zeros(len(frames) + 1, np.int64), 0, 0
    for last in range(1, len(frames) + 1):
        if last == len(frames) or frames[last] - frames[last - 1] > BREAK:
            parts = max((last - first + CELL // 2) // CELL, 1)
            for part in range(1, parts + 1):
                edges[count + part] = first + (last - first) * part // parts
            count, first = count + parts, last
    sums = np.zeros((count, 1 + outputs.shape[1]))
    for cell in range(count):
        for at in range(edges[cell], edges[cell + 1]):
            sums[cell, 0] += 1
            for k in range(outputs.shape[1]):
                sums[cell, np.uintp(1 + k)] += outputs[np.uintp(at // STRIDE), np.uintp(k)]
    return edges[: count + 1], sums


def join_spans(spans: np.ndarray, labels: np.ndarray, longest_gap: float) -> tuple[np.ndarray, np.ndarray]:
    """Spans (N, 2) in order, and their labels, with neighbours of one label joined across gaps up to this long."""
    first = np.ones(len(spans), np.bool_)
    first[1:] = (labels[1:] != labels[:-1]) | (spans[1:, 0] - spans[:-1, 1] > longest_gap)
    return np.column_stack([spans[first, 0], spans[np.roll(first, -1), 1]]), labels[first]
