"""How a regressor's output depends on the true age. With a prior, Bayes' rule turns that into a distribution."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gmmrec.backend.age_scale import YEARS, age_histogram, possible_years
from gmmrec.backend.weights import duration_weight
from gmmrec.runtime.probability import log_softmax

# The parameters are an offset, and the logarithms of three slopes. Then come the changes of the log gain with the two
# covariates; the log scale; and its changes with the covariates and with age.
_OFFSET, _SLOPES, _GAINS, _SCALE, _SCALES, _SCALE_BY_AGE = 0, slice(1, 4), slice(4, 6), 6, slice(7, 9), 9
_START = np.array([0, -0.7, -0.7, -0.7, -0.3, 0, -1.0, 0.3, 0.3, 0])
_STIFFNESS = np.array([4, 2, 2, 2, 2, 4, 2, 2, 4, 30])
# Even where the held-out speakers do not show it, less speech and an unfamiliar voice are less certain.
_BOUNDS = [(-5, 5), *[(-5, 2)] * 3, (-3, 0), (-2, 0), (-4, 3), (0.1, 3), (0.15, 2), (0, 0.3)]
_KNOTS = np.array([-np.inf, -0.4, 0.8, np.inf])  # In standard deviations of age.
_TAIL = 0.02  # Of the prior: a broad share for ages that the training data happens to lack.


@dataclass(frozen=True)
class AgeLikelihood:
    """The output is logistic around a rising, piecewise linear function of age.

    Its slope falls and its scale grows with the two covariates: the duration weight, and the vector's novelty.
    Outputs and ages are both measured from `centre`, in units of `spread`.
    """

    prior: np.ndarray  # (years,) the training speakers' ages
    centre: float
    spread: float
    parameters: np.ndarray

    def __post_init__(self) -> None:
        if self.prior.shape != YEARS.shape or self.parameters.shape != _START.shape:
            raise ValueError("the parts of an age likelihood do not fit together")
        if self.prior.min() <= 0 or self.spread <= 0:
            raise ValueError("an age likelihood's prior and spread must be positive")

    @classmethod
    def before_trials(cls, age_ranges: np.ndarray, weights: np.ndarray) -> Self:
        """With the prior of these labels (N, 2), and parameters that trust the output little. A speaker weighs 1."""
        histogram = age_histogram(age_ranges, weights)
        centre = histogram @ YEARS
        spread = np.sqrt(histogram @ np.square(YEARS - centre))
        tail = np.convolve(histogram, np.exp(-np.abs(np.arange(-len(YEARS) + 1, len(YEARS))) * 3 / spread), "valid")
        return cls((1 - _TAIL) * histogram + _TAIL * tail / tail.sum() + 1e-12, float(centre), float(spread), _START)

    def calibrated(
        self, outputs: np.ndarray, covariates: np.ndarray, age_ranges: np.ndarray, weights: np.ndarray
    ) -> Self:
        """With the parameters moved towards those that make the labels (H, 2) of held-out outputs (H,) likeliest.

        A range is a censored age: it counts by the probability of all its years together.
        """
        from scipy.optimize import minimize

        outside = np.where(possible_years(age_ranges), np.float32(0), np.float32(-np.inf))

        def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
            joint, errors, scales, gains = self._joint(values, outputs, covariates)
            anywhere, inside = log_softmax(joint), log_softmax(joint + outside)
            best = inside.argmax(axis=1)[:, None]
            surprise = np.take_along_axis(inside - anywhere, best, 1)[:, 0]
            by_joint, slopes = (
                weights[:, None].astype(np.float32) * (np.exp(anywhere) - np.exp(inside)),
                np.tanh(errors / 2),
            )
            by_mean, by_scale = by_joint * slopes / scales, by_joint * (slopes * errors - 1)
            by_slopes, gradient = (
                gains * (by_mean @ self._ramps * np.exp(values[_SLOPES])),
                _STIFFNESS * (values - start),
            )
            total = weights @ surprise + gradient @ (values - start) / 2
            gradient[_OFFSET] += by_mean.sum(dtype=float)
            gradient[_SLOPES] += by_slopes.sum(axis=0)
            gradient[_GAINS] += by_slopes.sum(axis=1) @ covariates
            gradient[_SCALE] += by_scale.sum(dtype=float)
            gradient[_SCALES] += by_scale.sum(axis=1) @ covariates
            gradient[_SCALE_BY_AGE] += (by_scale @ self._ages).sum()
            return total / weights.sum(), gradient / weights.sum()

        start, options = self.parameters, {"ftol": 1e-6, "maxiter": 60}
        return replace(self, parameters=minimize(loss, start, jac=True, bounds=_BOUNDS, options=options).x)

    def uninformed(self) -> Self:
        """With an output that says next to nothing, so that the posterior is the prior."""
        parameters = self.parameters.copy()
        parameters[_SLOPES] = _BOUNDS[_SLOPES.start][0]
        return replace(self, parameters=parameters)

    def posterior(self, outputs: np.ndarray, covariates: np.ndarray) -> np.ndarray:
        """(N, years)"""
        return np.exp(log_softmax(self._joint(self.parameters, outputs, covariates)[0].astype(np.float64)))

    @property
    def _ages(self) -> np.ndarray:
        return (YEARS - self.centre) / self.spread

    @property
    def _ramps(self) -> np.ndarray:
        """(years, slopes) pieces that add up to the age."""
        return np.clip(self._ages[:, None], _KNOTS[:-1], _KNOTS[1:]) - np.clip(0, _KNOTS[:-1], _KNOTS[1:])

    def _joint(self, values: np.ndarray, outputs: np.ndarray, covariates: np.ndarray) -> tuple[np.ndarray, ...]:
        """(N, years) the log of prior times likelihood, the scaled errors and the scales; and the gains (N, 1)."""
        gains = np.exp(np.vecdot(covariates, values[_GAINS]))[:, None]
        by_row, by_year = (
            np.exp(values[_SCALE] + np.vecdot(covariates, values[_SCALES])),
            np.exp(values[_SCALE_BY_AGE] * self._ages),
        )
        scales = np.outer(by_row.astype(np.float32), by_year.astype(np.float32))
        means = gains.astype(np.float32) * (self._ramps @ np.exp(values[_SLOPES])).astype(np.float32)
        errors = (
            ((outputs - self.centre) / self.spread - values[_OFFSET]).astype(np.float32)[:, None] - means
        ) / scales
        sizes = np.abs(errors)
        joint = np.log(self.prior / by_year).astype(np.float32) - sizes - 2 * np.log1p(np.exp(-sizes))
        return joint, errors, scales, gains


def covariates_of(seconds: np.ndarray, novelty: np.ndarray) -> np.ndarray:
    """(N, 2)"""
    return np.column_stack([duration_weight(seconds), novelty])
