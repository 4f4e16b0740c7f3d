"""`gmmrec.train`."""

from dataclasses import fields
from typing import Annotated, Any

from gmmrec.api.data import Data, as_utterances
from gmmrec.api.model import Model, with_methods
from gmmrec.corpus.inputs.resolving import Channel, select_sources
from gmmrec.corpus.task import Task
from gmmrec.corpus.utterance import Utterance
from gmmrec.errors import UsageError
from gmmrec.features.extractor import Extractor
from gmmrec.model.assumed_rate import with_assumed_rate
from gmmrec.runtime.keywords import public
from gmmrec.runtime.options import Runtime, RuntimeOptions
from gmmrec.runtime.storage.files import PathLike, Paths
from gmmrec.runtime.storage.records import field_types
from gmmrec.systems.base import Recogniser


@public
def train(
    data: Data,
    task: PathLike | Task,
    *,
    system: str = "gmm",
    dev: Data = (),
    priors: str | None = None,
    config: Paths = (),
    channel: Channel = None,
    use_feats: bool = False,
    **options: Annotated[Any, RuntimeOptions],
) -> Model:
    """Train on data directories. `options` are the system's settings (mixtures=20, mmi=0...) and those of Runtime.

    `config` is an HCopy config or Kaldi's mfcc.conf, as the front end. Ready-made features are taken to come from it.
    Raises DataError for unusable lists, labels or audio, and UsageError for a wrong setting.
    """
    runtime = Runtime.of({field.name: options.pop(field.name) for field in fields(Runtime) if field.name in options})
    return train_with(data, task, system, dev, priors, config, channel, use_feats, options, runtime)


def train_with(
    data: Data, task: PathLike | Task, system: str, dev: Data, priors: str | None,
    config: Paths, channel: Channel, use_feats: bool, settings: dict[str, Any],
    runtime: Runtime,
) -> Model:  # fmt: skip
    """`train` with the settings apart, so that no name given to --set can be taken for another argument."""
    from gmmrec.training.pipeline import train_model

    learn, held = as_utterances(data), as_utterances(dev)
    learn, held = (select_sources(part, channel, use_feats, runtime) for part in (learn, held))
    if not config:
        return with_methods(train_model(learn, task, system, held, priors, settings, runtime))
    from gmmrec.interop.configs import leaves_rate_open

    model = train_model(
        learn, task, system, held, priors, _with_config(settings, config, system, learn, runtime), runtime
    )
    rate_is_known = "rate" in settings or any(utterance.audio for utterance in learn) or not leaves_rate_open(config)
    return with_methods(model if rate_is_known else with_assumed_rate(model))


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
