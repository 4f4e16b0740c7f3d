"""What a system says of some speech, before calibration."""

from dataclasses import dataclass

import numpy as np

from gmmrec.corpus.targets import Targets


@dataclass(frozen=True)
class Scores:
    """A system's verdict on N utterances or pools, before calibration."""

    classes: np.ndarray  # (N, C) higher is likelier, with the class priors in; the largest is the decision
    seconds: np.ndarray  # (N,) how much sound the verdict rests on
    ages: np.ndarray | None = None  # (N,) years, from a regressor of model format 1
    age_distribution: np.ndarray | None = None  # (N, years) from any later one

    @classmethod
    def join(cls, parts: list[Scores]) -> Scores:
        columns = zip(*(vars(part).values() for part in parts), strict=True)
        classes, seconds, *others = columns
        ages, distribution = (None if column[0] is None else np.concatenate(column) for column in others)
        return cls(np.concatenate(classes), np.concatenate(seconds), ages, distribution)


@dataclass(frozen=True)
class HeldOut:
    """For calibration: scores of speakers whom the scorer did not train on, as single utterances and pooled."""

    scores: Scores
    targets: Targets
