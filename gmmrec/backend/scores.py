"""What a system says of some speech, before calibration."""

from dataclasses import dataclass

import numpy as np

from gmmrec.corpus.targets import Targets


@dataclass(frozen=True)
class Scores:
    """A system's verdict on N utterances or pools, before calibration."""

    classes: np.ndarray  # (N, C) higher is likelier, with the class priors in; the largest is the decision
    seconds: np.ndarray  # (N,) how much sound the verdict rests on
    ages: np.ndarray | None = None  # (N,) years, from a system that regresses

    @classmethod
    def join(cls, parts: "list[Scores]") -> "Scores":
        ages = None if parts[0].ages is None else np.concatenate([part.ages for part in parts])
        return cls(
            np.concatenate([part.classes for part in parts]), np.concatenate([part.seconds for part in parts]), ages
        )


@dataclass(frozen=True)
class HeldOut:
    """For calibration: scores of speakers whom the scorer did not train on, as single utterances and pooled."""

    scores: Scores
    targets: Targets
