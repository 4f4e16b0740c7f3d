"""The Python interface. Each function is also `gmmrec.NAME`, and mirrors the command of the same name.

`channel` is a number from 1, or "each" to treat every channel as a speaker of its own; without it they are mixed down.
`use_feats` reads a data directory's feats.scp even where it has audio.
"""

import os
from collections.abc import Iterable
from dataclasses import fields
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gmmrec.corpus.datadir.reading import read_data
from gmmrec.corpus.inputs.resolving import Channel, is_one_input, read_inputs, select_sources
from gmmrec.corpus.task import Task
from gmmrec.corpus.utterance import Utterance
from gmmrec.errors import UsageError
from gmmrec.features.extractor import Extractor
from gmmrec.inference.prediction import Prediction, predict_utterances
from gmmrec.model.assumed_rate import require_fitting_rate, with_assumed_rate
from gmmrec.model.model import Model, as_model
from gmmrec.runtime.options import Runtime
from gmmrec.runtime.storage.files import PathLike, Paths
from gmmrec.runtime.storage.records import field_types
from gmmrec.systems.base import Recogniser

if TYPE_CHECKING:
    from gmmrec.evaluation.summary import Evaluation

Data = PathLike | Iterable[PathLike | Utterance]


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
    **options: Any,
) -> Model:
    """Train on data directories. `options` are the system's settings (mixtures=20, mmi=0...) and those of Runtime.

    `config` is an HCopy config or Kaldi's mfcc.conf, as the front end. Ready-made features are taken to come from it.
    Raises DataError for unusable lists, labels or audio, and UsageError for a wrong setting.
    """
    runtime = Runtime(**{field.name: options.pop(field.name) for field in fields(Runtime) if field.name in options})
    return train_with(data, task, system, dev, priors, config, channel, use_feats, options, runtime)


def train_with(
    data: Data, task: PathLike | Task, system: str, dev: Data, priors: str | None,
    config: Paths, channel: Channel, use_feats: bool, settings: dict[str, Any],
    runtime: Runtime,
) -> Model:  # fmt: skip
    """`train` with the settings apart, so that no name given to --set can be taken for another argument."""
    from gmmrec.training.pipeline import train_model

    learn, held = _utterances(data), _utterances(dev)
    learn, held = (select_sources(part, channel, use_feats, runtime) for part in (learn, held))
    if not config:
        return train_model(learn, task, system, held, priors, settings, runtime)
    from gmmrec.interop.configs import leaves_rate_open

    model = train_model(
        learn, task, system, held, priors, _with_config(settings, config, system, learn, runtime), runtime
    )
    rate_is_known = "rate" in settings or any(utterance.audio for utterance in learn) or not leaves_rate_open(config)
    return model if rate_is_known else with_assumed_rate(model)


def predict(
    inputs: Any,
    model: Model | PathLike = "default",
    *,
    rate: int | None = None,
    per_speaker: bool = False,
    channel: Channel = None,
    use_feats: bool = False,
    **runtime: Any,
) -> Prediction | list[Prediction]:
    """One Prediction for a file (its path, its bytes, or open), or an array or tensor with its `rate`.

    A list for several of those, for a folder, script file or archive, and with channel="each". A recording that cannot
    be read gets the status `error`, and raises nothing.
    """
    if isinstance(inputs, Model) or isinstance(model, Real):
        raise UsageError("the arguments are predict(audio, model, rate=HZ)")
    single = is_one_input(inputs)
    model, where = as_model(model), Runtime(**runtime)
    utterances = sources_for(model, read_inputs([inputs] if single else inputs, rate), channel, use_feats, where)
    predictions = list(predict_utterances(model, utterances, where, per_speaker))
    is_collection = isinstance(inputs, str | os.PathLike) and (
        Path(inputs).is_dir() or Path(inputs).suffix.lower() in (".scp", ".ark")
    )
    return predictions[0] if single and not is_collection and str(channel).lower() != "each" else predictions


def evaluate(
    model: Model | PathLike,
    data: Data,
    *,
    snr: float | None = None,
    allow_seen_speakers: bool = False,
    channel: Channel = None,
    use_feats: bool = False,
    **runtime: Any,
) -> "Evaluation":
    """Score labelled data directories, with white noise added at `snr` dB if that is given.

    Raises DataError for wrong labels, and for speakers that the model was trained on.
    """
    from gmmrec.audio.noise import AddedNoise
    from gmmrec.evaluation.outcomes import run_trial
    from gmmrec.evaluation.summary import Evaluation

    model, where = as_model(model), Runtime(**runtime)
    utterances = sources_for(model, _utterances(data), channel, use_feats, where)
    if snr is not None:
        if not (model.recogniser.front_end.reads_audio and all(utterance.audio for utterance in utterances)):
            raise UsageError("noise cannot be added to ready-made features")
        noise = AddedNoise(snr)
        utterances = [utterance._replace(effect=noise) for utterance in utterances]
    return Evaluation(model, run_trial(model, utterances, where, allow_seen_speakers), snr)


def sources_for(
    model: Model, utterances: list[Utterance], channel: Channel, use_feats: bool, runtime: Runtime
) -> list[Utterance]:
    """`select_sources`, refusing what the model cannot be given."""
    if channel is not None and not model.recogniser.front_end.reads_audio:
        raise UsageError("this model takes ready-made features, which have no channels to choose from")
    selected = select_sources(utterances, channel, use_feats, runtime)
    require_fitting_rate(model, (utterance.audio for utterance in selected), runtime.allow_commands)
    return selected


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


def _utterances(data: Data) -> list[Utterance]:
    items = [data] if isinstance(data, str | os.PathLike) else list(data)
    given = [item for item in items if isinstance(item, Utterance)]
    return read_data(item for item in items if not isinstance(item, Utterance)) + given
