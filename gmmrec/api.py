"""The Python interface. Each function is also `gmmrec.NAME`, and mirrors the command of the same name."""

import os
from collections.abc import Iterable
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gmmrec.corpus.datadir import read_data
from gmmrec.corpus.inputs import is_waveform, read_inputs
from gmmrec.corpus.task import Task
from gmmrec.corpus.utterance import Utterance
from gmmrec.errors import UsageError
from gmmrec.runtime.options import Runtime
from gmmrec.systems.model import Model, load
from gmmrec.systems.prediction import Prediction, predict_utterances

if TYPE_CHECKING:
    from gmmrec.evaluation.summary import Evaluation

PathLike = str | os.PathLike[str]
Data = PathLike | Iterable[PathLike | Utterance]


def train(
    data: Data, task: PathLike | Task, *, system: str = "gmm", dev: Data = (), priors: str | None = None, **options: Any
) -> Model:
    """Train on data directories. `options` are the system's settings (mixtures=20, mmi=0...) and those of Runtime.

    Raises DataError for unusable lists, labels or audio, and UsageError for a wrong setting.
    """
    from gmmrec.systems.training import train_model

    runtime = Runtime(**{field.name: options.pop(field.name) for field in fields(Runtime) if field.name in options})
    return train_model(_utterances(data), task, system, _utterances(dev), priors, options, runtime)


def predict(
    inputs: Any,
    model: Model | PathLike = "default",
    *,
    rate: int | None = None,
    per_speaker: bool = False,
    **runtime: Any,
) -> Prediction | list[Prediction]:
    """One Prediction for a file, its bytes, or an array or tensor with its `rate`; a list for several, or a folder.

    A recording that cannot be read gets the status `error`, and raises nothing.
    """
    _refuse_swapped(inputs)
    single = (
        isinstance(inputs, str | bytes | os.PathLike | Utterance) or hasattr(inputs, "shape") or is_waveform(inputs)
    )
    utterances = read_inputs([inputs] if single else inputs, rate)
    predictions = list(predict_utterances(_model(model), utterances, Runtime(**runtime), per_speaker))
    is_folder = isinstance(inputs, str | os.PathLike) and Path(inputs).is_dir()
    return predictions[0] if single and not is_folder else predictions


def evaluate(
    model: Model | PathLike, data: Data, *, snr: float | None = None, allow_seen_speakers: bool = False, **runtime: Any
) -> "Evaluation":
    """Score labelled data directories, with white noise added at `snr` dB if that is given.

    Raises DataError for wrong labels, and for speakers that the model was trained on.
    """
    from gmmrec.audio.noise import AddedNoise
    from gmmrec.evaluation.outcomes import run_trial
    from gmmrec.evaluation.summary import Evaluation

    model, utterances = _model(model), _utterances(data)
    if snr is not None:
        noise = AddedNoise(snr)
        utterances = [utterance._replace(effect=noise) for utterance in utterances]
    return Evaluation(model, run_trial(model, utterances, Runtime(**runtime), allow_seen_speakers), snr)


def _refuse_swapped(inputs: Any) -> None:
    if isinstance(inputs, Model):
        raise UsageError("the audio comes first: predict(audio, model)")


def _model(model: Model | PathLike) -> Model:
    return model if isinstance(model, Model) else load(model)


def _utterances(data: Data) -> list[Utterance]:
    items = [data] if isinstance(data, str | os.PathLike) else list(data)
    given = [item for item in items if isinstance(item, Utterance)]
    return read_data(item for item in items if not isinstance(item, Utterance)) + given
