"""A frozen speech encoder as an extractor: one row of sums per utterance, which add up over a speaker."""

import importlib.util
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from gmmrec.errors import GmmrecError, UsageError
from gmmrec.features.encoder.checkpoint import Checksum
from gmmrec.features.encoder.sources import DEFAULT_ENCODER, Source
from gmmrec.features.encoder.states import window_states
from gmmrec.features.encoder.windows import Window, speech_windows
from gmmrec.features.extractor import Extractor, Signal
from gmmrec.runtime.options import Runtime
from gmmrec.runtime.parallel.blas import one_blas_thread

ENCODER_FRAME_SECONDS = 0.02


@dataclass(frozen=True)
class EncoderFrontEnd(Extractor):
    """The row is [speech frames, sums (layers x width), sums of squares (layers x width)] of normalised states."""

    revision: ClassVar[int] = 2
    batch: ClassVar[int] = 64
    keeps_pauses: ClassVar[bool] = False

    encoder: str = DEFAULT_ENCODER  # A Hugging Face id, or a folder.
    encoder_revision: str | None = None  # A branch, tag or commit on the hub.
    layers: tuple[int, ...] | None = None  # 0 is the input of the first layer. By default, some of the lower ones.
    rate: int = 8000  # Input is limited to this rate's band, in training and in use alike.
    checksum: str | None = None  # Of the weights, as `Checksum` writes it.

    def __post_init__(self) -> None:
        if self.rate not in (8000, 16000):
            raise UsageError(f"an encoder's rate must be 8000 or 16000, got {self.rate}")
        if self.layers is not None:
            if not self.layers or min(self.layers) < 0:
                raise UsageError(f"layers must be numbers from 0 up, such as 3,4,5, got {self.layers}")
            object.__setattr__(self, "layers", tuple(sorted(set(self.layers))))
        depth = Checksum.parse(self.checksum).depth if self.checksum else None
        if depth is not None and self.layers and self.layers[-1] > depth:
            raise UsageError(f"the checksum covers layers 0 to {depth}, got layer {self.layers[-1]}")

    @property
    def uses_voice(self) -> bool:
        return True

    def pinned(self) -> Self:
        """With the exact weights and layers written in, so that a model never changes under its user."""
        if self.checksum and self.layers:
            return self
        source = self.source()
        found = source.find()
        layers = source.layers_of(found.network)
        name = self.encoder if found.revision else str(found.weights.parent)
        checksum = str(found.checksum(max(1, *layers)))
        return replace(self, encoder=name, encoder_revision=found.revision, layers=layers, checksum=checksum)

    def prepare(self, runtime: Runtime) -> None:
        self.states([], runtime)

    def frames(self, signals: Sequence[Signal], runtime: Runtime) -> list[np.ndarray]:
        cut = [list(speech_windows(signal)) for signal in signals]
        sums = iter(self.pool([window for windows in cut for window in windows], runtime))
        rows = [np.array([next(sums) for _ in windows], np.float32).sum(axis=0) for windows in cut]
        return [row[None] if row.any() else np.empty((0, 0), np.float32) for row in rows]

    def pool(self, windows: Sequence[Window], runtime: Runtime) -> list[np.ndarray]:
        """The row of each window. Every window that gmmrec pools passes through here."""
        return list(map(_moments, windows, self.states(windows, runtime), strict=True)) if windows else []

    def states(self, windows: Iterable[Window], runtime: Runtime) -> Iterator[np.ndarray]:
        """For each window of `speech_windows`, its states (layers, frames, width) in float32, whatever the others are.

        Frame j belongs to `window.speech[j]`, and to the samples from 20 j ms on. `speech` may be an entry longer.
        Each frame is normalised: the few that attention parks on are hundreds of times too large.
        """
        return window_states(self.source(), self.rate, windows, runtime)

    def source(self) -> Source:
        """Where the weights come from."""
        for module in ("onnxruntime", "onnx", "huggingface_hub"):
            if not importlib.util.find_spec(module):
                raise GmmrecError(
                    f"the encoder system needs the accurate extra (there is no {module}). "
                    "Install it under Python 3.14, from gmmrec's folder: pip install '.[accurate]'"
                )
        checksum = Checksum.parse(self.checksum) if self.checksum else None
        return Source(self.encoder, self.encoder_revision, self.layers, checksum)


def _moments(window: Window, states: np.ndarray) -> np.ndarray:
    spoken = window.speech[: states.shape[1]].astype(np.float32)
    with one_blas_thread():
        return np.concatenate([[spoken.sum()], (spoken @ states).ravel(), (spoken @ np.square(states)).ravel()])
