"""Finding scores to calibrate on, like those that a recogniser will give to speakers whom it has not met."""

import logging
import math
from dataclasses import replace

import numpy as np

from gmmrec.audio.noise import seeded
from gmmrec.backend.scores import HeldOut, Scores
from gmmrec.corpus.folds import ranks_within
from gmmrec.errors import DataError
from gmmrec.runtime.storage.checkpoint import Checkpoint
from gmmrec.systems.base import Recogniser, Trained
from gmmrec.systems.examples import Examples, TrainingJob
from gmmrec.training.pauses import as_scored

_CALIBRATION_UTTERANCES = 600  # On each side: enough for two or three parameters, and cheap beside the real training.
_GATHERED_FRAMES = 1 << 19
_LEAST_SPEAKERS = 3  # In the median class. With one of two held out, what is left learns a voice, not a class.
_OWN_SPEAKERS_DISCOUNT = 2.0  # Scores are this much sharper while fitted, so new speakers get half the gain.

logger = logging.getLogger(__name__)
_silent = logging.getLogger(f"{__name__}.calibration")
_silent.disabled = True


def held_out_scores(job: TrainingJob, trained: Trained) -> tuple[HeldOut, str]:
    """The best that the data offers, and whose they are."""
    recogniser = trained.recogniser
    if job.dev and not trained.held_out:
        return as_scored(job.dev, recogniser).held_out(recogniser), "dev speakers"
    can_spare = not recogniser.regresses and _median_class_speakers(job.train) >= _LEAST_SPEAKERS
    if can_spare and (held_out := trained.held_out or _held_out_model_scores(recogniser, job)):
        return held_out, "held-out speakers"
    if job.task.years and recogniser.regresses:
        raise DataError("too few speakers to learn how far an age estimate can be trusted: at least three are needed")
    logger.warning(
        "too few speakers to hold any out, so probabilities are not calibrated on new ones: "
        "add speakers, or give dev data"
    )
    # Raw scores would claim certainty, which a fit to so few speakers never does.
    own = as_scored(job.train, recogniser).held_out(recogniser)
    scores = Scores(_OWN_SPEAKERS_DISCOUNT * own.scores.classes, own.scores.seconds)
    return HeldOut(scores, own.targets), "training speakers"


def _median_class_speakers(train: Examples) -> float:
    targets = train.targets[train.used & (train.targets.classes >= 0)]
    return float(np.median(np.bincount(np.unique([targets.classes, targets.speakers], axis=1)[0])))


def _held_out_model_scores(real: Recogniser, job: TrainingJob) -> HeldOut | None:
    """Train a second recogniser on two thirds of each class's speakers, and score the rest with it.

    The real one would be overconfident on its own speakers. The second sees less data, so it errs towards caution.
    """
    train, random = job.train, seeded("rehearsal")
    speakers, classes = train.targets.speakers, train.targets.classes
    held = np.zeros(len(speakers), bool)
    for label in np.unique(classes[train.used]):
        undecided = np.setdiff1d(speakers[train.used & (classes == label)], speakers[classes < label])
        held |= np.isin(speakers, random.permutation(undecided)[1::3])
    # Each speaker's first utterance comes before anyone's second: speakers matter more than utterances.
    turn = ranks_within(speakers, np.argsort(random.permutation(len(speakers))))
    learn = train.subset(~held)
    learn = learn.subset(
        turn < math.ceil(_CALIBRATION_UTTERANCES / len(np.unique(speakers[learn.used])) - 0.5) + (turn == 0)
    )
    test = train.subset(
        held & np.isin(speakers, random.permutation(np.unique(speakers[held]))[:_CALIBRATION_UTTERANCES])
    )
    if not test.used.any() or not learn.class_counts(len(job.task.groups)).all():
        return None
    if train.store.inventory.frames[learn.used].sum() <= _GATHERED_FRAMES:
        learn = replace(learn, store=train.store.gathered(learn.used, job.runtime.jobs))
    second = replace(job, train=learn, checkpoint=Checkpoint(), logger=_silent, for_calibration=True)
    try:
        return as_scored(test, real).held_out(type(real).train(second).recogniser)
    except DataError:  # The smaller set is too small for this system.
        return None
