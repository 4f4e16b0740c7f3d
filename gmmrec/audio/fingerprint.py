"""A number that tells one recording from all others, taken from samples that are being decoded anyway."""

import hashlib

import numpy as np

_PARTS = 256
_SAMPLES_PER_PART = 64
_LEAST_RISES = 24
_MOST_FRAMES = 1 << 19  # What the first block holds of stereo. Models store fingerprints, so none of these may change.


def fingerprint(block: np.ndarray, seconds: float) -> int | None:
    """From a recording's first block (time, channels) and its length. None for silence, which is nobody's.

    It records where the energy rises, so it does not depend on the container, the tags, the gain, a channel's
    being doubled, or a decoder's rounding. Lossy coding and resampling change it.
    """
    length = min(len(block), _MOST_FRAMES) // _PARTS
    parts = block[: length * _PARTS].reshape(_PARTS, length, block.shape[1])[:, :_SAMPLES_PER_PART]
    rows = parts.reshape(_PARTS, parts.size // _PARTS)
    energy = np.vecdot(rows, rows)  # Unlike einsum, it does not hand the GIL over for so few rows.
    rises = energy[1:] > 1.01 * energy[:-1] + 1e-5 * energy.sum()
    if np.count_nonzero(rises) >= _LEAST_RISES:
        return short_hash(rises.tobytes() + b"%d" % round(100 * seconds))
    # A steady tone or a single click: too many others would rise alike.
    return short_hash(block.tobytes()) if block.size and block.min() < block.max() else None


def short_hash(data: bytes) -> int:
    return int.from_bytes(hashlib.blake2b(data, digest_size=8).digest()) >> 1
