"""Where a model came from, without saying who was in its data."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

import gmmrec
from gmmrec.audio.sources import digest
from gmmrec.corpus.targets import Targets


@dataclass(frozen=True)
class SpeakerHashes:
    """Tells whether a speaker id is in a set, without holding the ids."""

    salt: str = ""
    hashes: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint64))

    @classmethod
    def of(cls, speakers: Iterable[str]) -> Self:
        unique = sorted(set(speakers))
        salt = digest("salt", unique)[:32]  # From the data, not from chance, so that training is repeatable.
        return cls(salt, np.sort(_hashes(salt, unique)))

    def among(self, speakers: Iterable[str]) -> list[str]:
        unique = sorted(set(speakers))
        return [
            speaker
            for speaker, known in zip(unique, np.isin(_hashes(self.salt, unique), self.hashes), strict=True)
            if known
        ]


def _hashes(salt: str, speakers: list[str]) -> np.ndarray:
    digests = b"".join(hashlib.sha256(f"{salt}{speaker}".encode()).digest()[:8] for speaker in speakers)
    return np.frombuffer(digests, "<u8").astype(np.uint64)


@dataclass(frozen=True)
class Baseline:
    """The answers that ignore the audio, from the training labels."""

    label: int | None = None  # The commonest class.
    gender: int | None = None
    age: float | None = None  # The median speaker's.

    @classmethod
    def of(cls, targets: Targets) -> Self:
        def commonest(values: np.ndarray) -> int | None:
            return int(np.bincount(values[values >= 0]).argmax()) if (values >= 0).any() else None

        ages = targets.by_speaker()[1].ages
        return cls(
            commonest(targets.classes),
            commonest(targets.genders),
            None if np.isnan(ages).all() else float(np.nanmedian(ages)),
        )


@dataclass(frozen=True)
class Provenance:
    version: str = gmmrec.__version__
    data: tuple[str, ...] = ()  # The last two parts of each directory's path, or what was imported.
    utterances: int = 0
    hours: float = 0.0
    speakers: SpeakerHashes = field(default_factory=SpeakerHashes)
    dev_speakers: SpeakerHashes = field(default_factory=SpeakerHashes)
    baseline: Baseline = field(default_factory=Baseline)
    calibrated_on: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    log: dict[str, Any] = field(default_factory=dict)


def short_name(directory: object) -> str:
    """The last two parts of a path, such as saa/train: enough to tell data apart, and nothing about the machine."""
    return "/".join(Path(str(directory)).absolute().parts[1:][-2:])
