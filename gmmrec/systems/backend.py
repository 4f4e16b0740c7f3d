"""From vectors that describe a stretch of speech to class scores and years, for any system and any task.

A trained back end holds means, scales and regression weights, and no vector of any speaker.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from gmmrec.corpus.targets import Targets
from gmmrec.corpus.task import Task
from gmmrec.runtime.records import require_range
from gmmrec.systems.backend_heads import AgeHead, ClassHead, age_cues, speaker_shares
from gmmrec.systems.backend_ridge import Design
from gmmrec.systems.base import HeldOut, Scores

_OUTLIER = 5.0  # Standard deviations. Beyond them a value says only that the recording is odd.
_LEAST_HELD_OUT_SPEAKERS = 3


@dataclass(frozen=True)
class Vectors:
    """N utterances or pools, each described by several blocks of numbers."""

    blocks: Sequence[np.ndarray]  # Each (N, its own width).
    seconds: np.ndarray  # (N,) how much speech each rests on
    weights: Sequence[float] | None = None  # Each block's say, whatever its width; equal if None.

    @classmethod
    def join(cls, parts: "Sequence[Vectors]") -> "Vectors":
        blocks = [np.concatenate(same) for same in zip(*(part.blocks for part in parts), strict=True)]
        return cls(blocks, np.concatenate([part.seconds for part in parts]), parts[0].weights)


@dataclass(frozen=True)
class BackendSettings:
    ridge: float = 0.3  # The penalty on the weights, where each speaker counts 1 and a vector's length is about 1.
    max_vectors: int = 8000  # To learn from. More utterances than this are pooled within their speakers.

    def __post_init__(self) -> None:
        require_range(self, ridge=(1e-4, 1e4), max_vectors=(100, 30000))


@dataclass(frozen=True)
class Scaling:
    """Standardises each value, and joins the blocks into one vector of about unit length."""

    means: np.ndarray  # (D,) float32
    scales: np.ndarray  # (D,) float32, they multiply
    gains: np.ndarray  # (blocks,)

    @classmethod
    def fit(cls, vectors: Vectors, shares: np.ndarray) -> Self:
        shares = (shares / shares.sum()).astype(np.float32)
        means = [shares @ block for block in vectors.blocks]
        variances = np.concatenate(
            [shares @ np.square(block - mean) for block, mean in zip(vectors.blocks, means, strict=True)]
        )
        centre = np.concatenate(means, dtype=np.float32)
        # A value that never varies, but for rounding, gets no say.
        scales = np.where(variances > 1e-10 * centre**2, np.maximum(variances, 1e-20) ** -0.5, 0)
        weights = np.array(vectors.weights or [1.0] * len(means))
        gains = np.sqrt(weights / weights.sum() / [len(mean) for mean in means])
        return cls(centre, scales.astype(np.float32), gains)

    def __call__(self, vectors: Vectors) -> np.ndarray:
        joined = np.concatenate(vectors.blocks, axis=1, dtype=np.float32)
        joined -= self.means
        joined *= self.scales
        np.clip(joined, -_OUTLIER, _OUTLIER, out=joined)
        joined *= np.repeat(self.gains.astype(np.float32), [block.shape[1] for block in vectors.blocks])
        return joined


@dataclass(frozen=True)
class Backend:
    scaling: Scaling
    classes: ClassHead | None
    ages: AgeHead | None

    @classmethod
    def fit(
        cls,
        task: Task,
        vectors: Vectors,
        targets: Targets,
        settings: BackendSettings,
        equal_priors: bool,
        taught: np.ndarray,
    ) -> tuple[Self, HeldOut | None]:
        """Learn from the `taught` vectors. Every vector is scored as if its speaker had been left out."""
        scaling = Scaling.fit(vectors, speaker_shares(targets.speakers) * taught)
        order = np.argsort(~taught, kind="stable")
        targets, seconds = targets[order], vectors.seconds[order]
        design = Design.of(scaling(vectors)[order], targets.speakers, int(taught.sum()))
        age_head = class_head = ages = None
        classes = np.zeros((len(targets), 0))
        if task.knows_age:
            age_head, ages = AgeHead.fit(design, targets, seconds, settings.ridge)
        if task.groups:
            cues = _cues(ages, len(targets))
            class_head, classes = ClassHead.fit(design, targets.classes, seconds, cues, settings.ridge, equal_priors)
        enough = len(np.unique(targets.speakers)) >= _LEAST_HELD_OUT_SPEAKERS
        return cls(scaling, class_head, age_head), HeldOut(Scores(classes, seconds, ages), targets) if enough else None

    def scores(self, vectors: Vectors) -> Scores:
        joined, seconds = self.scaling(vectors), vectors.seconds
        ages = self.ages(joined, seconds) if self.ages else None
        if not self.classes:
            return Scores(np.zeros((len(joined), 0)), seconds, ages)
        return Scores(self.classes(joined, seconds, _cues(ages, len(joined))), seconds, ages)


def _cues(ages: np.ndarray | None, count: int) -> np.ndarray:
    return np.empty((count, 0)) if ages is None else age_cues(ages)
