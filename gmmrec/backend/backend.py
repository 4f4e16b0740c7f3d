"""From vectors that describe a stretch of speech to class scores and years, for any system and any task.

A trained back end holds means, scales and regression weights, and no vector of any speaker.
"""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from gmmrec.backend.age_head import AgeHead
from gmmrec.backend.age_scale import quantiles, to_warped
from gmmrec.backend.class_head import ClassHead
from gmmrec.backend.design import Design
from gmmrec.backend.point_ages import PointAgeHead
from gmmrec.backend.scores import Scores
from gmmrec.backend.vectors import Scaling, Vectors
from gmmrec.corpus.targets import Targets
from gmmrec.corpus.task import Task
from gmmrec.runtime.storage.records import require_range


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
    ages: AgeHead | None = field(metadata={"stored_as": "age_head"}, default=None)
    point_ages: PointAgeHead | None = field(metadata={"stored_as": "ages"}, default=None)

    @classmethod
    def fit(
        cls, task: Task, scaling: Scaling, design: Design, targets: Targets, ridge: float, equal_priors: bool
    ) -> tuple[Self, Scores]:
        """Also return the scores of the design's trials, on which it was calibrated."""
        age_head = class_head = distribution = None
        classes = cues = np.zeros((len(design.trials), 0))
        if task.knows_age:
            age_head, distribution = AgeHead.fit(design, targets, ridge)
            cues = age_cues(quantiles(distribution)[:, 1])
        if task.groups:
            class_head, classes = ClassHead.fit(design, targets.classes, cues, ridge, equal_priors)
        scores = Scores(classes, design.seconds[design.trials], age_distribution=distribution)
        return cls(scaling, class_head, age_head), scores

    @property
    def class_count(self) -> int:
        return len(self.classes.linear.offsets) if self.classes else 0

    def scores(self, vectors: Vectors) -> Scores:
        return self.scores_of_scaled(self.scaling.apply(vectors.joined()), vectors.seconds.astype(np.float64))

    def scores_of_scaled(self, joined: np.ndarray, seconds: np.ndarray) -> Scores:
        classes = cues = np.zeros((len(joined), 0))
        ages = distribution = None
        if self.ages:
            distribution = self.ages(joined, seconds)
            cues = age_cues(quantiles(distribution)[:, 1])
        elif self.point_ages:
            cues = age_cues(ages := self.point_ages(joined, seconds))
        return Scores(self.classes(joined, seconds, cues) if self.classes else classes, seconds, ages, distribution)


def age_cues(ages: np.ndarray) -> np.ndarray:
    """(N, 1) estimated ages on the scale that a class head expects."""
    return 10 * (to_warped(ages[:, None]) - to_warped(np.array(30)))
