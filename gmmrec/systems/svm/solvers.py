"""Two ways to train the SVMs: exactly on few points, or over a kernel approximation on any number."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from gmmrec.audio.noise import seeded
from gmmrec.systems.svm.machine import RbfMachine

MAX_PASSES = 50
_TOLERANCE = 1e-4  # A pass that lowers the objective by a smaller share is the last.
_JITTER = 1e-3  # On the landmarks' kernel matrix. It keeps coefficients small enough to add up in float32.

# Adds up a function of (points, labels) over all the training data, wherever that is kept.
SumOver = Callable[[Callable[[np.ndarray, np.ndarray], np.ndarray]], np.ndarray]


@dataclass(frozen=True)
class Sample:
    """Training points in memory."""

    points: np.ndarray  # (N, D)
    labels: np.ndarray  # (N,)
    rows: np.ndarray  # (N,) the number of each one's utterance
    classes: int

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, keep: np.ndarray) -> Sample:
        return Sample(self.points[keep], self.labels[keep], self.rows[keep], self.classes)

    @property
    def counts(self) -> np.ndarray:
        return np.bincount(self.labels, minlength=self.classes)

    def standardised(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The points with a mean of 0 and a deviation of 1, and the mean and deviation that they had."""
        mean, deviation = self.points.mean(axis=0, dtype=float), self.points.std(axis=0, dtype=float)
        deviation[deviation < 1e-6] = 1
        return (self.points - mean) / deviation, mean, deviation


def balanced_weights(counts: np.ndarray) -> np.ndarray:
    """(classes, K) the weight of one point of each class for each machine. A machine's weights add up to 1.

    Its own class holds half, and the others equal shares of the rest. Unweighted, a machine would reject everything.
    """
    classes = len(counts)
    shares = np.where(np.eye(classes, 1 if classes == 2 else classes), 0.5, 0.5 / (classes - 1))
    return shares / counts[:, None]


def fit_exact(sample: Sample, cost: float, gamma: float) -> RbfMachine:
    """By LIBSVM. Its time grows at least with the square of the number of points."""
    from sklearn.svm import SVC

    points, mean, deviation = sample.standardised()
    weights = balanced_weights(sample.counts) * len(sample)
    coefficients, offsets = np.zeros((len(sample), weights.shape[1])), np.zeros(weights.shape[1])
    for k in range(len(offsets)):
        fitted = SVC(C=cost, gamma=gamma).fit(points, sample.labels == k, weights[sample.labels, k])
        coefficients[fitted.support_, k], offsets[k] = fitted.dual_coef_[0], fitted.intercept_[0]
    support = coefficients.any(axis=1)
    return RbfMachine(mean, deviation, gamma, points[support].astype(np.float32), coefficients[support], offsets)


class Approximation:
    """Nystroem's: only some points of the sample, the landmarks, may be support vectors.

    That leaves a linear SVM on the kernel values, which L-BFGS solves in the primal, with the squared hinge loss. A
    pass takes time in proportion to the data and keeps none of it. Few are needed, because the search runs in
    coordinates in which the sample's curvature is 1 in every direction.
    """

    def __init__(self, sample: Sample, gamma: float, landmarks: int) -> None:
        from sklearn.metrics.pairwise import rbf_kernel

        points, mean, deviation = sample.standardised()
        centres = points[seeded("landmarks").permutation(len(points))[:landmarks]].astype(np.float32)
        weights = balanced_weights(sample.counts)
        machines = weights.shape[1]
        self._sample = sample
        self._blank = RbfMachine(
            mean, deviation, gamma, centres, np.zeros((len(centres), machines)), np.zeros(machines)
        )
        # The offset is one more coefficient, which costs nothing.
        self._penalty = np.pad(rbf_kernel(centres.astype(float), gamma=gamma) + _JITTER * np.eye(len(centres)), (0, 1))
        design = np.column_stack([rbf_kernel(points, centres, gamma), np.ones(len(points))])
        design *= np.sqrt(weights.mean(axis=1))[sample.labels, None]
        self._curvature = 2 * design.T @ design

    def fit(self, cost: float, sum_over: SumOver | None = None, counts: np.ndarray | None = None) -> RbfMachine:
        """On the sample, or on the data behind `sum_over`, which has `counts` points of each class."""
        from scipy.linalg import cholesky, solve_triangular
        from scipy.optimize import minimize

        sample = self._sample
        weights = balanced_weights(sample.counts if counts is None else counts)
        # C was chosen on the sample, so all the data together weigh as much as it does.
        penalty = self._penalty / (cost * len(sample))
        unwhiten = partial(solve_triangular, cholesky(self._curvature + penalty), check_finite=False)

        def machine(parameters: np.ndarray) -> RbfMachine:
            return replace(self._blank, coefficients=parameters[:-1], offsets=parameters[-1])

        def objective(whitened: np.ndarray) -> tuple[float, np.ndarray]:
            parameters = unwhiten(whitened.reshape(len(penalty), -1))
            loss = partial(machine(parameters).squared_hinge, weights)
            sums = sum_over(loss) if sum_over else loss(sample.points, sample.labels)
            pull = penalty @ parameters
            return sums[-1].sum() + (pull * parameters).sum() / 2, unwhiten(sums[:-1] + pull, trans="T").ravel()

        start = np.zeros(len(penalty) * weights.shape[1])
        options = {"maxfun": MAX_PASSES, "ftol": _TOLERANCE}
        best = minimize(objective, start, jac=True, method="L-BFGS-B", options=options).x
        return machine(unwhiten(best.reshape(len(penalty), -1)))
