"""The vowel system: its settings, its training, and its decision."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from gmmrec.backend.scores import Scores
from gmmrec.corpus.folds import speaker_folds
from gmmrec.corpus.utterance import Utterance
from gmmrec.errors import DataError
from gmmrec.features.cepstral.nuclei import VowelFrames
from gmmrec.runtime.batch import Batch
from gmmrec.runtime.parallel.shards import ordered_map
from gmmrec.runtime.storage.records import require_range
from gmmrec.systems.base import Recogniser, Trained
from gmmrec.systems.examples import TrainingJob
from gmmrec.systems.sampling import balanced_quotas, draw_frames
from gmmrec.systems.vowel_elm.classifiers import ClassifierSettings
from gmmrec.systems.vowel_elm.experts import Teacher, VowelExpert, Vowels, measure_recalls
from gmmrec.systems.vowel_elm.fuzzy import FuzzyOr
from gmmrec.systems.vowel_elm.sorter import VowelSorter, discover_vowels

LIST = "vowel"
MAX_VOWELS = 100
INNER_FOLDS = 3
_LEAST_SHARE = 1e-4  # Of the fused verdict. It keeps scores within a range that one gain can calibrate.

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class VowelElmSettings:
    vowel_list: bool = True  # Whether to use utt2vowel where the data has it.
    vowels: int = 6  # The classes that vowels are sorted into without a list.
    delta_weight: float = 0.3  # Of the standardised deltas, beside 1 for the statics.
    max_frames: int = 100_000
    expert: ClassifierSettings = field(default_factory=ClassifierSettings)
    fusion: FuzzyOr = field(default_factory=FuzzyOr)
    front_end: VowelFrames = field(default_factory=VowelFrames)

    def __post_init__(self) -> None:
        require_range(self, vowels=(1, MAX_VOWELS), delta_weight=(0, 100), max_frames=(1000, 10**7))


@dataclass(frozen=True)
class VowelElmRecogniser(Recogniser):
    """Each vowel's expert gives its mean output over its frames. The score is the logarithm of their fusion."""

    tag: ClassVar[str] = "vowel-elm"
    Settings: ClassVar[type] = VowelElmSettings
    least_speech_seconds: ClassVar[float] = 0.05
    hint_lists: ClassVar[tuple[str, ...]] = (LIST,)

    front_end: VowelFrames
    names: tuple[str, ...]  # The V vowels as the training list spells them; none if they were found without one.
    sorter: VowelSorter
    experts: tuple[VowelExpert, ...]
    recalls: np.ndarray  # (V, C) by cross-validation of the training speakers
    spread: float  # The deviation of the outputs between classes, measured in the same way.
    fusion: FuzzyOr

    def __post_init__(self) -> None:
        probe, (vowels, classes) = np.zeros((1, self.front_end.dimension)), self.recalls.shape
        fits = (probe @ self.sorter.weights + self.sorter.offsets).shape == (1, vowels)
        fits &= [expert(probe).shape for expert in self.experts] == [(1, classes)] * vowels
        if not (fits and len(self.names) in (0, vowels) and self.spread > 0 and self.recalls.min() > 0):
            raise ValueError("the vowels, their classifiers and their confidences do not fit together")

    @classmethod
    def train(cls, job: TrainingJob) -> Trained:
        settings: VowelElmSettings = job.settings
        names, sorter, data = _training_vowels(job)
        counts = job.train.class_counts(len(job.task.groups))
        statics = np.arange(settings.front_end.dimension) < settings.front_end.statics
        priors = counts if job.equal_priors is False else np.ones(len(counts))
        teacher = Teacher(settings.expert, np.where(statics, 1, settings.delta_weight), priors)
        parts = [data[data.vowels == vowel] for vowel in range(len(sorter.offsets))]
        source = f"listed in utt2{LIST}" if names else "found in the speech"
        job.logger.info("%d vowels %s, of %d kinds", len(data.frames), source, len(parts))
        trials = list(ordered_map(teacher.cross_validate, parts, job.runtime.jobs))
        experts = tuple(ordered_map(teacher.fit, parts, job.runtime.jobs))
        # With too few speakers for any trial, the outputs on the training frames must do.
        outputs = np.concatenate([outputs for outputs, _ in trials])
        outputs = outputs if len(outputs) else experts[0](parts[0].frames)
        spread = max(float(np.sqrt(outputs.var(axis=1).mean())), 1e-6)
        recalls = measure_recalls(trials)
        log = {
            "vowels": [
                {"name": names[vowel] if names else None, "frames": len(part.frames), "recalls": row.round(3).tolist()}
                for vowel, (part, row) in enumerate(zip(parts, recalls, strict=True))
            ]
        }
        return Trained(cls(settings.front_end, names, sorter, experts, recalls, spread, settings.fusion), log=log)

    @property
    def class_count(self) -> int:
        return self.recalls.shape[1]

    def hints(self, utterances: Sequence[Utterance]) -> np.ndarray:
        """1 + the number of the listed vowel."""
        numbers = {name: number for number, name in enumerate(self.names, 1)}
        labels = [utterance.label(LIST) if numbers else None for utterance in utterances]
        if unknown := [label for label in labels if label and label.text and label.text not in numbers]:
            logger.warning(
                "%s: the model knows the vowels %s, but not %s; %d such utterances are sorted by their sound",
                unknown[0].where, " ".join(self.names), unknown[0].text, len(unknown),
            )  # fmt: skip
        return np.array([numbers.get(label.text, 0) if label else 0 for label in labels], np.int64)

    def evidence(self, batch: Batch) -> np.ndarray:
        """For each vowel in turn: the number of its frames, then the sums of its expert's outputs."""
        lengths = np.where(batch.labels > 0, 1, batch.lengths)  # A listed utterance is one vowel: its strongest.
        frames = np.concatenate([span[:length] for span, length in zip(batch, lengths, strict=True)])
        spans = np.repeat(np.arange(len(batch)), lengths)
        vowels = np.where(batch.labels[spans] > 0, batch.labels[spans] - 1, self.sorter(frames))
        sums = np.zeros((len(batch), len(self.experts), 1 + self.class_count))
        for vowel in np.unique(vowels):
            mine = vowels == vowel
            np.add.at(sums[:, vowel], spans[mine], np.insert(self.experts[vowel](frames[mine]), 0, 1, axis=1))
        return sums.reshape(len(batch), -1)

    def verdicts(self, evidence: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Before fusion: each vowel's mean outputs (N, V, C), and the number of its frames (N, V)."""
        sums = evidence.reshape(len(evidence), len(self.experts), -1)
        return sums[..., 1:] / np.maximum(sums[..., :1], 1) / self.spread, sums[..., 0]

    def decide(self, evidence: np.ndarray) -> Scores:
        outputs, frames = self.verdicts(evidence)
        fused = self.fusion(outputs, frames > 0, self.recalls)
        shares = fused / np.maximum(fused.sum(axis=1, keepdims=True), 1e-300)
        return Scores(np.log(shares + _LEAST_SHARE), frames.sum(axis=1) * self.front_end.frame_seconds)

    def describe(self) -> str:
        kind, origin = self.experts[0].classifier.tag.upper(), "listed" if self.names else "found"
        return f"one {kind} for each of {len(self.experts)} {origin} vowels, on {self.front_end.dimension} coefficients"


def _training_vowels(job: TrainingJob) -> tuple[tuple[str, ...], VowelSorter, Vowels]:
    """The vowels' names, the sorter, and the frames. Where only some utterances are listed, those teach the sorter."""
    settings: VowelElmSettings = job.settings
    train = job.train.subset(job.train.targets.classes >= 0)
    listed = _listed(job, train.used)
    available = np.where(listed == "", train.store.inventory.frames, 1) * train.used
    quotas = balanced_quotas(available, train.targets, settings.max_frames // len(job.task.groups))
    single = (listed != "") & (quotas > 0)
    names, vowels = np.unique(listed[single], return_inverse=True)
    if len(names) > MAX_VOWELS:
        raise DataError(f"utt2{LIST} names {len(names)} vowels, over the {MAX_VOWELS} allowed")
    quotas[single] = 0
    rows = np.concatenate([np.flatnonzero(single), np.repeat(np.arange(len(quotas)), quotas)])
    strongest = {row: span[:1].copy() for row, span in train.subset(single).spans()} if len(names) else {}
    frames = np.concatenate(
        [strongest[row] for row in sorted(strongest)] + ([draw_frames(train, quotas)] if quotas.any() else [])
    )
    if len(names):
        sorter = VowelSorter.fit(frames[: len(vowels)], vowels)
        vowels = np.concatenate([vowels, sorter(frames[len(vowels) :])])
    else:
        sorter = VowelSorter.fit(frames, discover_vowels(frames, train.targets.speakers[rows], settings.vowels))
        kept, vowels = np.unique(sorter(frames), return_inverse=True)
        sorter = VowelSorter(sorter.weights[:, kept], sorter.offsets[kept])
    count = min(INNER_FOLDS, len(np.unique(train.targets.speakers[rows])))
    folds = speaker_folds([train.utterances[row] for row in rows], count, by=job.task.keys) if count > 1 else 0 * rows
    data = Vowels(frames, vowels, train.targets.classes[rows], train.targets.by_speaker()[0][rows], folds)
    return tuple(names.tolist()), sorter, data


def _listed(job: TrainingJob, used: np.ndarray) -> np.ndarray:
    """Each utterance's vowel, or "". If the vowel is what the task asks for, the list would give the answer away."""
    wanted = job.settings.vowel_list and LIST not in job.task.keys
    labels = (u.label(LIST) if wanted and use else None for u, use in zip(job.train.utterances, used, strict=True))
    return np.array([label.text if label else "" for label in labels], object)
