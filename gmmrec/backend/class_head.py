"""From vectors to class probabilities: a linear support vector machine, calibrated on held-out outputs."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gmmrec.backend.design import Design
from gmmrec.backend.logistic import smoothed_targets
from gmmrec.backend.ridge import LinearModel, Ridge, active_set
from gmmrec.backend.weights import duration_weight, speaker_weights
from gmmrec.runtime.probability import log_softmax


@dataclass(frozen=True)
class ClassHead:
    """logits = gain * outputs + [1, cues] @ mixing, where the gain depends on the length of speech."""

    linear: LinearModel
    gains: np.ndarray  # (2,) the log of the gain, and its change with the duration weight
    mixing: np.ndarray  # (1 + cues, C)
    class_gains: np.ndarray | None = None  # (C,) added to the log of the gain

    def __post_init__(self) -> None:
        shapes = {
            self.mixing.shape[1:],
            self.linear.offsets.shape,
            *([] if self.class_gains is None else [self.class_gains.shape]),
        }
        if self.gains.shape != (2,) or len(shapes) > 1:
            raise ValueError("the parts of a class head do not fit together")

    @classmethod
    def fit(
        cls, design: Design, classes: np.ndarray, cues: np.ndarray, ridge: float, equal: bool
    ) -> tuple[Self, np.ndarray]:
        """Also return the trials' log probabilities (H, C). Class -1 is unknown; `cues` (H, Q) are the trials'."""
        known, training = classes >= 0, slice(design.training_rows)
        wanted = np.eye(classes.max() + 1)[classes] * known[:, None]
        shares = speaker_weights(design.speakers) * known
        priors = shares @ wanted / shares.sum()
        balance = wanted @ (1 / priors) / len(priors)
        importance = speaker_weights(design.speakers[training]) * np.sqrt(balance[training]) / ridge
        solved = Ridge(design, importance * active_set(design, wanted[training], importance))

        # What is believed before the held-out speakers are heard. With a handful of them, it is what remains.
        mixing = np.zeros((1 + cues.shape[1], len(priors)))
        mixing[0] = 0 if equal else np.log(priors) / 2
        start = cls(solved.fit(wanted[training]), np.array([np.log(8), 0]), mixing)
        outputs, seconds = solved.trials(wanted[training]), design.seconds[design.trials]
        weights = design.trial_weights(classes) * (balance[design.trials] if equal else 1)
        head = start.calibrated(outputs, seconds, cues, classes[design.trials], weights)
        return head, head.log_probabilities(outputs, seconds, cues)

    def calibrated(
        self,
        outputs: np.ndarray,
        seconds: np.ndarray,
        cues: np.ndarray,
        classes: np.ndarray,
        weights: np.ndarray,
        hold: float = 1.0,
    ) -> Self:
        """With the gains and the mixing moved towards what fits these held-out outputs. A speaker weighs 1.

        With a `hold` above 1 they move less, as suits a head that was calibrated before.
        """
        from scipy.optimize import minimize

        count = outputs.shape[1]
        wanted = smoothed_targets(classes, count, weights.sum())
        terms, shortness = np.column_stack([np.ones(len(cues)), cues]), duration_weight(seconds)[:, None]
        # Each class also has a gain of its own, since some stand further apart than others: children, beside genders.
        start = np.r_[
            self.gains, np.zeros(count) if self.class_gains is None else self.class_gains, self.mixing.ravel()
        ]
        own, mixing = slice(2, 2 + count), slice(2 + count, None)
        stiffness = hold * np.where(np.arange(len(start)) < own.stop, 2.0, 1.0)

        def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
            scaled = np.exp(values[0] + values[1] * shortness + values[own]) * outputs
            logs = log_softmax(scaled + terms @ values[mixing].reshape(-1, count))
            errors = weights[:, None] * (np.exp(logs) - wanted)
            by_gains = errors * scaled
            gradient = np.r_[
                by_gains.sum(), (by_gains * shortness).sum(), by_gains.sum(axis=0), np.ravel(terms.T @ errors)
            ]
            pull = stiffness * (values - start)
            return pull @ (values - start) / 2 - weights @ (wanted * logs).sum(axis=1), gradient + pull

        values = minimize(loss, start, jac=True, method="L-BFGS-B").x
        return type(self)(self.linear, values[:2], values[mixing].reshape(-1, count), values[own])

    def __call__(self, vectors: np.ndarray, seconds: np.ndarray, cues: np.ndarray) -> np.ndarray:
        """(N, C) log probabilities."""
        return self.log_probabilities(self.linear(vectors), seconds, cues)

    def log_probabilities(self, outputs: np.ndarray, seconds: np.ndarray, cues: np.ndarray) -> np.ndarray:
        own = 0 if self.class_gains is None else self.class_gains
        gain = np.exp(self.gains[0] + self.gains[1] * duration_weight(seconds)[:, None] + own)
        return log_softmax(gain * outputs + self.mixing[0] + cues @ self.mixing[1:])
