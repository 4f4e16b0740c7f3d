"""The classifier of one vowel: an extreme learning machine, or one of the paper's two baselines."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np

from gmmrec.runtime.storage.records import Family, require_range

Activation = Literal["sigmoid", "hardlim", "sin"]
# Each runs from -1 to 1. The usual 0 to 1 would differ by a shift and a factor, which the output layer absorbs.
_ACTIVATIONS: dict[str, Any] = {"sigmoid": lambda x: np.tanh(x / 2), "hardlim": np.sign, "sin": np.sin}
_BYTE = 127
_QUERIES = 128  # Compared with all stored points at a time.


@dataclass(frozen=True)
class ClassifierSettings:
    classifier: Literal["elm", "svm", "knn"] = "elm"
    activation: Activation = "sigmoid"
    hidden: int = 500
    ridge: float = 0.3  # In units of the mean squared length of the centred hidden layer.
    C: float = 1.0  # The linear SVM's.
    neighbours: int = 20

    def __post_init__(self) -> None:
        require_range(self, hidden=(1, 5000), ridge=(0, 1e6), C=(1e-6, 1e6), neighbours=(1, 1000))


class Points(NamedTuple):
    values: np.ndarray  # (N, D) centred, with a mean squared length of about 1
    wanted: np.ndarray  # (N, C) 1 for the point's class, 0 for the others
    weights: np.ndarray  # (N,) with a mean of 1


class Classifier(Family):
    members: ClassVar[dict[str, str]] = {
        "elm": f"{__name__}:ExtremeLearningMachine",
        "svm": f"{__name__}:LinearSvm",
        "knn": f"{__name__}:NearestNeighbours",
    }

    def __call__(self, values: np.ndarray) -> np.ndarray:
        """(N, D) to (N, C): higher for a likelier class."""
        raise NotImplementedError


@dataclass(frozen=True)
class ExtremeLearningMachine(Classifier):
    """One hidden layer with random weights. Only the output layer is learnt, by regularised least squares."""

    tag: ClassVar[str] = "elm"

    activation: Activation
    inputs: np.ndarray  # (D + 1, H) int8, the biases last. They are random, so a byte each loses nothing.
    outputs: np.ndarray  # (H + 1, C), the biases last

    @classmethod
    def fit(cls, points: Points, settings: ClassifierSettings, random: np.random.Generator) -> Self:
        inputs = random.integers(-_BYTE, _BYTE + 1, (points.values.shape[1] + 1, settings.hidden), np.int8)
        hidden = _hidden_layer(points.values, inputs, settings.activation)
        hidden_mean, wanted_mean = (np.average(each, 0, points.weights) for each in (hidden, points.wanted))
        root = np.sqrt(points.weights)[:, None]
        hidden, wanted = (hidden - hidden_mean) * root, (points.wanted - wanted_mean) * root
        few = len(hidden) < settings.hidden  # Both forms give the same answer; this picks the smaller system.
        gram = hidden @ hidden.T if few else hidden.T @ hidden
        gram += (1e-8 + settings.ridge * gram.trace() / len(hidden)) * np.eye(len(gram))
        outputs = hidden.T @ np.linalg.solve(gram, wanted) if few else np.linalg.solve(gram, hidden.T @ wanted)
        return cls(settings.activation, inputs, np.vstack([outputs, wanted_mean - hidden_mean @ outputs]))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return _hidden_layer(values, self.inputs, self.activation) @ self.outputs[:-1] + self.outputs[-1]


def _hidden_layer(values: np.ndarray, inputs: np.ndarray, activation: str) -> np.ndarray:
    """Weights have a variance of 1, so what enters a unit has a deviation of about 1. Biases lie within +-1."""
    return _ACTIVATIONS[activation](values @ (inputs[:-1] * (math.sqrt(3) / _BYTE)) + inputs[-1] / _BYTE)


@dataclass(frozen=True)
class LinearSvm(Classifier):
    """One against the rest."""

    tag: ClassVar[str] = "svm"

    outputs: np.ndarray  # (D + 1, C), the biases last

    @classmethod
    def fit(cls, points: Points, settings: ClassifierSettings, random: np.random.Generator) -> Self:
        from sklearn.svm import LinearSVC

        outputs = np.zeros((points.values.shape[1] + 1, points.wanted.shape[1]))
        for label, wanted in enumerate(points.wanted.T):
            if wanted.any() and not wanted.all():
                fitted = LinearSVC(C=settings.C, dual=False).fit(points.values, wanted, points.weights)
                outputs[:, label] = [*fitted.coef_[0], *fitted.intercept_]
            else:
                outputs[-1, label] = 2 * wanted[0] - 1
        return cls(outputs)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return values @ self.outputs[:-1] + self.outputs[-1]


@dataclass(frozen=True)
class NearestNeighbours(Classifier):
    """Each class's share of the weight of the nearest training points, by Euclidean distance."""

    tag: ClassVar[str] = "knn"

    neighbours: int
    points: np.ndarray  # (M, D)
    votes: np.ndarray  # (M, C) each point's weight, under its class

    @classmethod
    def fit(cls, points: Points, settings: ClassifierSettings, random: np.random.Generator) -> Self:
        votes = points.wanted * points.weights[:, None]
        return cls(min(settings.neighbours, len(votes)), points.values.astype(np.float32), votes)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        half_lengths = np.einsum("md,md->m", self.points, self.points) / 2
        shares = []
        for start in range(0, len(values), _QUERIES):
            distances = half_lengths - values[start : start + _QUERIES].astype(np.float32) @ self.points.T
            votes = self.votes[np.argpartition(distances, self.neighbours - 1)[:, : self.neighbours]].sum(axis=1)
            shares.append(votes / votes.sum(axis=1, keepdims=True))
        return np.concatenate(shares)
