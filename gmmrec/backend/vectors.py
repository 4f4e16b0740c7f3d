"""The vectors that a back end works on, and how their blocks are brought to one scale."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

_OUTLIER = 5.0  # Standard deviations. Beyond them a value says only that the recording is odd.


@dataclass(frozen=True)
class Vectors:
    """N utterances or pools, each described by several blocks of numbers."""

    blocks: Sequence[np.ndarray]  # Each (N, its own width).
    seconds: np.ndarray  # (N,) how much speech each rests on
    weights: Sequence[float] | None = None  # Each block's say, whatever its width; equal if None.
    # How many of the first blocks count only by their direction from the mean. Their values must share a unit.
    # In the other blocks each value is standardised.
    directions: int = 0

    def joined(self) -> np.ndarray:
        return np.concatenate(self.blocks, axis=1, dtype=np.float32)


@dataclass(frozen=True)
class Scaling:
    """Gives joined blocks a mean of 0 and a length of about 1."""

    widths: tuple[int, ...]
    gains: np.ndarray  # (blocks,) the length that each should have
    directions: int  # As in Vectors.
    means: np.ndarray  # (D,) float32
    scales: np.ndarray  # For the last values, those that are standardised. They multiply.

    def __post_init__(self) -> None:
        sizes = len(self.widths), sum(self.widths), sum(self.widths[self.directions :])
        if sizes != (len(self.gains), len(self.means), len(self.scales)):
            raise ValueError("the back end's means, scales and blocks do not fit together")

    @classmethod
    def fit(cls, layout: Vectors, pieces: Sequence[np.ndarray], shares: np.ndarray) -> Self:
        """From joined vectors, some rows at a time, with a share for each row."""
        widths = tuple(block.shape[1] for block in layout.blocks)
        first = sum(widths[: layout.directions])
        parts = list(zip(by_piece(pieces, (shares / shares.sum()).astype(np.float32)), pieces, strict=True))
        means = np.sum([share @ piece for share, piece in parts], axis=0)
        variances = np.sum([share @ np.square(piece[:, first:] - means[first:]) for share, piece in parts], axis=0)
        # A value that never varies, but for rounding, gets no say.
        scales = np.where(variances > 1e-10 * means[first:] ** 2, np.maximum(variances, 1e-20) ** -0.5, 0)
        weights = np.array(layout.weights or [1.0] * len(widths))
        return cls(widths, np.sqrt(weights / weights.sum()), layout.directions, means, scales.astype(np.float32))

    def apply(self, joined: np.ndarray) -> np.ndarray:
        """In place."""
        joined -= self.means
        standardised = joined[:, len(self.means) - len(self.scales) :]
        standardised *= self.scales
        np.clip(standardised, -_OUTLIER, _OUTLIER, out=standardised)
        for number, (first, last) in enumerate(pairwise(np.cumsum([0, *self.widths]))):
            block = joined[:, first:last]
            squares = np.vecdot(block, block)[:, None] + 1e-12 if number < self.directions else last - first
            block *= (self.gains[number] / np.sqrt(squares)).astype(np.float32)
        return joined


def by_piece(pieces: Sequence[np.ndarray], values: np.ndarray) -> Iterator[np.ndarray]:
    """Views of `values`, which has a row for each row of the pieces, cut as the pieces are."""
    return iter(np.split(values, np.cumsum([len(piece) for piece in pieces])[:-1]))


def novelty(scaled: np.ndarray) -> np.ndarray:
    """(N,) how unlike the training data each scaled vector is: the log of its squared distance from their mean."""
    return np.log(np.vecdot(scaled, scaled) + 1e-3)
