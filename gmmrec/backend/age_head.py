"""From vectors to a distribution over age: experts for women, men and children, behind a soft gate."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gmmrec.backend.age_likelihood import AgeLikelihood, covariates_of
from gmmrec.backend.age_scale import YEARS, normalised, possible_years
from gmmrec.backend.class_head import ClassHead
from gmmrec.backend.design import ENOUGH_SPEAKERS, Design
from gmmrec.backend.ridge import LinearModel, Ridge
from gmmrec.backend.vectors import novelty
from gmmrec.backend.weights import speaker_weights
from gmmrec.corpus.targets import Targets

CHILD_UNDER = 16
ADULT_COVARIANCE = 0.7  # How much women's ageing says about men's.
_LENGTH_POWER = 1.5  # Among a speaker's vectors, those of much speech teach most about age.
_USUAL_MISS = 8.0  # Years. A label that is about this vague counts half.


@dataclass(frozen=True)
class AgeHead:
    """Each expert is a ridge regression of years. A group with too few speakers has none, and joins the next."""

    gate: ClassHead | None
    experts: LinearModel
    likelihoods: tuple[AgeLikelihood, ...]  # For adults, and perhaps for children.
    stages: tuple[int, ...]  # Which of those each expert has.
    prior: np.ndarray  # (years,) the ages that the posterior assumes

    def __post_init__(self) -> None:
        counts = {len(self.stages), len(self.experts.offsets), len(self.gate.linear.offsets) if self.gate else 1}
        if len(counts) > 1 or set(self.stages) != set(range(len(self.likelihoods))) or self.prior.shape != YEARS.shape:
            raise ValueError("the parts of an age head do not fit together")

    @classmethod
    def fit(cls, design: Design, targets: Targets, ridge: float) -> tuple[Self, np.ndarray]:
        """Also return the distributions (H, years) of the design's trials."""
        count, training, trials = len(targets), slice(design.training_rows), design.trials
        experts, stages = _plan_experts(design, targets)
        gate, gates = None, np.zeros((len(trials), 1))
        if len(stages) > 1:
            low, high = targets.age_ranges.T
            either = (low < CHILD_UNDER) & (high >= CHILD_UNDER) & stages.any()  # Such as "teens".
            certain = np.where(either, -1, experts)
            gate, gates = ClassHead.fit(
                design,
                certain if len(set(certain) - {-1}) == len(stages) else experts,
                np.empty((len(trials), 0)),
                ridge,
                equal=False,
            )
        experts = np.where(experts < 0, gates[:count, stages == 0].argmax(axis=1), experts)
        stage, ranges, shares = stages[experts], targets.age_ranges, speaker_weights(targets.speakers)
        covariates, weights = covariates_of(design.seconds, design.novelty)[trials], design.trial_weights(stage)
        starts = [AgeLikelihood.before_trials(ranges[stage == s], shares[stage == s]) for s in range(stages[-1] + 1)]
        centres = np.array([start.centre for start in starts])[stages]

        def calibrate(outputs: np.ndarray, weights: np.ndarray) -> tuple[AgeLikelihood, ...]:
            rows = trials[: len(outputs)]
            own = outputs[np.arange(len(rows)), experts[rows]]
            chosen = (np.flatnonzero((stage[rows] == s) & (weights > 0)) for s in range(len(starts)))
            return tuple(
                start.calibrated(own[some], covariates[some], ranges[rows[some]], weights[some])
                if np.ptp(ranges[rows[some]], axis=0).any() or targets.exact[rows[some]].all()
                else start.uninformed()  # One range for all, such as 18+, teaches nothing of the ages inside it.
                for start, some in zip(starts, chosen, strict=True)
            )

        # A range is a censored age. It stands for its mean under the prior, and then under what the voice says.
        ages, variances = ages_within(ranges, np.array([start.prior for start in starts])[stage])
        importance = speaker_weights(targets.speakers[training], design.seconds[training] ** _LENGTH_POWER) / ridge
        related = np.maximum(np.eye(len(stages)), ADULT_COVARIANCE * (stages == stages[:, None]))
        solved = Ridge(design, importance / (1 + variances[training] / _USUAL_MISS**2), related[experts[training]])
        if not targets.exact.all():
            outputs = centres + solved.without_speakers((ages - centres[experts])[training, None])
            posteriors = _posteriors(calibrate(outputs, shares), stages, outputs, covariates[:count])
            ages = ages_within(ranges, posteriors[experts, np.arange(count)])[0]
        wanted = (ages - centres[experts])[training, None]
        linear, outputs = solved.fit(wanted), centres + solved.trials(wanted)
        head = cls(
            gate,
            LinearModel(linear.weights, linear.offsets + centres),
            calibrate(outputs, weights * design.strangers(stage)),
            tuple(stages.tolist()),
            normalised(np.bincount(stage, shares) @ np.array([start.prior for start in starts])),
        )
        return head, head.distribution(gates, outputs, covariates)

    def __call__(self, vectors: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        """(N, years) the probability of each completed year."""
        gates = self.gate(vectors, seconds, np.empty((len(vectors), 0))) if self.gate else np.zeros((len(vectors), 1))
        return self.distribution(gates, self.experts(vectors), covariates_of(seconds, novelty(vectors)))

    def distribution(self, gates: np.ndarray, outputs: np.ndarray, covariates: np.ndarray) -> np.ndarray:
        """From the gate's log probabilities (N, E) and the experts' outputs (N, E)."""
        return (np.exp(gates.T)[..., None] * _posteriors(self.likelihoods, self.stages, outputs, covariates)).sum(
            axis=0
        )


def _posteriors(
    likelihoods: tuple[AgeLikelihood, ...],
    stages: np.ndarray | tuple[int, ...],
    outputs: np.ndarray,
    covariates: np.ndarray,
) -> np.ndarray:
    """(E, N, years)"""
    return np.array(
        [likelihoods[stage].posterior(own, covariates) for stage, own in zip(stages, outputs.T, strict=True)]
    )


def ages_within(age_ranges: np.ndarray, distributions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the variance of each distribution (N, years) inside its range. An exact age stays as it is."""
    inside = normalised(possible_years(age_ranges) * (distributions + 1e-300))
    means = inside @ YEARS
    return np.where(np.ptp(age_ranges, axis=1) > 0, means, age_ranges[:, 0]), inside @ YEARS**2 - means**2


def _plan_experts(design: Design, targets: Targets) -> tuple[np.ndarray, np.ndarray]:
    """Each row's expert, or -1 for an adult of unknown gender; and each expert's stage: 0 adults, 1 children."""

    def enough(*groups: np.ndarray) -> bool:
        return all(design.count_speakers(group) >= ENOUGH_SPEAKERS for group in groups)

    children = targets.ages < CHILD_UNDER
    children &= enough(children, ~children)
    by_gender = enough(~children & (targets.genders == 0), ~children & (targets.genders == 1))
    stages = np.array([0] * (1 + by_gender) + [1] * bool(children.any()))
    return np.where(children, 1 + by_gender, targets.genders if by_gender else 0), stages
