"""A classifier for each vowel, and how well each one recalls each class on speakers that it has not met."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from gmmrec.audio.noise import seeded
from gmmrec.systems.vowel_elm.classifiers import Classifier, ClassifierSettings, Points

_CONSTANT = 1e-3  # A smaller deviation is rounding noise, which must not be scaled up.


@dataclass(frozen=True)
class Vowels:
    """Training frames, with what is known of each."""

    frames: np.ndarray  # (N, D)
    vowels: np.ndarray
    classes: np.ndarray
    pools: np.ndarray  # The speaker; one with several labels has a pool for each.
    folds: np.ndarray

    def __getitem__(self, keep: np.ndarray) -> Vowels:
        return Vowels(*(getattr(self, field.name)[keep] for field in fields(self)))


@dataclass(frozen=True)
class VowelExpert:
    """The classifier of one vowel, over frames standardised within that vowel."""

    centre: np.ndarray  # (D,)
    scale: np.ndarray  # (D,) it multiplies
    classifier: Classifier

    def __call__(self, frames: np.ndarray) -> np.ndarray:
        return self.classifier((frames - self.centre) * self.scale)


@dataclass(frozen=True)
class Teacher:
    settings: ClassifierSettings
    emphasis: np.ndarray  # (D,) the weight of each standardised value
    priors: np.ndarray  # (C,)

    def fit(self, data: Vowels) -> VowelExpert:
        """From the frames of one vowel."""
        centre, deviation = data.frames.mean(axis=0, dtype=float), data.frames.std(axis=0, dtype=float)
        scale = self.emphasis / np.linalg.norm(self.emphasis) / np.where(deviation > _CONSTANT, deviation, np.inf)
        weights = self.priors[data.classes] / np.bincount(data.classes)[data.classes]
        points = Points(
            (data.frames - centre) * scale, np.eye(len(self.priors))[data.classes], weights / weights.mean()
        )
        random = seeded("expert", int(data.vowels[0]))
        return VowelExpert(
            centre, scale, Classifier.member(self.settings.classifier).fit(points, self.settings, random)
        )

    def cross_validate(self, data: Vowels) -> tuple[np.ndarray, np.ndarray]:
        """Each pool's mean output (M, C) for one vowel, from an expert trained on the other folds; and its class."""
        if len(np.unique(data.folds)) < 2:
            return np.empty((0, len(self.priors))), np.empty(0, int)
        _, first, pools, counts = np.unique(data.pools, return_index=True, return_inverse=True, return_counts=True)
        sums = np.zeros((len(first), len(self.priors)))
        for fold in np.unique(data.folds):
            held = data.folds == fold
            np.add.at(sums, pools[held], self.fit(data[~held])(data.frames[held]))
        return sums / counts[:, None], data.classes[first]


def measure_recalls(trials: Sequence[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """(V, C) from each vowel's outputs and true classes. One imagined trial at chance level keeps them above 0."""
    recalls = []
    for outputs, truth in trials:
        classes = outputs.shape[1]
        hits = np.bincount(truth[outputs.argmax(axis=1) == truth], minlength=classes)
        recalls.append((hits + 1 / classes) / (np.bincount(truth, minlength=classes) + 1))
    return np.array(recalls)
