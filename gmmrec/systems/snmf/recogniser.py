"""The sparse-model system: its settings, its training, and its decision."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from gmmrec.audio.noise import seeded
from gmmrec.backend.logistic import fit_logit_weights
from gmmrec.backend.scores import Scores
from gmmrec.features.cepstral.frontend import FrontEnd
from gmmrec.features.extractor import Extractor
from gmmrec.runtime.batch import Batch
from gmmrec.runtime.parallel.shards import ordered_map
from gmmrec.runtime.storage.records import require_range
from gmmrec.systems.base import Recogniser, Trained
from gmmrec.systems.examples import TrainingJob
from gmmrec.systems.sampling import balanced_quotas, draw_frames
from gmmrec.systems.snmf.coder import SparseCoder
from gmmrec.systems.snmf.correction import correct_atoms
from gmmrec.systems.snmf.dictionary import learn_dictionary
from gmmrec.systems.snmf.preparation import SignSplit
from gmmrec.systems.snmf.rotation import mutual_coherence, project_and_rotate

MAX_CARDINALITY = 64
PAPER_FRONT_END = FrontEnd("MFCC_E_D_A", window_ms=37.5, shift_ms=22.5, channels=12, vad=True)
_LEAST_ENERGY = 1e-3  # Per frame, added to every class: one that gets nothing is unlikely, not impossible.


@dataclass(frozen=True)
class SnmfSettings:
    atoms: int = 256  # Per class.
    cardinality: int = 8  # The most atoms in one frame.
    iterations: int = 10
    frames_per_class: int = 30000
    corrections: int = 3  # Rounds of atom correction.
    coherence: float | None = 0.5  # What projection and rotation aim for; None leaves them out.
    rank: int | None = None  # Eigenvalues that projection keeps; None for as many as the atoms have values.
    front_end: Extractor = PAPER_FRONT_END

    def __post_init__(self) -> None:
        require_range(self, atoms=(1, 2048), cardinality=(1, MAX_CARDINALITY), iterations=(0, 1000))
        require_range(self, frames_per_class=(self.atoms, 10**7), corrections=(0, 100))
        require_range(self, coherence=(0.01, 1), rank=(1, 2048))


@dataclass(frozen=True)
class SnmfRecogniser(Recogniser):
    """Frames are coded over all classes' atoms together. A class's score is the logarithm of its atoms' energy."""

    tag: ClassVar[str] = "snmf"
    Settings: ClassVar[type] = SnmfSettings

    front_end: Extractor
    prepare: SignSplit
    atoms: np.ndarray  # (C, P, prepare.dimension)
    cardinality: int
    offsets: np.ndarray  # (C,) the priors, on the scale of the scores

    def __post_init__(self) -> None:
        fits = self.prepare.centre.shape == self.prepare.scale.shape == (self.front_end.dimension,)
        if not (fits and self.atoms.size and self.atoms.shape[::2] == (*self.offsets.shape, self.prepare.dimension)):
            raise ValueError(f"the front end, atoms {self.atoms.shape} and priors do not fit together")
        require_range(self, cardinality=(1, MAX_CARDINALITY))

    @classmethod
    def train(cls, job: TrainingJob) -> Trained:
        settings: SnmfSettings = job.settings
        train, classes = job.train, len(job.task.groups)
        available = train.store.inventory.frames * (train.used & (train.targets.classes >= 0))
        quotas = balanced_quotas(available, train.targets, settings.frames_per_class)
        frames, labels = draw_frames(train, quotas), np.repeat(train.targets.classes, quotas)
        prepare = SignSplit.fit(frames)
        atoms, stages = _train_atoms(job, [prepare(frames[labels == label]) for label in range(classes)])
        recogniser = cls(settings.front_end, prepare, atoms, settings.cardinality, np.zeros(classes))
        if job.equal_priors is False:
            recogniser = replace(recogniser, offsets=_prior_offsets(job, recogniser))
        return Trained(recogniser, log={"stages": stages})

    @property
    def class_count(self) -> int:
        return len(self.atoms)

    @cached_property
    def _coder(self) -> SparseCoder:
        return SparseCoder(np.concatenate(self.atoms), self.cardinality)

    def evidence(self, batch: Batch) -> np.ndarray:
        """The number of frames, then each class's energy."""
        classes, size, _ = self.atoms.shape
        energies = np.array([self._coder(self.prepare(span)).energies(classes * size) for span in batch])
        return np.column_stack([batch.lengths, energies.reshape(len(batch), classes, size).sum(axis=2)])

    def decide(self, evidence: np.ndarray) -> Scores:
        frames = evidence[:, 0]
        scores = np.log(evidence[:, 1:] / frames[:, None] + _LEAST_ENERGY) + self.offsets
        return Scores(scores, frames * self.front_end.frame_seconds)

    def describe(self) -> str:
        _, size, dimension = self.atoms.shape
        return f"{size} atoms per class, in {dimension} dimensions; at most {self.cardinality} per frame"


