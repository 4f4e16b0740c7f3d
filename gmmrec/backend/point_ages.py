"""The age head of model format 1, which gives a point in years. It is read and run, but no longer trained."""

from dataclasses import dataclass, field

import numpy as np

from gmmrec.backend.age_scale import to_warped, to_years
from gmmrec.backend.class_head import ClassHead
from gmmrec.backend.ridge import LinearModel
from gmmrec.backend.weights import duration_weight
from gmmrec.runtime.probability import log_softmax

_BEND_AT, _BEND_WIDTH = -0.05, 0.07


@dataclass(frozen=True)
class PointAgeHead:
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

    def __call__(self, vectors: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        """(N,) years."""
        gates = self.gate(vectors, seconds, np.empty((len(vectors), 0))) if self.gate else np.zeros((len(vectors), 1))
        return self.blend(gates, self.experts(vectors), seconds)

    def blend(self, gates: np.ndarray, outputs: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        """From the gate's log probabilities (N, E) and the experts' outputs (N, E)."""
        opinions = self.centres + (_correction_terms(outputs, seconds) * self.corrections).sum(axis=2)
        gates = gates + self.log_prior_offsets * (1 - duration_weight(seconds)[:, None])
        # The median of a mixture of distant experts lies near the likeliest one, hence a sharpened gate.
        warped = (np.exp(log_softmax(2 * gates)) * opinions).sum(axis=1)
        return to_years(np.clip(warped, *to_warped(self.limits)))


def _correction_terms(outputs: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """(N, E, 6). Ages crowd at the young end, so the median age for an output lies on a curve, not a line."""
    bend = _BEND_WIDTH * np.logaddexp(0, (outputs - _BEND_AT) / _BEND_WIDTH)
    terms = np.stack([np.ones_like(outputs), outputs, bend], axis=2)
    return np.concatenate([terms, terms * duration_weight(seconds)[:, None, None]], axis=2)
