"""The back end's two kinds of answer. Each is a ridge regression, and a small correction fitted to held-out outputs."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from gmmrec.backend.age_scale import to_warped, to_years
from gmmrec.backend.ridge import Design, LinearModel, active_set, fit_ridge
from gmmrec.backend.weights import duration_weight, speaker_weights
from gmmrec.corpus.labels import OLDEST
from gmmrec.corpus.targets import Targets
from gmmrec.runtime.probability import log_softmax

_CHILD_UNDER = 16
_LEAST_EXPERT_SPEAKERS = 15
_ADULT_COVARIANCE = 0.7  # How much women's ageing says about men's.
_LENGTH_POWER = 1.5  # Among a speaker's vectors, those of much speech teach most about age.
_BEND_AT, _BEND_WIDTH = -0.05, 0.07
_PRIOR_OFFSET, _MOST_PRIOR_OFFSET = 1.2, 2.3  # Towards a rare expert: per log of its rarity, and in all.


@dataclass(frozen=True)
class ClassHead:
    """logits = gain * outputs + [1, cues] @ mixing, where the gain depends on the length of speech."""

    linear: LinearModel
    gains: np.ndarray  # (2,) the log of the gain, and its change with the duration weight
    mixing: np.ndarray  # (1 + cues, C)

    def __post_init__(self) -> None:
        if self.gains.shape != (2,) or self.mixing.shape[1:] != self.linear.offsets.shape:
            raise ValueError("the parts of a class head do not fit together")

    @classmethod
    def fit(
        cls, design: Design, classes: np.ndarray, cues: np.ndarray, ridge: float, equal: bool
    ) -> tuple[Self, np.ndarray]:
        """Also return held-out log probabilities (N, C). Class -1 is unknown; `cues` (N, Q) are held out too."""
        from scipy.optimize import minimize

        known, training_rows, seconds = classes >= 0, design.training_rows, design.seconds
        wanted = np.eye(classes.max() + 1)[classes] * known[:, None]
        shares = speaker_weights(design.speakers) * known
        priors = shares @ wanted / shares.sum()
        balance = wanted @ (1 / priors) / len(priors)
        importance = speaker_weights(design.speakers[:training_rows]) * np.sqrt(balance[:training_rows]) / ridge
        importance *= active_set(design, wanted[:training_rows], importance)
        linear, outputs = fit_ridge(design, wanted[:training_rows], importance)

        shares = shares * balance if equal else shares
        terms, shortness = np.column_stack([np.ones(len(cues)), cues]), duration_weight(seconds)[:, None]
        # What is believed before the held-out speakers are heard. With a handful of them, it is what remains.
        start = np.zeros(2 + terms.shape[1] * len(priors))
        start[0] = np.log(8)
        start[2 : 2 + len(priors)] = 0 if equal else np.log(priors) / 2
        stiffness = np.where(np.arange(len(start)) < 2, 2.0, 1.0)

        def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
            scaled = np.exp(values[0] + values[1] * shortness) * outputs
            logs = log_softmax(scaled + terms @ values[2:].reshape(-1, len(priors)))
            errors = shares[:, None] * (np.exp(logs) - wanted)
            by_gain = (errors * scaled).sum(axis=1)
            gradient = np.concatenate([[by_gain.sum(), by_gain @ shortness[:, 0]], (terms.T @ errors).ravel()])
            pull = stiffness * (values - start)
            return pull @ (values - start) / 2 - shares @ (wanted * logs).sum(axis=1), gradient + pull

        values = minimize(loss, start, jac=True, method="L-BFGS-B").x
        head = cls(linear, values[:2], values[2:].reshape(-1, len(priors)))
        return head, head._correct(outputs, seconds, cues)

    def __call__(self, vectors: np.ndarray, seconds: np.ndarray, cues: np.ndarray) -> np.ndarray:
        """(N, C) log probabilities."""
        return self._correct(self.linear(vectors), seconds, cues)

    def _correct(self, outputs: np.ndarray, seconds: np.ndarray, cues: np.ndarray) -> np.ndarray:
        gain = np.exp(self.gains[0] + self.gains[1] * duration_weight(seconds)[:, None])
        return log_softmax(gain * outputs + self.mixing[0] + cues @ self.mixing[1:])


@dataclass(frozen=True)
class AgeHead:
    """Experts for children, women and men behind a soft gate, as far as the data has enough of each."""

    gate: ClassHead | None
    # (E,) added to the gate's log probabilities, as far as there is speech to trust.
    log_prior_offsets: np.ndarray = field(metadata={"stored_as": "leanings"})
    experts: LinearModel  # Each gives ln(age + shift) less its centre.
    centres: np.ndarray  # (E,)
    corrections: np.ndarray  # (E, 6) an offset, a slope and a bend, and their changes with the duration weight
    limits: np.ndarray  # (2,) years

    def __post_init__(self) -> None:
        shapes = {
            self.log_prior_offsets.shape,
            self.centres.shape,
            self.corrections.shape[:1],
            self.experts.offsets.shape,
        }
        if len(shapes) > 1 or self.limits.shape != (2,):
            raise ValueError("the parts of an age head do not fit together")

    @classmethod
    def fit(cls, design: Design, targets: Targets, ridge: float) -> tuple[Self, np.ndarray]:
        """Also return held-out ages (N,)."""
        training_rows, seconds, (groups, task_covariance) = (
            design.training_rows,
            design.seconds,
            _plan_experts(targets, design.training_rows),
        )
        gate, gates = None, np.zeros((len(groups), 1))
        if len(task_covariance) > 1:
            gate, gates = ClassHead.fit(design, groups, np.empty((len(groups), 0)), ridge, equal=False)
        groups = np.where(groups < 0, gates.argmax(axis=1), groups)
        warped, shares = to_warped(targets.ages), speaker_weights(targets.speakers)
        sizes = np.bincount(groups, shares)
        # That a corpus has few children says little about whom the model will meet.
        log_prior_offsets = np.minimum(_PRIOR_OFFSET * np.log(sizes.max() / sizes), _MOST_PRIOR_OFFSET)
        centres = np.bincount(groups, shares * warped) / sizes
        wanted = warped - centres[groups]
        importance = speaker_weights(targets.speakers[:training_rows], seconds[:training_rows] ** _LENGTH_POWER) / ridge
        experts, outputs = fit_ridge(
            design, wanted[:training_rows, None], importance, task_covariance[groups[:training_rows]]
        )
        terms = _correction_terms(outputs, seconds)
        corrections = [
            _fit_correction(terms[own, expert], wanted[own], shares[own])
            for expert, own in enumerate(groups == np.arange(len(task_covariance))[:, None])
        ]
        limits = np.array([0.8 * targets.ages.min(), min(1.1 * targets.ages.max(), OLDEST)])
        head = cls(gate, log_prior_offsets, experts, centres, np.array(corrections), limits)
        return head, head._blend(gates, outputs, seconds)

    def __call__(self, vectors: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        """(N,) years."""
        gates = self.gate(vectors, seconds, np.empty((len(vectors), 0))) if self.gate else np.zeros((len(vectors), 1))
        return self._blend(gates, self.experts(vectors), seconds)

    def _blend(self, gates: np.ndarray, outputs: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        opinions = self.centres + (_correction_terms(outputs, seconds) * self.corrections).sum(axis=2)
        gates = gates + self.log_prior_offsets * (1 - duration_weight(seconds)[:, None])
        # The median of a mixture of distant experts lies near the likeliest one, hence a sharpened gate.
        warped = (np.exp(log_softmax(2 * gates)) * opinions).sum(axis=1)
        return to_years(np.clip(warped, *to_warped(self.limits)))


def age_cues(ages: np.ndarray) -> np.ndarray:
    """(N, 1) estimated ages on the scale that a class head expects."""
    return 10 * (to_warped(ages[:, None]) - to_warped(np.array(30)))


def _plan_experts(targets: Targets, training_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's expert, or -1 for an adult of unknown gender, and the experts' task covariance (E, E)."""

    def enough(*members: np.ndarray) -> bool:
        training_speakers = targets.speakers[:training_rows]
        return all(
            len(np.unique(training_speakers[rows[:training_rows]])) >= _LEAST_EXPERT_SPEAKERS for rows in members
        )

    children = targets.ages < _CHILD_UNDER
    children &= enough(children, ~children)
    by_gender = enough(~children & (targets.genders == 0), ~children & (targets.genders == 1))
    adults = 1 + by_gender
    task_covariance = np.eye(adults + bool(children.any()))
    task_covariance[:adults, :adults] = np.maximum(task_covariance[:adults, :adults], _ADULT_COVARIANCE)
    return np.where(children, adults, targets.genders if by_gender else 0), task_covariance


def _correction_terms(outputs: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """(N, E, 6). Ages crowd at the young end, so the median age for an output lies on a curve, not a line."""
    bend = _BEND_WIDTH * np.logaddexp(0, (outputs - _BEND_AT) / _BEND_WIDTH)
    terms = np.stack([np.ones_like(outputs), outputs, bend], axis=2)
    return np.concatenate([terms, terms * duration_weight(seconds)[:, None, None]], axis=2)


def _fit_correction(terms: np.ndarray, wanted: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Least absolute error by reweighting, pulled towards no correction."""
    neutral, stiffness = np.array([0.0, 1, 0, 0, 0, 0]), np.diag([20.0, 2, 2, 20, 1, 1])
    values = neutral
    for _ in range(30):
        weighted = terms.T * (shares / np.maximum(np.abs(wanted - terms @ values), 0.03))
        values = np.linalg.solve(weighted @ terms + stiffness, weighted @ wanted + stiffness @ neutral)
    return values
