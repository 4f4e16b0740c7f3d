"""Moving a trained head towards new speakers, without the data that it was trained on.

A ridge regression of the head's residuals is added to its weights, so the penalty pulls towards the old head and not
towards 0. The calibration then moves to fit the outputs that each new speaker gets when left out of that regression.

Each function takes a design from `adaptation_design`, and learns from the rows in the mask `used`.
"""

from dataclasses import replace

import numpy as np

from gmmrec.backend.age_head import CHILD_UNDER, AgeHead, ages_within
from gmmrec.backend.age_likelihood import AgeLikelihood, covariates_of
from gmmrec.backend.age_scale import age_histogram, mean_fraction, normalised, to_warped, to_years
from gmmrec.backend.class_head import ClassHead
from gmmrec.backend.design import OFFSET, Design
from gmmrec.backend.point_ages import PointAgeHead
from gmmrec.backend.ridge import LinearModel, Ridge
from gmmrec.backend.weights import speaker_weights
from gmmrec.corpus.targets import Targets

_LEAST_CLASS_SPEAKERS = 2  # One cannot be both learnt from and tested on.
_FALSE_ALARMS = 0.15  # The share of the new recordings that the absent classes may still win.
_WIDEST_RANGE = 20  # Years. The middle of a wider one, such as 18+, says little of anyone's age.
_OLD_SPEAKERS = 15.0  # What an old estimate is worth against new speakers.
_MOST_NEW_SHARE = 0.9  # However many there are, the ages that they lack stay possible.
_AGE_STIFFNESS, _CLASS_STIFFNESS = 6.0, 4.0  # Against that of an untrained calibration.
_ADULT_COVARIANCE = 0.9  # A new microphone misleads the experts for women and for men much alike.


def adaptation_design(vectors: np.ndarray, speakers: np.ndarray, seconds: np.ndarray) -> Design:
    """From scaled vectors (N, D). It has no free intercept, which a few speakers would throw years off."""
    design = Design.of([vectors], [], speakers, np.zeros(len(speakers), int), seconds)
    return replace(design, kernel=design.kernel - np.float32(OFFSET))


def new_share(speakers: float | np.ndarray) -> np.ndarray:
    """How far an estimate moves towards what so many new speakers say."""
    return np.minimum(speakers / (speakers + _OLD_SPEAKERS), _MOST_NEW_SHARE)


def adapt_age_fraction(old: float, targets: Targets) -> float:
    """Ages such as 4.7 lie half a year above the completed years that a distribution is over."""
    ranges = targets.by_speaker()[1].age_ranges
    return round(float(old + new_share(len(ranges)) * (mean_fraction(ranges) - old)), 2)


def present_classes(targets: Targets) -> np.ndarray:
    """The classes that have enough speakers to learn from."""
    labels, counts = np.unique(np.unique([targets.classes, targets.speakers], axis=1)[0], return_counts=True)
    return labels[(labels >= 0) & (counts >= _LEAST_CLASS_SPEAKERS)]


def is_vague(targets: Targets) -> np.ndarray:
    return np.ptp(targets.age_ranges, axis=1) > _WIDEST_RANGE


def right_ages(targets: Targets, estimates: np.ndarray | float) -> np.ndarray:
    """(N,) what to measure the estimates against: a range's middle, or in a wide range the nearest age."""
    return np.where(is_vague(targets), np.clip(estimates, *targets.age_ranges.T), targets.ages)


def room_for_absent(scores: np.ndarray, present: np.ndarray) -> np.ndarray:
    """(C,) how far each absent class's score may rise, or must fall, given held-out scores (N, C) of the present ones.

    Such data can only ever speak against an absent class, so it gives way no further than to a usual false-alarm rate.
    """
    margins = scores[:, present].max(axis=1, keepdims=True) - scores
    room = np.quantile(margins, _FALSE_ALARMS / max(scores.shape[1] - len(present), 1), axis=0)
    room[present] = 0
    return room


