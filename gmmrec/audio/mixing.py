"""Making one channel of several: mixing them down, or keeping the others' crosstalk out of one."""

from collections.abc import Iterable, Iterator

import numpy as np

from gmmrec.audio.sources import Crosstalk

_INVERTED_BELOW = -0.3  # Correlation with the loudest channel.
_UNUSED_BELOW = 1e-4  # Of the loudest channel's power.


def mix_down(blocks: Iterable[np.ndarray], channels: int) -> Iterator[np.ndarray]:
    """The mean of (time, channels) blocks. A channel wired in reverse is turned over; an unused one is not counted."""
    products = np.zeros((channels, channels))  # Of everything so far, so that a pause changes nothing.
    for block in blocks:
        rows = np.ascontiguousarray(block.T)
        centred = rows - rows.mean(axis=1, keepdims=True)
        products += centred @ centred.T
        power = products.diagonal()
        loudest = power.argmax()
        used = power >= _UNUSED_BELOW * power[loudest]
        signs = np.where(products[loudest] < _INVERTED_BELOW * np.sqrt(power * power[loudest]), -1, 1)
        weights = signs * signs[used.argmax()] / used.sum()
        yield np.einsum("c,ct->t", weights.astype(np.float32), rows)


def without_crosstalk(blocks: Iterable[np.ndarray], rate: int, crosstalk: Crosstalk) -> Iterator[np.ndarray]:
    """Comfort noise in place of the crosstalk. Digital silence would be a sound that no model was trained on."""
    spans, random, done = np.round(np.array(crosstalk.spans) * rate).astype(np.int64), np.random.default_rng(0), 0
    for block in blocks:
        block = block.copy()
        for start, end in (spans[(spans[:, 1] > done) & (spans[:, 0] < done + len(block))] - done).clip(0, len(block)):
            block[start:end] = crosstalk.noise * random.standard_normal(end - start, np.float32)
        done += len(block)
        yield block
