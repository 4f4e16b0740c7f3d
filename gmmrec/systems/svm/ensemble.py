"""An SVM for each feature stream, and the fusion of their scores."""

from dataclasses import dataclass

import numpy as np

from gmmrec.backend.fusion import weighted_sum
from gmmrec.backend.scores import Scores
from gmmrec.runtime.batch import Batch
from gmmrec.systems.base import Recogniser
from gmmrec.systems.svm.features import SvmFrontEnd, mean_pitch, pitch_sums
from gmmrec.systems.svm.machine import RbfMachine


@dataclass(frozen=True)
class StreamSvm:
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
class SvmEnsemble(Recogniser):
    """A class's score is the logarithm of the weighted mean of the experts' probabilities."""

    front_end: SvmFrontEnd
    experts: tuple[StreamSvm, ...]
    log_priors: np.ndarray  # (C,)

    def __post_init__(self) -> None:
        if not self.experts:
            raise ValueError("it has no SVM")
        for expert in self.experts:
            start, end = expert.columns or (0, 1)
            inside = start >= 0 and end < self.front_end.dimension and end - start == len(expert.machine.mean)
            if not inside or self.log_priors.shape != (expert.machine.classes,) or expert.weight <= 0:
                raise ValueError(f"the {expert.name} SVM does not fit the front end and the classes")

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
