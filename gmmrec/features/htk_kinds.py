"""HTK's parameter kinds, such as MFCC_0_D_A, and the conversions that HTK makes between them on loading a file."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from gmmrec.features.frontend import FrontEnd
from gmmrec.features.mfcc import stack_deltas
from gmmrec.runtime.simd import LANES, round_up

BASES = (
    "WAVEFORM", "LPC", "LPREFC", "LPCEPSTRA", "LPDELCEP", "IREFC", "MFCC", "FBANK", "MELSPEC", "USER", "DISCRETE", "PLP"
)  # fmt: skip
# In the order in which HTK prints them.
FLAGS = {"E": 64, "D": 256, "N": 128, "A": 512, "T": 32768, "C": 1024, "K": 4096, "Z": 2048, "0": 8192, "V": 16384}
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
}


@dataclass(frozen=True)
class Kind:
    base: str
    qualifiers: frozenset[str] = frozenset()

    @classmethod
    def parse(cls, name: str) -> Self:
        base, *qualifiers = name.upper().split("_")
        if base not in BASES or not set(qualifiers) <= FLAGS.keys():
            raise ValueError(f"{name} is not an HTK parameter kind")
        return cls(base, frozenset(qualifiers))

    @classmethod
    def decode(cls, code: int) -> Self:
        if code & 63 >= len(BASES):
            raise ValueError(f"{code} is not an HTK parameter kind")
        return cls(BASES[code & 63], frozenset(name for name, flag in FLAGS.items() if code & flag))

    @property
    def code(self) -> int:
        return BASES.index(self.base) + sum(FLAGS[name] for name in self.qualifiers)

    def __str__(self) -> str:
        return "_".join([self.base, *(name for name in FLAGS if name in self.qualifiers)])

    def without(self, qualifiers: str) -> "Kind":
        return Kind(self.base, self.qualifiers - set(qualifiers))

    def count(self, qualifiers: str) -> int:
        return len(self.qualifiers & set(qualifiers))

    def gives(self, target: "Kind") -> bool:
        """Whether frames of this kind hold all that is needed for `target`."""
        added, dropped = target.qualifiers - self.qualifiers, self.qualifiers - target.qualifiers
        legal = target.count("D") >= min(1, target.count("AN")) and target.count("E0") >= target.count("N")
        convertible = legal and added <= set("DANZ") and dropped <= set("DATE0")
        return self == target or (
            self.base == target.base and convertible and not self.count("N") and not target.count("T")
        )


USER = Kind("USER")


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
    count, orders = len(frames), 1 + target.count("DA")
    if orders <= 1 + source.count("DA"):  # Stored deltas may have come from another window than ours.
        result = frames[:, [order * width + column for order in range(orders) for column in columns]]
    else:
        statics = np.zeros((count, round_up(len(columns))), np.float32)
        statics[:, : len(columns)] = frames[:, columns]
        flat = np.empty(count * orders * len(columns) + LANES, np.float32)
        spare = np.empty((orders - 1, *statics.shape), np.float32)
        stack_deltas(statics, np.full(orders, len(columns), np.int64), spare, flat)
        result = flat[:-LANES].reshape(count, orders * len(columns))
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
