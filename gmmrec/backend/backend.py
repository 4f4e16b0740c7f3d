"""From vectors that describe a stretch of speech to class scores and years, for any system and any task.

A trained back end holds means, scales and regression weights, and no vector of any speaker.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gmmrec.backend.heads import AgeHead, ClassHead, age_cues
from gmmrec.backend.ridge import Design
from gmmrec.backend.scores import HeldOut, Scores
from gmmrec.backend.vectors import Scaling, Vectors
from gmmrec.corpus.targets import Targets
from gmmrec.corpus.task import Task
from gmmrec.runtime.storage.records import require_range

_LEAST_HELD_OUT_SPEAKERS = 3


@dataclass(frozen=True)
class BackendSettings:
    ridge: float = 0.15  # The penalty on the weights, where each speaker counts 1 and a vector's length is about 1.
    max_vectors: int = 8000  # To learn from: whole speakers first, then single utterances.

    def __post_init__(self) -> None:
        require_range(self, ridge=(1e-3, 1e4), max_vectors=(100, 30000))


@dataclass(frozen=True)
class Backend:
    scaling: Scaling
    classes: ClassHead | None
    ages: AgeHead | None

    @classmethod
    def fit(
        cls, task: Task, scaling: Scaling, design: Design, targets: Targets, ridge: float, equal_priors: bool
    ) -> tuple[Self, HeldOut | None]:
        """Every vector is also scored as if its speaker had been left out."""
        age_head = class_head = ages = None
        classes = np.zeros((len(targets), 0))
        if task.knows_age:
            age_head, ages = AgeHead.fit(design, targets, ridge)
        if task.groups:
            class_head, classes = ClassHead.fit(design, targets.classes, _cues(ages, len(targets)), ridge, equal_priors)
        enough = len(np.unique(targets.speakers)) >= _LEAST_HELD_OUT_SPEAKERS
        held_out = HeldOut(Scores(classes, design.seconds, ages), targets) if enough else None
        return cls(scaling, class_head, age_head), held_out

    @property
    def class_count(self) -> int:
        return len(self.classes.linear.offsets) if self.classes else 0

    def scores(self, vectors: Vectors) -> Scores:
        joined, seconds = self.scaling.apply(vectors.joined()), vectors.seconds.astype(np.float64)
        ages = self.ages(joined, seconds) if self.ages else None
        if not self.classes:
            return Scores(np.zeros((len(joined), 0)), seconds, ages)
        return Scores(self.classes(joined, seconds, _cues(ages, len(joined))), seconds, ages)


def _cues(ages: np.ndarray | None, count: int) -> np.ndarray:
    return np.empty((count, 0)) if ages is None else age_cues(ages)
