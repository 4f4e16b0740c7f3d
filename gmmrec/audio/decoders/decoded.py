"""What every decoder hands to the reader."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

BLOCK_VALUES = 1 << 20
_BLOCK_SECONDS = 128  # Bounds a block at a low rate too, which resampling multiplies.


class Decoded(NamedTuple):
    rate: int
    channels: int
    seconds: float | None  # As the header has it, if it does.
    blocks: Iterator[np.ndarray]  # Each (time, channels) float32.
    whole_numbers: bool = False  # The samples were integers, so they cannot be NaN or out of range.


def block_frames(rate: int, channels: int) -> int:
    return max(1, min(BLOCK_VALUES // channels, _BLOCK_SECONDS * rate))
