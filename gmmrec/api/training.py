"""`gmmrec.train`."""

import inspect
import os
from collections.abc import Iterable, Iterator
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

from gmmrec.api.data import Data, Labels, as_utterances, named_labels
from gmmrec.api.model import Model, with_methods
from gmmrec.corpus.inputs.recordings import holds_bare_samples, is_table
from gmmrec.corpus.inputs.resolving import Channel
from gmmrec.corpus.labels import PARSERS
from gmmrec.corpus.task import Task, find_grouping
from gmmrec.corpus.utterance import Utterance
from gmmrec.errors import UsageError
from gmmrec.features.channels.selection import select_voices
from gmmrec.features.extractor import Extractor
from gmmrec.model.assumed_rate import with_assumed_rate
from gmmrec.runtime.keywords import nearest_name, public, require_known
from gmmrec.runtime.options import Runtime, RuntimeOptions
from gmmrec.runtime.settings import flatten
from gmmrec.runtime.storage.files import PathLike, Paths
from gmmrec.runtime.storage.records import field_types
from gmmrec.systems.base import Recogniser


class TrainingOptions(RuntimeOptions, total=False):
    """The commonest settings. None leaves one at the system's default."""

    mixtures: Annotated[int | None, None]
    states: Annotated[int | None, None]
    topology: Annotated[str | None, None]
    prototype: Annotated[PathLike | None, None]
    passes: Annotated[int | None, None]
    mmi: Annotated[int | None, None]
    kind: Annotated[str | None, None]
    front_end: Annotated[Extractor | None, None]
    checkpoint: Annotated[PathLike | None, None]


@public
def train(
    data: Data,
    task: PathLike | Task | Labels | None = None,
    *,
    labels: Labels | None = None,
    system: str = "gmm",
    speakers: Iterable[Any] | None = None,
    rate: int | None = None,
    dev: Data = (),
    priors: str | None = None,
    config: Paths = (),
    channel: Channel = None,
    use_feats: bool = False,
    **settings: Annotated[Any, TrainingOptions],
) -> Model:
    """Train on data directories, utterances or a DataFrame for a `task`, or on a list of recordings and their labels.

    `labels`, which may stand in the place of `task`, are genders, ages in years, or classes. A dict names several
    lists, of which the first is the task unless one is given. Without `speakers`, they are told by voice.
    `rate` is that of arrays of samples. Where there are none, it is the rate to analyse at.
    `config` is an HCopy config or Kaldi's mfcc.conf, as the front end. Ready-made features are taken to come from it.
    `prototype` is an HTK prototype, which gives the gmm system its states and transitions.
    `settings` are the system's, which `gmmrec info --system NAME` lists.
    Raises DataError for unusable lists, labels or audio, and UsageError for a wrong setting.
    """
    named = TrainingOptions.__optional_keys__
    settings = {name: value for name, value in settings.items() if value is not None or name not in named}
    if not (config or "front_end" in settings):  # Those bring settings of their own.
        _require_no_slip(settings, system)
    if "checkpoint" in settings:
        settings["checkpoint"] = Path(settings["checkpoint"])
    runtime = Runtime(**{field.name: settings.pop(field.name) for field in fields(Runtime) if field.name in settings})
    task, lists = _task_and_labels(task, labels)
    data, dev = (list(part) if isinstance(part, Iterator) else part for part in (data, dev))
    learn, held = as_utterances(data, lists, speakers, rate), as_utterances(dev, rate=rate)
    if lists or is_table(data):
        rate = None if holds_bare_samples(data) else rate
    settings |= {} if rate is None else {"rate": rate}
    return train_with(learn, task, system, held, priors, config, channel, use_feats, settings, runtime)


def train_with(
    data: Data, task: PathLike | Task, system: str, dev: Data, priors: str | None,
    config: Paths, channel: Channel, use_feats: bool, settings: dict[str, Any],
    runtime: Runtime,
) -> Model:  # fmt: skip
    """`train` with the settings apart, so that no name given to --set can be taken for another argument."""
    from gmmrec.training.pipeline import train_model

    learn, held = as_utterances(data), as_utterances(dev)
    learn, held = (select_voices(part, channel, use_feats, runtime) for part in (learn, held))
    if "prototype" in settings:
        settings = _with_prototype(settings, system)
    if not config:
        return with_methods(train_model(learn, task, system, held, priors, settings, runtime))
    from gmmrec.interop.configs import leaves_rate_open

    model = train_model(
        learn, task, system, held, priors, _with_config(settings, config, system, learn, runtime), runtime
    )
    rate_is_known = "rate" in settings or any(utterance.audio for utterance in learn) or not leaves_rate_open(config)
    return with_methods(model if rate_is_known else with_assumed_rate(model))


def _task_and_labels(task: Any, labels: Labels | None) -> tuple[PathLike | Task, dict[str, Any]]:
    if isinstance(task, str | os.PathLike | Task):
        is_label = isinstance(task, str) and (task in PARSERS or not find_grouping(task))
        return task, {} if labels is None else named_labels(labels, [str(task)] if is_label else [])
    if (task is None) == (labels is None) or not (lists := named_labels(task if labels is None else labels)):
        raise UsageError("give a task, such as gender, or a label for each recording")
    return min(lists, key=lambda name: name in ("speaker", "speakers")), lists


def _require_no_slip(settings: dict[str, Any], system: str) -> None:
    """Catch a misspelt keyword of `train` itself. Other names wait for the front end, which the data may decide."""
    own, known = inspect.signature(train).parameters, flatten(Recogniser.member(system).Settings())
    for name in sorted(settings.keys() - own.keys() - known.keys()):
        if nearest_name(name, [*own, *known]) in own:
            require_known([name], [*dict.fromkeys([*own, *known])], "train")


def _with_prototype(settings: dict[str, Any], system: str) -> dict[str, Any]:
    """The model keeps the prototype's transitions as a setting, and nothing of its file."""
    from gmmrec.interop.htk.mmf import read_prototype

    others = dict(settings)
    path = others.pop("prototype")
    if system != "gmm":
        raise UsageError(f"the system {system} has no states, so it takes no prototype")
    return others | {"transitions": read_prototype(str(path)).tolist()}


def _with_config(
    options: dict[str, Any],
    config: Paths,
    system: str,
    utterances: list[Utterance],
    runtime: Runtime,
) -> dict[str, Any]:
    from gmmrec.interop.configs import read_front_end

    if "front_end" in options:
        raise UsageError("give a config or a front_end, not both")
    others = dict(options)
    if not str(rate := others.pop("rate", 0)).isdecimal():
        raise UsageError(f"the rate is a whole number of Hz, got {rate!r}")
    front_end = read_front_end(config, int(rate) or None, utterances=utterances, allow_commands=runtime.allow_commands)
    if field_types(Recogniser.member(system).Settings)["front_end"] not in (Extractor, type(front_end)):
        raise UsageError(f"the system {system} has a front end of its own, so it takes no config")
    return others | {"front_end": front_end}
