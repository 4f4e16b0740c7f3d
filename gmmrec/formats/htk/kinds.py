"""HTK's parameter kinds, such as MFCC_0_D_A."""

from dataclasses import dataclass
from typing import Self

BASES = (
    "WAVEFORM", "LPC", "LPREFC", "LPCEPSTRA", "LPDELCEP", "IREFC", "MFCC", "FBANK", "MELSPEC", "USER", "DISCRETE", "PLP"
)  # fmt: skip
# In the order in which HTK prints them.
FLAGS = {"E": 64, "D": 256, "N": 128, "A": 512, "T": 32768, "C": 1024, "K": 4096, "Z": 2048, "0": 8192, "V": 16384}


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

    def without(self, qualifiers: str) -> Kind:
        return Kind(self.base, self.qualifiers - set(qualifiers))

    def count(self, qualifiers: str) -> int:
        return len(self.qualifiers & set(qualifiers))

    def gives(self, target: Kind) -> bool:
        """Whether frames of this kind hold all that is needed for `target`."""
        added, dropped = target.qualifiers - self.qualifiers, self.qualifiers - target.qualifiers
        legal = target.count("D") >= min(1, target.count("AN")) and target.count("E0") >= target.count("N")
        legal = legal and target.count("A") >= target.count("T")
        convertible = legal and added <= set("DATNZ") and dropped <= set("DATE0")
        return self == target or (self.base == target.base and convertible and not self.count("N"))


USER = Kind("USER")
