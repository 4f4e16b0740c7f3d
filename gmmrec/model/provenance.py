"""Where a model came from, without saying who was in its data."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np

import gmmrec
from gmmrec.corpus.targets import Targets
from gmmrec.model.adaptation import Adaptation
from gmmrec.model.hashes import AudioHashes, SpeakerHashes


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
    audio: AudioHashes = field(default_factory=AudioHashes)
    dev_audio: AudioHashes = field(default_factory=AudioHashes)
    baseline: Baseline = field(default_factory=Baseline)
    calibrated_on: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    log: dict[str, Any] = field(default_factory=dict)
    adaptations: tuple[Adaptation, ...] = ()  # The earliest first. The other fields are of the training before them.

    @property
    def learnt_from(self) -> tuple[Provenance | Adaptation, ...]:
        """Each has `speakers` and `audio`."""
        return (self, *self.adaptations)


def short_name(directory: object) -> str:
    """The last two parts of a path, such as saa/train: enough to tell data apart, and nothing about the machine."""
    return "/".join(Path(str(directory)).absolute().parts[1:][-2:])
