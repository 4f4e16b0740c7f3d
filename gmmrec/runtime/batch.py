"""The frames of several utterances in one array: the unit that kernels work on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass(frozen=True)
class Batch:
    """A span is an utterance, or a piece of a long one. No span is empty."""

    frames: np.ndarray  # (T, D) contiguous float32
    starts: np.ndarray  # (R,) each span's first frame
    ends: np.ndarray  # (R,)
    rows: np.ndarray  # (R,) the number of each span's utterance
    labels: np.ndarray  # (R,) its class, or 0

    @classmethod
    def of(cls, matrices: Sequence[np.ndarray], rows: Sequence[int] | np.ndarray | None = None) -> Self:
        lengths = np.array([len(matrix) for matrix in matrices], np.int64)
        kept = lengths > 0
        ends = np.cumsum(lengths[kept])
        filled = [matrix for matrix in matrices if len(matrix)] or [np.empty((0, 0))]
        numbers = np.arange(len(matrices)) if rows is None else np.array(rows, np.int64)
        frames = np.ascontiguousarray(np.concatenate(filled, dtype=np.float32))
        return cls(frames, ends - lengths[kept], ends, numbers[kept], np.zeros(len(ends), np.int64))

    def __len__(self) -> int:
        return len(self.starts)

    def __iter__(self) -> Iterator[np.ndarray]:
        return (self.frames[start:end] for start, end in zip(self.starts, self.ends, strict=True))

    @property
    def lengths(self) -> np.ndarray:
        return self.ends - self.starts

    def select(self, spans: np.ndarray | slice) -> Batch:
        """Some of the spans, over the same frames."""
        return Batch(self.frames, self.starts[spans], self.ends[spans], self.rows[spans], self.labels[spans])

    def labelled(self, labels: np.ndarray) -> Batch:
        """The spans with these labels (R,), leaving out those labelled -1."""
        return Batch(self.frames, self.starts, self.ends, self.rows, labels.astype(np.int64)).select(labels >= 0)
