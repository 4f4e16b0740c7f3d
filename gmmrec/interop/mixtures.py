"""A gmmrec model taken apart into what other toolkits hold, a mixture or an HMM per class, and put together again.

gmmrec decides for the class with the highest  log-likelihood + frames * per_frame + per_utterance.  The two offsets
carry the transitions and the prior, and map one to one onto them, so nothing is lost either way. An HMM of several
states keeps its transitions, and its `per_frame` is the prior alone.
"""

import logging
import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from gmmrec.corpus.task import Task
from gmmrec.errors import ModelError, UsageError
from gmmrec.features.extractor import Extractor
from gmmrec.gmm.mmi import SCALE
from gmmrec.gmm.model import Gmm, Hmm
from gmmrec.interop.classes import task_for
from gmmrec.model.group_ages import GroupAges
from gmmrec.model.model import Model
from gmmrec.model.provenance import Provenance
from gmmrec.runtime.probability import log_softmax
from gmmrec.runtime.storage.files import PathLike
from gmmrec.systems.gmm.recogniser import GmmRecogniser

TaskName = Task | PathLike | None
ClassModel = Gmm | Hmm  # An Hmm only if it has several states.
NEUTRAL_EXIT = 0.005  # For models without an exit. The same in every class, it changes no decision.

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Offsets:
    """What a class's score has beside the log-likelihood of its mixture."""

    per_frame: float
    per_utterance: float
    exits: tuple[float, ...] | None = None  # Of several states: each one's probability of leaving the model.

    @classmethod
    def of_exit(cls, exit: float) -> Offsets:
        return cls(math.log1p(-exit), math.log(exit) - math.log1p(-exit))

    @classmethod
    def of_transitions(cls, hmm: Hmm) -> Offsets:
        if len(hmm.states) > 1:
            return cls(0.0, 0.0, tuple(hmm.exits.tolist()))
        total = float(hmm.transitions[1].sum())  # HVite takes a row written by hand as it is, though it may miss 1.
        return cls.of_exit(float(hmm.exits[0]) / total) + cls(math.log(total) if abs(total - 1) > 1e-5 else 0.0, 0.0)

    def __add__(self, other: Offsets) -> Offsets:
        return Offsets(self.per_frame + other.per_frame, self.per_utterance + other.per_utterance, self.exits)


def class_model(hmm: Hmm) -> ClassModel:
    """What is left of an HMM beside `Offsets.of_transitions`."""
    return hmm if len(hmm.states) > 1 else hmm.gmm


def states_of(model: ClassModel) -> tuple[Gmm, ...]:
    return model.states if isinstance(model, Hmm) else (model,)


def gmm_recogniser(model: Model) -> GmmRecogniser:
    if not isinstance(model.recogniser, GmmRecogniser):
        raise UsageError(
            f"a model of the system {model.recogniser.tag} is not a mixture per class, so no other toolkit can run it: "
            "train with --system gmm"
        )
    return model.recogniser


def class_offsets(model: Model) -> dict[str, Offsets]:
    """By label. With equal priors they are the transitions alone."""
    return dict(zip(model.task.labels, offsets_of(gmm_recogniser(model)), strict=True))


def priors_per_frame(recogniser: GmmRecogniser) -> list[float]:
    """What each class's prior adds to its log-probability at every frame; 0 for the likeliest."""
    return ((recogniser.log_priors - recogniser.log_priors.max()) / recogniser.scale).tolist()


def offsets_of(recogniser: GmmRecogniser) -> list[Offsets]:
    priors = priors_per_frame(recogniser)
    return [
        Offsets.of_transitions(hmm) + Offsets(prior, 0.0) for hmm, prior in zip(recogniser.hmms, priors, strict=True)
    ]


def class_mixtures(model: Model) -> dict[str, Gmm]:
    """By label, for a toolkit that has mixtures but no HMMs."""
    hmms = gmm_recogniser(model).hmms
    if (count := max(len(hmm.states) for hmm in hmms)) > 1:
        raise UsageError(
            f"this model's classes are HMMs of {count} states, and a plain mixture holds one: "
            "take it to HTK or hmmlearn, or train with --states 1"
        )
    return {label: live_components(hmm.gmm) for label, hmm in zip(model.task.labels, hmms, strict=True)}


def live_components(gmm: Gmm) -> Gmm:
    """Only HTK has a place for the defunct ones."""
    return Gmm(*(part[gmm.weights > 0].astype(np.float64) for part in (gmm.weights, gmm.means, gmm.variances)))


def assemble(
    mixtures: Mapping[str, ClassModel],
    front_end: Extractor,
    task: TaskName = None,
    offsets: Mapping[str, Offsets] | None = None,
    origin: tuple[str, ...] = (),
    variance_floor: np.ndarray | None = None,
    scale: float = SCALE,
) -> Model:
    """A model that decides as these mixtures do, each with its `offsets` if they are given."""
    if not mixtures:
        raise UsageError("there are no models to import")
    if offsets is not None and offsets.keys() != mixtures.keys():
        raise UsageError(f"the offsets are for {', '.join(offsets)}, but the models for {', '.join(mixtures)}")
    for name, gmm in mixtures.items():
        if gmm.dimension != front_end.dimension:
            raise ModelError(
                f"model {name} takes {gmm.dimension} values per frame, but the front end gives {front_end.dimension}"
            )
    if len(mixtures) == 1:
        logger.warning("with only one class, %s, every answer will be that class", *mixtures)
    task, names = task_for(list(mixtures), task)
    hmms, priors = zip(
        *(_with_offsets(name, mixtures[name], offsets[name] if offsets else None) for name in names), strict=True
    )
    recogniser = GmmRecogniser(front_end, hmms, log_softmax(scale * np.array([priors]))[0], scale, variance_floor)
    ages = GroupAges.fit(task, None, None) if task.groups_have_ages else None
    return Model(task, recogniser, group_ages=ages, provenance=Provenance(data=origin))


def _with_offsets(name: str, model: ClassModel, offsets: Offsets | None) -> tuple[Hmm, float]:
    """The class's HMM, and what its prior adds at each frame."""
    several = isinstance(model, Hmm)
    own = offsets or (Offsets(0.0, 0.0) if several else Offsets.of_exit(NEUTRAL_EXIT))
    if not (abs(own.per_utterance) <= (0 if several else 30) and abs(own.per_frame) < 1e6):
        raise ModelError(f"model {name}: no transitions and prior give {own}")
    if isinstance(model, Hmm):
        return model, own.per_frame
    exit = 1 / (1 + math.exp(-own.per_utterance))
    return Hmm.one_state(model, exit), own.per_frame - math.log1p(-exit)
