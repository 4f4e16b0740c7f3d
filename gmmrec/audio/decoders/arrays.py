"""Samples that a caller holds in an array."""

import numpy as np

from gmmrec.audio.decoders.decoded import Decoded, block_frames
from gmmrec.audio.sources import Waveform
from gmmrec.errors import AudioError

_LOUDEST_FLOAT = 32  # Beyond this, floats are 16-bit values that were converted but not scaled.


def decode_array(waveform: Waveform) -> Decoded:
    samples = np.asarray(waveform.samples)
    if samples.ndim not in (1, 2) or samples.dtype.kind not in "iuf":
        raise AudioError(f"expected a 1-D or 2-D array of numbers, got {samples.dtype} of shape {samples.shape}")
    if samples.ndim == 1 or not samples.size:
        samples = samples.reshape(-1, 1)
    elif samples.shape[0] < samples.shape[1]:
        samples = samples.T
    scale, offset = _full_scale(samples), float(samples.dtype.kind == "u")
    size = block_frames(waveform.rate, samples.shape[1])
    parts = (samples[at : at + size].astype(np.float64) for at in range(0, len(samples), size))
    # Clipped far out of range, where the reader refuses it, so that the cast cannot overflow.
    blocks = ((part / scale - offset).clip(-1e30, 1e30).astype(np.float32) for part in parts)
    return Decoded(waveform.rate, samples.shape[1], len(samples) / max(waveform.rate, 1), blocks)


def _full_scale(samples: np.ndarray) -> float:
    """The type decides, but wide types often hold 16-bit values, as after np.array(list) or astype(float)."""
    bits = 8 * samples.dtype.itemsize
    if samples.dtype.kind == "u" or (samples.dtype.kind == "i" and bits <= 16):
        return 2.0 ** (bits - 1)
    peak = max(float(samples.max(initial=0)), -float(samples.min(initial=0)))
    if samples.dtype.kind == "f" and not peak > _LOUDEST_FLOAT:
        return 1.0
    return 2.0**15 if peak <= 2**15 * (_LOUDEST_FLOAT if samples.dtype.kind == "f" else 1) else 2.0**31
