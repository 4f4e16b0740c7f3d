"""Adapting a `gmm` model: MAP for the means, then calibration on speakers whom the means have not learnt from."""

from dataclasses import replace
from typing import cast

import numpy as np

from gmmrec.backend.adaptation import adapt_age_fraction, new_share, present_classes, room_for_absent
from gmmrec.backend.logistic import fit_logit_weights
from gmmrec.backend.scores import HeldOut, Scores
from gmmrec.backend.weights import speaker_weights
from gmmrec.corpus.targets import Targets
from gmmrec.model.calibration import ClassCalibration
from gmmrec.model.group_ages import GroupAges
from gmmrec.model.model import Model
from gmmrec.runtime.probability import log_softmax
from gmmrec.systems.examples import Examples
from gmmrec.systems.gmm.recogniser import GmmRecogniser
from gmmrec.training.adaptation.selection import AGES, CLASSES, Folds, Penalties

_RELEVANCES: tuple[float, ...] = (1e6, 2000.0, 300.0, 30.0)  # Frames. The first moves little but the calibration.


class MixtureLearner:
    def __init__(self, parent: Model, examples: Examples, folds: np.ndarray, equal: bool) -> None:
        """With `equal`, nothing is learnt from how common each class is."""
        self._parent, self._examples, self._folds, self._equal = parent, examples, folds, equal
        self._recogniser = cast(GmmRecogniser, parent.recogniser)
        self._moved: dict[tuple[Folds, float], GmmRecogniser] = {}
        self._scored: dict[tuple[Folds, float | None, int], HeldOut] = {}
        self._all_folds = frozenset(folds[examples.used].tolist())
        parts = [AGES if parent.task.years else CLASSES] * (len(present_classes(examples.targets[examples.used])) > 0)
        self.candidates = dict.fromkeys(parts, _RELEVANCES)

    def fit(self, left_out: Folds, penalties: Penalties) -> Model:
        parent, relevance = self._parent, penalties.ages or penalties.classes
        targets = self._examples.targets[self._without(left_out).used]
        if relevance is None or not len(present := present_classes(targets)):
            return parent
        folds = sorted(self._all_folds - left_out)
        old = _joined([self._score(frozenset(), None, fold) for fold in folds], present)
        new = _joined([self._score(left_out | {fold}, relevance, fold) for fold in folds], present)

        # The offsets go into the log priors, so that an exported model decides alike.
        fitted = _recalibrated(replace(parent.calibration, offsets=None), new, present, self._equal)
        shifts = fitted.offsets / (fitted.gain * fitted.trust(new.scores.seconds).mean())
        # MAP raises the scores of the classes with speakers for any voice from this source. The others keep up.
        lifts = (new.scores.classes + shifts)[:, present].max(axis=1) - old.scores.classes[:, present].max(axis=1)
        absent = np.setdiff1d(np.arange(len(shifts)), present)
        shifts[absent] = np.minimum(lifts.mean(), room_for_absent(new.scores.classes + shifts, present)[absent])
        recogniser = self._move(left_out, relevance)
        recogniser = replace(recogniser, log_priors=log_softmax((recogniser.log_priors + shifts)[None])[0])

        ages = parent.group_ages
        if ages:
            shifted = HeldOut(replace(new.scores, classes=new.scores.classes + shifts), new.targets)
            counts = np.bincount(new.targets.by_speaker()[1].classes, minlength=len(shifts))
            own = GroupAges.fit(parent.task, targets, None).histograms
            histograms = ages.histograms + new_share(counts)[:, None] * (own - ages.histograms)
            ages = GroupAges(_recalibrated(ages.calibration, shifted, present, equal=False), histograms)
            parent = replace(parent, age_fraction=adapt_age_fraction(parent.age_fraction, targets))
        calibration = replace(parent.calibration, gain=fitted.gain)
        return replace(parent, recogniser=recogniser, calibration=calibration, group_ages=ages)

    def held_out(self, model: Model, fold: int) -> HeldOut:
        return self._examples.subset(self._folds == fold).held_out(model.recogniser)

    def _without(self, left_out: Folds) -> Examples:
        return self._examples.subset(~np.isin(self._folds, list(left_out)))

    def _move(self, left_out: Folds, relevance: float) -> GmmRecogniser:
        if (left_out, relevance) not in self._moved:
            rest = self._without(left_out)
            rest = rest.subset(np.isin(rest.targets.classes, present_classes(rest.targets[rest.used])))
            self._moved[left_out, relevance] = self._recogniser.adapted(rest, relevance)
        return self._moved[left_out, relevance]

    def _score(self, left_out: Folds, relevance: float | None, fold: int) -> HeldOut:
        if (key := (left_out, relevance, fold)) not in self._scored:
            recogniser = self._recogniser if relevance is None else self._move(left_out, relevance)
            self._scored[key] = self.held_out(replace(self._parent, recogniser=recogniser), fold)
        return self._scored[key]


def _joined(folds: list[HeldOut], present: np.ndarray) -> HeldOut:
    scores, targets = Scores.join([fold.scores for fold in folds]), Targets.join([fold.targets for fold in folds])
    rows = np.isin(targets.classes, present)
    return HeldOut(Scores(scores.classes[rows], scores.seconds[rows]), targets[rows])


def _recalibrated(old: ClassCalibration, held_out: HeldOut, present: np.ndarray, equal: bool) -> ClassCalibration:
    """Moved towards a logistic regression among the classes that are present. The others' offsets stay."""
    scores, targets, count = held_out.scores, held_out.targets, len(present)
    offsets = np.zeros(scores.classes.shape[1]) if old.offsets is None else old.offsets.copy()
    if count < 2:
        return replace(old, offsets=offsets)
    trusted = old.trust(scores.seconds)[:, None] * scores.classes[:, present]
    terms = np.dstack([trusted, np.broadcast_to(np.eye(count), (len(targets), count, count))])
    classes = np.searchsorted(present, targets.classes)
    gain, *fitted = fit_logit_weights(terms, classes, targets.speakers)[0]
    sizes = np.bincount(classes, speaker_weights(targets.speakers), count)
    changes, share = fitted - equal * np.log(sizes) - offsets[present], new_share(sizes.sum())
    offsets[present] += share * (changes - changes.mean())
    return replace(old, gain=float(old.gain + share * (max(gain, 0) - old.gain)), offsets=offsets)
