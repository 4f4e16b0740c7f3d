"""Erokyar's recogniser: RBF SVMs on the mean pitch, on MFCC frames and on SDC frames, with their scores fused."""

from dataclasses import dataclass, field, replace
from typing import ClassVar

import numpy as np

from gmmrec.errors import UsageError
from gmmrec.runtime.batch import Batch
from gmmrec.runtime.records import require_range
from gmmrec.systems.base import Recogniser, Scores, Trained
from gmmrec.systems.examples import TrainingJob
from gmmrec.systems.fusion import weighted_sum
from gmmrec.systems.svm_features import SvmFrontEnd, mean_pitch, pitch_sums
from gmmrec.systems.svm_machine import RbfMachine

WEIGHTS = {"pitch": 0.6, "mfcc": 0.4, "sdc": 0.4}
THESIS_SDC = "7-1-3-7"


@dataclass(frozen=True)
class SvmSettings:
    models: tuple[str, ...] = ("pitch", "mfcc")
    weights: tuple[float, ...] | None = None  # One for each model; by default those of WEIGHTS.
    C: float | None = None  # These two are searched unless given.
    gamma: float | None = None
    subset: int = 8000  # Points in the balanced subset.
    subset_only: bool = False  # Train on that subset, and leave the other points out.
    exact_limit: int = 5000  # More points than this go through the kernel approximation.
    landmarks: int = 512
    front_end: SvmFrontEnd = field(default_factory=SvmFrontEnd)

    def __post_init__(self) -> None:
        object.__setattr__(self, "models", tuple(name.lower() for name in self.models))
        if not self.models or len(set(self.models) & WEIGHTS.keys()) < len(self.models):
            raise UsageError(f"models must be some of {', '.join(WEIGHTS)}, each once, got {','.join(self.models)}")
        if self.weights is not None and (
            len(self.weights) != len(self.models) or not all(0 < weight < np.inf for weight in self.weights)
        ):
            raise UsageError(f"weights must be one positive number for each of {', '.join(self.models)}")
        require_range(self, C=(1e-3, 1e4), gamma=(1e-5, 100), subset=(100, 50_000))
        require_range(self, exact_limit=(0, 100_000), landmarks=(8, 4096))
        if "sdc" in self.models and not self.front_end.spectral.sdc:
            spectral = replace(self.front_end.spectral, sdc=THESIS_SDC)
            object.__setattr__(self, "front_end", replace(self.front_end, spectral=spectral))

    def columns(self, model: str) -> tuple[int, int] | None:
        """The values of a frame that a model sees. Without an sdc model, any SDC go to the mfcc model."""
        spectral = self.front_end.spectral
        shifted = spectral.shifted_deltas.dimension if spectral.shifted_deltas and "sdc" in self.models else 0
        border = spectral.dimension - shifted
        return {"pitch": None, "mfcc": (0, border), "sdc": (border, spectral.dimension)}[model]


@dataclass(frozen=True)
class Expert:
    """One of the models. Its probabilities are softmax(gain * mean decision values + log priors)."""

    name: str
    columns: tuple[int, int] | None  # Of the frames. None for the pitch model, which sees one number per utterance.
    machine: RbfMachine
    weight: float = 1.0
    gain: float = 1.0

    @property
    def evidence_size(self) -> int:
        return self.machine.classes if self.columns else 2

    def evidence(self, batch: Batch) -> np.ndarray:
        if not self.columns:
            return pitch_sums(batch)
        points = np.concatenate([span[:, slice(*self.columns)] for span in batch])
        return np.add.reduceat(self.machine.decisions(points), batch.lengths.cumsum() - batch.lengths, dtype=float)

    def decisions(self, evidence: np.ndarray, frames: np.ndarray) -> np.ndarray:
        """(N, C). Without a voiced frame, the pitch model favours no class."""
        if self.columns:
            return evidence / frames[:, None]
        return self.machine.decisions(mean_pitch(evidence)) * (evidence[:, :1] > 0)


@dataclass(frozen=True)
class SvmRecogniser(Recogniser):
    """A class's score is the logarithm of the weighted mean of the experts' probabilities."""

    tag: ClassVar[str] = "svm"
    Settings: ClassVar[type] = SvmSettings

    front_end: SvmFrontEnd
    experts: tuple[Expert, ...]
    log_priors: np.ndarray  # (C,)

    def __post_init__(self) -> None:
        if not self.experts:
            raise ValueError("it has no SVM")
        for expert in self.experts:
            start, end = expert.columns or (0, 1)
            inside = start >= 0 and end < self.front_end.dimension and end - start == len(expert.machine.mean)
            if not inside or self.log_priors.shape != (expert.machine.classes,) or expert.weight <= 0:
                raise ValueError(f"the {expert.name} SVM does not fit the front end and the classes")

    @classmethod
    def train(cls, job: TrainingJob) -> Trained:
        from gmmrec.systems.svm_training import train_svm

        return train_svm(job)

    @property
    def class_count(self) -> int:
        return len(self.log_priors)

    def evidence(self, batch: Batch) -> np.ndarray:
        return np.column_stack([batch.lengths, *(expert.evidence(batch) for expert in self.experts)])

    def decide(self, evidence: np.ndarray) -> Scores:
        frames = evidence[:, 0]
        parts = np.split(
            evidence[:, 1:], np.cumsum([expert.evidence_size for expert in self.experts[:-1]], dtype=int), 1
        )
        decisions = [expert.decisions(part, frames) for expert, part in zip(self.experts, parts, strict=True)]
        return Scores(self.fuse(decisions), frames * self.front_end.frame_seconds)

    def fuse(self, decisions: list[np.ndarray]) -> np.ndarray:
        """(N, C) scores from each expert's (N, C) decision values."""
        scores = [expert.gain * part + self.log_priors for expert, part in zip(self.experts, decisions, strict=True)]
        return weighted_sum(scores, [expert.weight for expert in self.experts])

    def describe(self) -> str:
        sizes = (f"{len(expert.machine.centres)} for {expert.name}" for expert in self.experts)
        return f"RBF SVMs with support vectors: {', '.join(sizes)}"
