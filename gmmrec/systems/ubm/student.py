"""A small network that imitates a pretrained encoder's states, so that `ubm` has some of its knowledge at little cost.

recipes/bundled/run.py trains it, with PyTorch. Running it needs only matrix products.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gmmrec.audio.sources import digest
from gmmrec.errors import ModelError
from gmmrec.features.voice.frontend import CHANNELS, SPEECH
from gmmrec.features.voice.trajectories import Contours
from gmmrec.runtime.batch import Batch
from gmmrec.runtime.storage.archive import DAMAGE, read_archive
from gmmrec.runtime.storage.records import from_tree
from gmmrec.systems.names import model_path

STRIDE = 4  # Frames of 10 ms in one step of the network.
INPUTS = STRIDE * (CHANNELS + 2)

_MARGIN = 12  # Frames kept on each side of speech, as for the encoder.
_GAP = 8  # Steps of padding, and so the largest dilation.
_PASS_STEPS = 500  # Their states stay in the cache.
_FLOOR = -5.0  # Under a channel's mean, in nepers. Further down, only the recording's noise differs.
_SCALES = np.array([0.5] * CHANNELS + [3, 2], np.float32)
_CENTRES = np.array([0] * CHANNELS + [np.log(160), 0.5], np.float32)


def student_inputs(contours: Contours) -> Iterator[np.ndarray]:
    """For each span, (T, CHANNELS + 2) its frames without the microphone's colour."""
    for start, end, mean in zip(contours.batch.starts, contours.batch.ends, contours.means, strict=True):
        yield np.maximum(contours.values[start:end] - (mean + _CENTRES), _FLOOR) * _SCALES


@dataclass(frozen=True)
class Block:
    """A residual block over three taps, `dilation` steps apart."""

    dilation: int
    expand: np.ndarray  # (3 W, H)
    bias: np.ndarray  # (H,)
    project: np.ndarray  # (H, W)


@dataclass(frozen=True)
class Student:
    """A feature stream: its last states, whitened. The layers are stored as float16."""

    first: np.ndarray  # (INPUTS, W)
    bias: np.ndarray  # (W,)
    blocks: tuple[Block, ...]
    whitening: np.ndarray  # (W, dimension)
    speakers: np.ndarray  # The `speaker_codes` of those whom it was trained on.

    def __post_init__(self) -> None:
        width = len(self.bias)
        fits = [self.first.shape == (INPUTS, width), self.whitening.ndim == 2, len(self.whitening) == width]
        for block in self.blocks:
            shapes = (3 * width, len(block.bias)), (len(block.bias), width)
            fits += [(block.expand.shape, block.project.shape) == shapes, 1 <= block.dilation <= _GAP]
        if not all(fits):
            raise ValueError("the layers of the student network do not fit together")

    @classmethod
    def read(cls, name: str) -> Student:
        """From a file that holds one alone, or from a model that has one, such as `default`."""
        try:
            tree = read_archive(model_path(name))
            if "model" in tree:
                tree = tree["model"]["recogniser"]["background"]["streams"][-1]["student"]
            return from_tree(cls, tree)
        except OSError as error:
            raise ModelError(f"student {name}: {error.strerror}") from None
        except DAMAGE:
            raise ModelError(f"student {name}: neither a student network nor a model that has one") from None

    @property
    def dimension(self) -> int:
        return self.whitening.shape[1]

    @cached_property
    def _weights(self) -> list[list[np.ndarray]]:
        layers = [(self.first, self.bias, self.whitening), *((b.expand, b.bias, b.project) for b in self.blocks)]
        return [[part.astype(np.float32) for part in layer] for layer in layers]

    def has_met(self, speakers: Sequence[str]) -> np.ndarray:
        return np.isin(speaker_codes(speakers), self.speakers)

    def __call__(self, contours: Contours) -> Batch:
        """A frame for each step that holds one of the moments. Long pauses are cut out first, as for the encoder."""
        spans, found = contours.batch, []
        moments = np.split(contours.moments, contours.bounds[1:-1])
        for start, span, inputs, own in zip(spans.starts, spans, student_inputs(contours), moments, strict=True):
            kept = np.flatnonzero(np.convolve(span[:, SPEECH] > 0, np.ones(2 * _MARGIN + 1))[_MARGIN:-_MARGIN])
            steps = inputs[np.pad(kept, (0, -len(kept) % STRIDE), "edge")].reshape(-1, INPUTS)
            states = [self.states(steps[first : first + _PASS_STEPS]) for first in range(0, len(steps), _PASS_STEPS)]
            found.append(np.concatenate(states)[np.unique(np.searchsorted(kept, own - start) // STRIDE)])
        return Batch.of(found, spans.rows)

    def states(self, steps: np.ndarray) -> np.ndarray:
        """(T, dimension) from (T, INPUTS)."""
        ((first, first_bias, whitening), *weights), count = self._weights, len(steps)
        padded = np.zeros((count + 2 * _GAP, len(self.bias)), np.float32)
        states = padded[_GAP:-_GAP]
        states += steps @ first + first_bias
        for block, (expand, bias, project) in zip(self.blocks, weights, strict=True):
            taps = [padded[start : start + count] for start in (_GAP - block.dilation, _GAP, _GAP + block.dilation)]
            hidden = np.concatenate(taps, axis=1) @ expand
            states += np.maximum(np.add(hidden, bias, out=hidden), 0, out=hidden) @ project
        return states @ whitening


def speaker_codes(speakers: Sequence[str]) -> np.ndarray:
    return np.array([int(digest("student", speaker)[:15], 16) for speaker in speakers], np.int64)
