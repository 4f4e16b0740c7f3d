"""Shifted delta cepstra: the deltas of several frames ahead, side by side."""

import re
from typing import NamedTuple, Self

import numpy as np

from gmmrec.errors import UsageError

MAX_VALUES = 1024


class ShiftedDeltas(NamedTuple):
    cepstra: int  # N
    spread: int  # d
    shift: int  # P
    blocks: int  # k

    @classmethod
    def parse(cls, text: str) -> Self:
        if not re.fullmatch(r"[1-9]\d?(-[1-9]\d?){3}", text):
            raise UsageError(f"sdc must be N-d-P-k, four numbers from 1 to 99 such as 7-1-3-7, got {text!r}")
        deltas = cls(*map(int, text.split("-")))
        if deltas.dimension > MAX_VALUES:
            raise UsageError(f"sdc {text} has {deltas.dimension} values per frame, over the limit of {MAX_VALUES}")
        return deltas

    @property
    def dimension(self) -> int:
        return self.cepstra * self.blocks

    def __call__(self, cepstra: np.ndarray) -> np.ndarray:
        """(T, N k) from (T, N or more): block i of frame t is c(t + iP + d) - c(t + iP - d). The ends are held."""
        count, reach = len(cepstra), self.shift * (self.blocks - 1)
        held = np.pad(cepstra[:, : self.cepstra], ((self.spread, reach + self.spread), (0, 0)), "edge")
        deltas = held[2 * self.spread :] - held[: -2 * self.spread]
        return np.hstack([deltas[start : start + count] for start in range(0, reach + 1, self.shift)])
