"""HTK's or Kaldi's model files as a gmmrec model."""

import logging
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from gmmrec.errors import ModelError, UsageError
from gmmrec.features.extractor import Extractor
from gmmrec.formats.htk.kinds import Kind
from gmmrec.gmm.model import Hmm
from gmmrec.interop.companion import Companion, fingerprint, read_companion
from gmmrec.interop.configs import leaves_rate_open, read_front_end
from gmmrec.interop.htk.mmf import read_mmf
from gmmrec.interop.kaldi.gmm import is_kaldi_model, read_kaldi_gmm
from gmmrec.interop.limits import MAX_MEANS, read_model_file
from gmmrec.interop.mixtures import ClassModel, Offsets, TaskName, assemble, class_model, states_of
from gmmrec.model.assumed_rate import with_assumed_rate
from gmmrec.model.model import Model
from gmmrec.runtime.settings import override
from gmmrec.runtime.storage.files import PathLike, Paths

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Foreign:
    mixtures: dict[str, ClassModel]
    offsets: dict[str, Offsets] | None = None  # HTK's transitions.
    kind: Kind | None = None
    variance_floor: np.ndarray | None = None

    @property
    def dimension(self) -> int:
        return next(iter(self.mixtures.values())).dimension


def import_model(
    *files: PathLike,
    config: Paths = (),
    task: TaskName = None,
    rate: int | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Model:
    """A model from HTK MMFs, from one Kaldi GMM per class (FILE or NAME=FILE), or from an exported folder.

    With the `config` that made its features (HCopy's, or mfcc.conf) it scores audio; without, ready-made features.
    `settings` change the front end. Raises ModelError, DataError or UsageError.
    """
    if not files:
        raise UsageError("there are no models to import")
    named = [_split_name(os.fspath(file)) for file in files]
    first = named[0][1]
    companion = read_companion(first if first.is_dir() else first.parent)
    if first.is_dir():
        if not companion or len(files) > 1:
            raise ModelError(f"{first}: give the model files, or one folder that `gmmrec export` wrote")
        named = [(None, first / Path(name).name) for name in companion.files]
    foreign = _read(named)
    # Other models may have been put in an exported folder.
    same_toolkit = companion and (foreign.kind is None) == companion.files[0].endswith(".dubm")
    if companion and not (same_toolkit and companion.offsets.keys() == foreign.mixtures.keys()):
        companion = None
    if config or not companion:
        front_end = read_front_end(config, rate, foreign.kind, foreign.dimension)
    else:
        front_end = override(companion.front_end, {"rate": rate} if rate else {})
    front_end = override(front_end, settings or {})
    if not front_end.reads_audio:
        logger.warning("without --config the model scores ready-made features, but no audio")
    elif front_end.tag == "kaldi" and not companion and not settings:
        logger.warning("assuming no mean normalisation: otherwise --set subtract_mean=true, or cmn_window=FRAMES")
    origin = tuple(path.name for _, path in named)
    if companion and task is None:
        model = _restore(foreign, front_end, companion, origin)
    else:
        mixtures, offsets = _as_exported(foreign, companion)
        model = assemble(mixtures, front_end, task, offsets, origin, foreign.variance_floor)
    rate_is_known = rate or "rate" in (settings or {}) or not leaves_rate_open(config)
    return model if rate_is_known else with_assumed_rate(model)


def _split_name(argument: str) -> tuple[str | None, Path]:
    name, equals, path = argument.partition("=")
    is_named = equals and name and os.sep not in name and not Path(argument).exists()
    return (name, Path(path)) if is_named else (None, Path(argument))


def _read(named: list[tuple[str | None, Path]]) -> _Foreign:
    paths = [path for _, path in named]
    if not is_kaldi_model(read_model_file(paths[0])[:64]):
        if any(name for name, _ in named):
            raise UsageError("NAME=FILE is for Kaldi GMMs; an HTK file names its own models")
        models = read_mmf(*paths)
        mixtures = {name: class_model(hmm) for name, hmm in models.hmms.items()}
        offsets = {name: Offsets.of_transitions(hmm) for name, hmm in models.hmms.items()}
        return _Foreign(mixtures, offsets, models.kind, models.variance_floor)
    # Kaldi's recipes write exp/female/final.dubm and exp/male/final.dubm.
    by_folder = len(paths) > 1 and len({path.name for path in paths}) == 1
    mixtures = {}
    for given, path in named:
        if (name := given or (path.absolute().parent.name if by_folder else path.stem)) in mixtures:
            raise UsageError(f"two GMMs would be called {name}: give each as NAME=FILE")
        mixtures[name] = read_kaldi_gmm(path)
        if sum(gmm.means.size for model in mixtures.values() for gmm in states_of(model)) > MAX_MEANS:
            raise ModelError(f"{path}: the models are over the limit of {MAX_MEANS} mean values")
    return _Foreign(mixtures)


def _as_exported(
    foreign: _Foreign, companion: Companion | None
) -> tuple[dict[str, ClassModel], dict[str, Offsets] | None]:
    """The models and their offsets, with the priors that an export put into the transitions taken out again."""
    if not (companion and foreign.offsets):
        return foreign.mixtures, companion.offsets if companion else foreign.offsets
    has_states = companion.transitions or any(isinstance(model, Hmm) for model in foreign.mixtures.values())
    if has_states and fingerprint(foreign.mixtures) != companion.fingerprint:
        return foreign.mixtures, foreign.offsets  # Trained further: the files' own transitions hold, as in HVite.
    mixtures = {
        name: replace(model, transitions=companion.transitions[name]) if isinstance(model, Hmm) else model
        for name, model in foreign.mixtures.items()
    }
    return mixtures, {name: offsets + companion.offsets[name] for name, offsets in foreign.offsets.items()}


def _restore(foreign: _Foreign, front_end: Extractor, companion: Companion, origin: tuple[str, ...]) -> Model:
    """The exported names give way to the task's own labels."""
    mixtures, offsets = _as_exported(foreign, companion)
    names = dict(zip(companion.task.labels, companion.offsets, strict=True))
    model = assemble(
        {label: mixtures[name] for label, name in names.items()},
        front_end,
        companion.task,
        offsets and {label: offsets[name] for label, name in names.items()},
        origin,
        foreign.variance_floor,
        companion.scale,
    )
    return companion.restore(model, foreign.mixtures)
