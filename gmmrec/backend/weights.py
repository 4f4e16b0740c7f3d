"""How much each row counts."""

import numpy as np

_HALF_TRUST_SECONDS = 3.0


def speaker_weights(speakers: np.ndarray, sizes: np.ndarray | None = None) -> np.ndarray:
    """Weights under which every speaker counts once, shared among their rows equally or by `sizes`."""
    speaker = np.unique(speakers, return_inverse=True)[1]
    return (1 if sizes is None else sizes) / np.bincount(speaker, sizes)[speaker]


def duration_weight(seconds: np.ndarray) -> np.ndarray:
    """Near 1 for a moment of speech, and near 0 for plenty."""
    return _HALF_TRUST_SECONDS / (seconds + _HALF_TRUST_SECONDS)
