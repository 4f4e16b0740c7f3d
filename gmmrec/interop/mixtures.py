"""A gmmrec model taken apart into what other toolkits hold, a mixture per class, and put together again.

gmmrec decides for the class with the highest  log-likelihood + frames * per_frame + per_utterance.  The two offsets
carry the transitions and the prior, and map one to one onto them, so nothing is lost either way.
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
_NEUTRAL_EXIT = 0.005  # For bare mixtures. The same in every class, it changes no decision.

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Offsets:
    """What a class's score has beside the log-likelihood of its mixture."""

    per_frame: float
    per_utterance: float

    @classmethod
    def of_exit(cls, exit: float) -> "Offsets":
        return cls(math.log1p(-exit), math.log(exit) - math.log1p(-exit))

    def __add__(self, other: "Offsets") -> "Offsets":
        return Offsets(self.per_frame + other.per_frame, self.per_utterance + other.per_utterance)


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


def offsets_of(recogniser: GmmRecogniser) -> list[Offsets]:
    priors = ((recogniser.log_priors - recogniser.log_priors.max()) / recogniser.scale).tolist()
    return [Offsets.of_exit(hmm.exit) + Offsets(prior, 0.0) for hmm, prior in zip(recogniser.hmms, priors, strict=True)]


def class_mixtures(model: Model) -> dict[str, Gmm]:
    """By label, without the defunct components, which only HTK has a place for."""
    mixtures = {}
    for label, hmm in zip(model.task.labels, gmm_recogniser(model).hmms, strict=True):
        gmm, live = hmm.gmm, hmm.gmm.weights > 0
        mixtures[label] = Gmm(*(part[live].astype(np.float64) for part in (gmm.weights, gmm.means, gmm.variances)))
    return mixtures


def assemble(
    mixtures: Mapping[str, Gmm],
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
    hmms, priors = [], []
    for name in names:
        own = offsets[name] if offsets else Offsets.of_exit(_NEUTRAL_EXIT)
        if not (abs(own.per_utterance) < 30 and abs(own.per_frame) < 1e6):
            raise ModelError(f"model {name}: no transitions and prior give {own}")
        hmms.append(Hmm(mixtures[name], 1 / (1 + math.exp(-own.per_utterance))))
        priors.append(scale * (own.per_frame - math.log1p(-hmms[-1].exit)))
    recogniser = GmmRecogniser(front_end, tuple(hmms), log_softmax(np.array([priors]))[0], scale, variance_floor)
    ages = GroupAges.fit(task, None, None) if task.groups_have_ages else None
    return Model(task, recogniser, group_ages=ages, provenance=Provenance(data=origin))