def adapt_classes(
    head: ClassHead, design: Design, targets: Targets, cues: np.ndarray, used: np.ndarray, ridge: float, equal: bool
) -> tuple[ClassHead, np.ndarray]:
    """Also return each row's log probabilities (N, C), from weights that have not learnt from its speaker.

    Only the contrasts between the classes that are present are learnt. With `equal`, how common each is does not count.
    """
    outputs, present = head.linear(design.training[0]), present_classes(targets[used])
    wanted = targets.classes[:, None] == present
    weights = speaker_weights(targets.speakers) * used * wanted.any(axis=1)
    rows, mixing = np.flatnonzero(weights), head.mixing.copy()
    if len(present) > 1:
        if equal:
            weights *= wanted @ (weights.sum() / (weights @ wanted)) / len(present)
        solved, residuals = Ridge(design, weights / ridge), np.zeros_like(outputs)
        residuals[:, present] = _hinge_residuals(outputs[:, present], wanted)
        outputs += solved.without_speakers(residuals)
        gains = np.zeros(outputs.shape[1]) if head.class_gains is None else head.class_gains.copy()
        linear = LinearModel(head.linear.weights[present], head.linear.offsets[present])
        part = ClassHead(linear, head.gains, mixing[:, present], gains[present]).calibrated(
            outputs[np.ix_(rows, present)], design.seconds[rows], cues[rows], wanted[rows].argmax(axis=1),
            weights[rows], _CLASS_STIFFNESS,
        )  # fmt: skip
        mixing[:, present], gains[present] = part.mixing, part.class_gains
        head = ClassHead(_added(head.linear, solved.fit(residuals)), part.gains, mixing.copy(), gains)
    if len(present):
        scores = head.log_probabilities(outputs, design.seconds, cues)[rows]
        mixing[0] += np.minimum(room_for_absent(scores, present), 0)
    head = replace(head, mixing=mixing)
    return head, head.log_probabilities(outputs, design.seconds, cues)


