"""The conversions that HTK makes between parameter kinds on loading a file, and the settings that HCopy has."""

from dataclasses import fields

import numpy as np

from gmmrec.features.cepstral.frontend import FrontEnd
from gmmrec.features.cepstral.mfcc import stack_deltas
from gmmrec.formats.htk.kinds import Kind
from gmmrec.runtime.jit.simd import round_up

# The fields of FrontEnd that HCopy has a setting for. Any other field, once changed, gives frames that HTK cannot.
HCOPY_NAMES = {
    "kind": "TARGETKIND",
    "rate": "SOURCERATE",
    "window_ms": "WINDOWSIZE",
    "shift_ms": "TARGETRATE",
    "channels": "NUMCHANS",
    "cepstra": "NUMCEPS",
    "lifter": "CEPLIFTER",
    "preemphasis": "PREEMCOEF",
    "hamming": "USEHAMMING",
    "use_power": "USEPOWER",
    "low_hz": "LOFREQ",
    "high_hz": "HIFREQ",
    "remove_frame_mean": "ZMEANSOURCE",
    "normalise_energy": "ENORMALISE",
    "energy_scale": "ESCALE",
    "silence_floor_db": "SILFLOOR",
    "lpc_order": "LPCORDER",
    "compression": "COMPRESSFACT",
}


def convert(frames: np.ndarray, source: Kind, target: Kind) -> np.ndarray:
    """(T, D) frames of kind `source` as `target`. Raises ValueError if they cannot give it."""
    if source == target:
        return frames
    width, remainder = divmod(frames.shape[1], 1 + source.count("DAT"))
    spectral = width - source.count("E0")
    if not source.gives(target) or remainder or spectral < 1:
        raise ValueError(f"features of kind {source} with {frames.shape[1]} values cannot give {target}")
    extras = [name for name in "0E" if name in source.qualifiers]
    columns = [*range(spectral), *(spectral + n for n, name in enumerate(extras) if name in target.qualifiers)]
    count, orders = len(frames), 1 + target.count("DAT")
    if orders <= 1 + source.count("DAT"):  # Stored deltas may have come from another window than ours.
        result = frames[:, [order * width + column for order in range(orders) for column in columns]]
    else:
        statics = np.zeros((count, round_up(len(columns))), np.float32)
        statics[:, : len(columns)] = frames[:, columns]
        (result,) = stack_deltas([statics], np.full(orders, len(columns), np.int64))
    if count and target.count("Z") > source.count("Z"):
        cepstra = result[:, : spectral + target.count("0")]
        cepstra -= cepstra.mean(axis=0, dtype=np.float64)
    return np.delete(result, len(columns) - 1, axis=1) if target.count("N") else result


def beyond_htk(front_end: FrontEnd) -> list[str]:
    """The settings in use that HCopy does not have, as `name=value`."""
    plain = FrontEnd()
    return [
        f"{field.name}={getattr(front_end, field.name)}"
        for field in fields(front_end)
        if field.name not in HCOPY_NAMES and getattr(front_end, field.name) != getattr(plain, field.name, None)
    ]
