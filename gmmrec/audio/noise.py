"""Degrading audio on purpose, the same way on every run."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol

import numpy as np

from gmmrec.audio.reading import Reader
from gmmrec.audio.sources import Recording, digest
from gmmrec.errors import DataError, UsageError


class Effect(Protocol):
    """A frozen dataclass, whose repr is part of the feature cache's key."""

    def __call__(self, samples: np.ndarray, rate: int, random: np.random.Generator) -> np.ndarray: ...


def seeded(*parts: object) -> np.random.Generator:
    return np.random.default_rng(int(digest(*parts), 16))


@dataclass(frozen=True, repr=False)
class AddedNoise:
    """White noise, or a stretch of one of `recordings`, at a ratio to the utterance's mean power."""

    snr_db: float
    recordings: tuple[Recording, ...] = ()

    def __post_init__(self) -> None:
        if not -100 <= self.snr_db <= 200:
            raise UsageError(f"the signal-to-noise ratio must lie between -100 and 200 dB, got {self.snr_db}")

    def __repr__(self) -> str:
        return f"AddedNoise({float(self.snr_db)}, {[recording.identity() for recording in self.recordings]})"

    def __call__(self, samples: np.ndarray, rate: int, random: np.random.Generator) -> np.ndarray:
        if self.recordings:
            recording = self.recordings[random.integers(len(self.recordings))]
            whole = _noise_samples(recording, recording.identity(), rate)
            noise = whole.take(np.arange(len(samples)) + random.integers(len(whole)), mode="wrap")
        else:
            noise = random.standard_normal(len(samples), np.float32)
        if len(samples) < 2 or not noise.var():
            return samples
        return samples + noise * math.sqrt(samples.var() / noise.var() / 10 ** (self.snr_db / 10))


@lru_cache(maxsize=16)
def _noise_samples(recording: Recording, identity: object, rate: int) -> np.ndarray:
    samples = Reader(rate, warn=lambda message: None).samples(recording)
    if not samples.any():
        raise DataError(f"{recording}: the noise recording is silent")
    return samples
