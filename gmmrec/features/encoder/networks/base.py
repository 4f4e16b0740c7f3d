"""What gmmrec needs to know about a kind of encoder."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

if TYPE_CHECKING:
    from gmmrec.features.encoder.graph import Graph

RATE = 16000  # Of every encoder's input.
_ZERO_CROSSINGS, _ROLLOFF, _KAISER_BETA = 32, 0.95, 14.769656459379492


class Network:
    """An architecture, sized by a checkpoint's config.json. Layer k is `hidden_states[k]` of `transformers`."""

    depth_field: ClassVar[str] = "num_hidden_layers"

    def __init__(self, config: Mapping[str, Any]) -> None:
        self.config = config
        self.depth = self._size(self.depth_field)

    @property
    def default_layers(self) -> range:
        # Above these, the layers give up the voice for the words.
        return range(math.ceil(self.depth / 4), math.ceil(self.depth * 7 / 12) + 1)

    def _size(self, field: str) -> int:
        if not isinstance(value := self.config.get(field), int) or value < 1:
            raise ValueError(f"expected a positive whole number for {field}, got {value}")
        return value


class GraphNetwork(Network):
    """One that is written out as an ONNX graph over the checkpoint's tensors, after a front end in NumPy."""

    largest_weight: ClassVar[int]  # Linear layers' weights are rounded to whole numbers up to this.
    name_prefix: ClassVar[str]  # A pattern for what a checkpoint may put before the names that `build` asks for.
    stem: ClassVar[tuple[str, ...]]  # How the names of the tensors below the first layer begin.
    settings: dict[str, Any]  # All that the result takes from config.json. The checksum covers them.

    def features(self, samples: np.ndarray, rate: int) -> np.ndarray:
        """(frames, channels) float32: the graph's input for a window at 8 or 16 kHz."""
        raise NotImplementedError

    def build(self, graph: Graph, depth: int) -> list[str]:
        """Adds layers 0 to `depth` to the graph, and gives the names of their (frames, width) states."""
        raise NotImplementedError


def sinc_upsample(samples: np.ndarray, rate: int) -> np.ndarray:
    """To 16 kHz. Whisper and wav2vec2 hear what a filter leaves in the empty octave, so stored heads need this one."""
    if rate == RATE:
        return samples
    reach = math.floor(2 * _ZERO_CROSSINGS / _ROLLOFF)
    times = np.arange(-reach, reach + 1) * _ROLLOFF / 2
    taper = np.i0(_KAISER_BETA * np.sqrt(1 - np.square(times / _ZERO_CROSSINGS))) / np.i0(_KAISER_BETA)
    spaced = np.zeros(2 * len(samples))
    spaced[::2] = samples
    return np.convolve(spaced, _ROLLOFF * np.sinc(times) * taper)[reach:-reach].astype(np.float32)