def _hinge_residuals(outputs: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """(N, C), adding up to 0 in each row. As under the hinge loss, a row beyond the margin is right as it is."""
    margins = (outputs * wanted).sum(axis=1) - np.where(wanted, -np.inf, outputs).max(axis=1)
    misses = (wanted - outputs) * (margins < 1)[:, None]
    return misses - misses.mean(axis=1, keepdims=True)


def adapt_ages(
    head: AgeHead, design: Design, targets: Targets, used: np.ndarray, ridge: float
) -> tuple[AgeHead, np.ndarray]:
    """Also return each row's distribution (N, years), from weights that have not learnt from its speaker."""
    from scipy.optimize import nnls

    stages, covariates = np.array(head.stages), covariates_of(design.seconds, design.novelty)
    gate, gates, experts = _adapt_gate(head.gate, stages, design, targets, used, ridge)
    outputs, own = head.experts(design.training[0]), (np.arange(len(experts)), experts)
    ages = ages_within(targets.age_ranges, head.distribution(gates, outputs, covariates))[0]
    linear, changes = _regress(ages - outputs[own], stages, experts, design, used / ridge)
    outputs, weights = outputs + changes, speaker_weights(targets.speakers) * used

    def moved(likelihood: AgeLikelihood, some: np.ndarray) -> AgeLikelihood:
        if not some.any():
            return likelihood
        share, ranges = new_share(weights[some].sum()), targets.age_ranges[some]
        prior = (1 - share) * likelihood.prior + share * age_histogram(ranges, weights[some], likelihood.prior)
        held = weights[some] * share / _AGE_STIFFNESS  # Harder for a few, or two old speakers would age everyone.
        return replace(likelihood, prior=prior).calibrated(outputs[own][some], covariates[some], ranges, held)

    likelihoods = tuple(moved(old, used & (stages[experts] == stage)) for stage, old in enumerate(head.likelihoods))
    shares = nnls(np.array([old.prior for old in head.likelihoods]).T, head.prior)[0]  # Of adults and of children.
    counts = np.bincount(stages[experts], weights, len(shares))
    if counts.min().round() >= _LEAST_CLASS_SPEAKERS:  # Then the gate has learnt how common children are.
        shares += new_share(counts.sum()) * (normalised(counts) - shares)
    prior = normalised(shares @ np.array([new.prior for new in likelihoods]))
    head = AgeHead(gate, _added(head.experts, linear), likelihoods, head.stages, prior)
    return head, head.distribution(gates, outputs, covariates)


def adapt_point_ages(
    head: PointAgeHead, design: Design, targets: Targets, used: np.ndarray, ridge: float
) -> tuple[PointAgeHead, np.ndarray]:
    """For model format 1. Also return each row's age (N,), from weights that have not learnt from its speaker."""
    stages = (to_years(head.centres) < CHILD_UNDER) & (to_years(head.centres[0]) >= CHILD_UNDER)
    gate, gates, experts = _adapt_gate(head.gate, stages.astype(int), design, targets, used, ridge)
    limits = np.array([min(head.limits[0], targets.ages[used].min()), max(head.limits[1], targets.ages[used].max())])
    head, outputs = replace(head, gate=gate, limits=limits), head.experts(design.training[0])
    certain = np.where(experts[:, None] == np.arange(len(stages)), 0, -np.inf)

    def misses(outputs: np.ndarray) -> np.ndarray:
        estimates = head.blend(certain, outputs, design.seconds)
        return to_warped(right_ages(targets, estimates)) - to_warped(estimates)

    # An expert's opinion rises with its output at a slope of about 1. What that leaves over goes into its centre.
    linear, changes = _regress(misses(outputs), stages, experts, design, used / ridge)
    left = misses(outputs + changes)
    weights = speaker_weights(targets.speakers) * used * (stages[:, None] == stages[experts])
    shifts = weights @ left / (weights.sum(axis=1) + _OLD_SPEAKERS)
    head = replace(head, experts=_added(head.experts, linear), centres=head.centres + shifts)
    return head, head.blend(gates, outputs + changes, design.seconds)


def _adapt_gate(
    gate: ClassHead | None, stages: np.ndarray, design: Design, targets: Targets, used: np.ndarray, ridge: float
) -> tuple[ClassHead | None, np.ndarray, np.ndarray]:
    """The gate, its held-out log probabilities (N, E), and each row's expert. An unknown gender goes by the gate."""
    adults = targets.genders if (stages == 0).sum() > 1 else np.zeros_like(targets.genders)
    experts = np.where((targets.ages < CHILD_UNDER) & stages.any(), len(stages) - 1, adults)
    gates = np.zeros((len(experts), 1))
    if gate:
        low, high = targets.age_ranges.T
        either = (low < CHILD_UNDER) & (high >= CHILD_UNDER) & stages.any()  # Such as "teens".
        by_expert, no_cues = replace(targets, classes=np.where(either, -1, experts)), np.empty((len(experts), 0))
        gate, gates = adapt_classes(gate, design, by_expert, no_cues, used, ridge, equal=False)
    return gate, gates, np.where(experts < 0, gates[:, stages == 0].argmax(axis=1), experts)


def _regress(
    residuals: np.ndarray, stages: np.ndarray, experts: np.ndarray, design: Design, importance: np.ndarray
) -> tuple[LinearModel, np.ndarray]:
    """What to add to the experts, and what that adds to each row's outputs (N, E) when its speaker is left out.

    What women teach moves the expert for men too, and the other way round. Children and adults move apart.
    """
    related = np.maximum(np.eye(len(stages)), _ADULT_COVARIANCE * (stages == stages[:, None]))
    solved = Ridge(design, importance * speaker_weights(design.speakers, design.seconds), related[experts])
    return solved.fit(residuals[:, None]), solved.without_speakers(residuals[:, None])


def _added(old: LinearModel, change: LinearModel) -> LinearModel:
    return replace(old, weights=old.weights + change.weights)  # The design has no intercept.