def _train_atoms(job: TrainingJob, samples: list[np.ndarray]) -> tuple[np.ndarray, list[dict[str, Any]]]:
    """(C, P, D) from each class's frames, and a record of each stage."""
    settings: SnmfSettings = job.settings
    cardinality, jobs, labels = settings.cardinality, job.runtime.jobs, range(len(samples))
    stages: list[dict[str, Any]] = []

    def record(stage: str) -> None:
        errors = ordered_map(lambda label: SparseCoder(atoms[label], cardinality)(samples[label]).errors, labels, jobs)
        error = float(np.mean([each.mean() for each in errors]))
        coherence = float(np.mean([mutual_coherence(own) for own in atoms]))
        stages.append({"stage": stage, "error": error, "coherence": coherence})
        job.logger.info("%s: %.1f %% of the energy unexplained, coherence %.2f", stage, 100 * error, coherence)

    def learn(label: int) -> np.ndarray:
        return learn_dictionary(samples[label], size, cardinality, settings.iterations, seeded("atoms", label))

    def rotate(label: int) -> np.ndarray:
        return project_and_rotate(atoms[label], samples[label], cardinality, settings.coherence or 1, settings.rank)

    # All classes get as many atoms: one with more would draw more energy, whoever speaks.
    smallest = min(labels, key=lambda label: len(samples[label]))
    size = min(settings.atoms, len(samples[smallest]))
    if size < settings.atoms:
        job.logger.warning("class %s has only %d frames, so no class gets more atoms", job.task.labels[smallest], size)
    atoms = np.stack(list(ordered_map(learn, labels, jobs)))
    record("learning")
    for turn in range(settings.corrections):
        atoms, replaced = correct_atoms(atoms, samples, cardinality, turn, jobs)
        if not replaced:
            break
        record(f"correction of {replaced} atoms")
    if settings.coherence is not None:
        atoms = np.stack(list(ordered_map(rotate, labels, jobs)))
        record("projection and rotation")
        if (reached := stages[-1]["coherence"]) > settings.coherence + 0.005:
            job.logger.warning("coherence stays at %.2f: use fewer atoms, or a higher rank", reached)
    return atoms, stages


def _prior_offsets(job: TrainingJob, recogniser: SnmfRecogniser) -> np.ndarray:
    """Energies are not likelihoods, so the scale between them and the log priors is fitted to the training data."""
    train = job.train.subset(job.train.targets.classes >= 0)
    counts, seen = train.class_counts(len(job.task.groups)), train.held_out(recogniser)
    log_priors = np.log(counts / counts.max())
    terms = np.stack(np.broadcast_arrays(seen.scores.classes, log_priors), axis=2)
    (gain, _), _ = fit_logit_weights(terms, seen.targets.classes, seen.targets.speakers)
    return log_priors / max(gain, 1.0)
