"""From signed cepstra to the non-negative vectors that the factorisation needs."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gmmrec.errors import DataError
from gmmrec.systems.snmf.dictionary import unit_rows

_CONSTANT = 1e-4  # Of the largest deviation. Twelve filters leave the twelfth cepstrum nothing but rounding noise.


@dataclass(frozen=True)
class SignSplit:
    """Standardises a frame, puts its positive and negative parts side by side, and scales it to unit length."""

    centre: np.ndarray  # (D,)
    scale: np.ndarray  # (D,) it multiplies; a value with 0 here is left out

    @classmethod
    def fit(cls, frames: np.ndarray) -> Self:
        deviation = frames.std(axis=0, dtype=float)
        if not deviation.any():
            raise DataError("all the training frames are alike: are the recordings silent?")
        scale = np.divide(1, deviation, out=np.zeros_like(deviation), where=deviation > _CONSTANT * deviation.max())
        return cls(frames.mean(axis=0, dtype=float).astype(np.float32), scale.astype(np.float32))

    @property
    def dimension(self) -> int:
        return 2 * int(np.count_nonzero(self.scale))

    def __call__(self, frames: np.ndarray) -> np.ndarray:
        """(T, D) to (T, dimension)."""
        signed = unit_rows(((frames - self.centre) * self.scale).compress(self.scale != 0, axis=1))
        return np.maximum(np.hstack([signed, -signed]), 0)
