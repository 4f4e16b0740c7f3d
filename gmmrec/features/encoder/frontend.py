"""A frozen speech encoder as an extractor: one row of sums per utterance, which add up over a speaker."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from gmmrec.errors import UsageError
from gmmrec.features.encoder.files import EncoderFiles
from gmmrec.features.encoder.windows import speech_windows
from gmmrec.features.extractor import Extractor, Signal
from gmmrec.features.torch_extra import require_torch
from gmmrec.runtime.options import Runtime

ENCODER_FRAME_SECONDS = 0.02


@dataclass(frozen=True)
class EncoderFrontEnd(Extractor):
    """The row is [speech frames, sums (layers x width), sums of squares (layers x width)] of normalised states."""

    batch: ClassVar[int] = 64

    encoder: str = "openai/whisper-small"  # A Hugging Face id, or a folder.
    encoder_revision: str | None = None  # A branch, tag or commit on the hub.
    layers: tuple[int, ...] | None = None  # 0 is the output of the convolutions. By default, the lower middle ones.
    rate: int = 8000  # Input is limited to this rate's band, in training and in use alike.
    checksum: str | None = None  # SHA-256 of the weights.

    def __post_init__(self) -> None:
        if self.rate not in (8000, 16000):
            raise UsageError(f"an encoder's rate must be 8000 or 16000, got {self.rate}")
        if self.layers is not None:
            if not self.layers or min(self.layers) < 0:
                raise UsageError(f"layers must be numbers from 0 up, such as 3,4,5, got {self.layers}")
            object.__setattr__(self, "layers", tuple(sorted(set(self.layers))))

    @property
    def uses_voice(self) -> bool:
        return True

    def pinned(self) -> Self:
        """With the exact weights and layers written in, so that a model never changes under its user."""
        if self.checksum and self.layers:
            return self
        require_torch("the encoder system")
        files = EncoderFiles.find(self.encoder, self.encoder_revision, self.checksum)
        # Above these, the layers give up the voice for the words.
        layers = self.layers or tuple(range(math.ceil(files.depth / 4), math.ceil(files.depth * 7 / 12) + 1))
        if layers[-1] > files.depth:
            raise UsageError(f"{self.encoder} has layers 0 to {files.depth}, got layer {layers[-1]}")
        name = self.encoder if files.revision else str(files.folder)
        return replace(self, encoder=name, encoder_revision=files.revision, layers=layers, checksum=files.checksum)

    def frames(self, signals: Sequence[Signal], runtime: Runtime) -> list[np.ndarray]:
        require_torch("the encoder system")
        from gmmrec.features.encoder.pooling import pool_windows

        cut = [list(speech_windows(signal)) for signal in signals]
        sums = iter(pool_windows(self, [window for windows in cut for window in windows], runtime))
        rows = [np.array([next(sums) for _ in windows], np.float32).sum(axis=0) for windows in cut]
        return [row[None] if row.any() else np.empty((0, 0), np.float32) for row in rows]
