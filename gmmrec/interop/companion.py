"""The file that goes with an export, and holds what the other toolkit's formats have no place for."""

import hashlib
import logging
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from gmmrec.corpus.task import Task
from gmmrec.errors import ModelError
from gmmrec.features.extractor import Extractor
from gmmrec.features.speech_gate import SpeechGate
from gmmrec.gmm.model import Hmm
from gmmrec.interop.mixtures import ClassModel, Offsets, states_of
from gmmrec.model.calibration import ClassCalibration
from gmmrec.model.group_ages import GroupAges
from gmmrec.model.model import Model
from gmmrec.model.provenance import Provenance
from gmmrec.runtime.storage.archive import DAMAGE, read_archive, write_archive
from gmmrec.runtime.storage.records import from_tree, to_tree

COMPANION = "gmmrec.meta"

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Companion:
    files: tuple[str, ...]  # Those with the mixtures.
    offsets: dict[str, Offsets]  # By exported name, in the task's order: what the files' own scores lack.
    fingerprint: str
    task: Task
    front_end: Extractor
    scale: float
    calibration: ClassCalibration
    group_ages: GroupAges | None
    provenance: Provenance
    # Of HMMs with several states: the transitions before the prior went into them. `offsets` has that prior.
    transitions: dict[str, np.ndarray] = field(default_factory=dict)
    fitted_gate: SpeechGate | None = None
    age_fraction: float = 0.0

    def save(self, folder: Path) -> None:
        write_archive(folder / COMPANION, to_tree(self))

    def restore(self, model: Model, mixtures: Mapping[str, ClassModel]) -> Model:
        """Calibration holds only for the mixtures and the front end that it was fitted on."""
        model = replace(model, recogniser=replace(model.recogniser, fitted_gate=self.fitted_gate))
        if fingerprint(mixtures) != self.fingerprint or model.recogniser.front_end != self.front_end:
            logger.warning(
                "the mixtures or the front end changed since the export, so probabilities are not calibrated"
            )
            return model
        model = replace(model, age_fraction=self.age_fraction)
        return replace(model, calibration=self.calibration, group_ages=self.group_ages, provenance=self.provenance)


def read_companion(folder: Path) -> Companion | None:
    path = folder / COMPANION
    try:
        return from_tree(Companion, read_archive(path)) if path.is_file() else None
    except (OSError, *DAMAGE) as error:
        raise ModelError(f"{path}: damaged, or from another version of gmmrec: {error}") from None


def fingerprint(mixtures: Mapping[str, ClassModel]) -> str:
    """Of mixtures as read from files. float32 makes it the same for a text file and its binary copy."""
    digest = hashlib.sha256()
    for _, model in sorted(mixtures.items()):
        parts = [part for gmm in states_of(model) for part in (gmm.weights, gmm.means, gmm.variances)]
        for part in parts + ([model.transitions] if isinstance(model, Hmm) else []):
            digest.update(part.astype("<f4").tobytes())
    return digest.hexdigest()
