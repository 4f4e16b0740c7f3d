"""`gmmrec.predict`, at once or as the answers come."""

import os
from collections.abc import Iterable, Iterator
from numbers import Real
from pathlib import Path
from typing import Any, Unpack

from gmmrec.api.data import as_inputs, sources_for
from gmmrec.corpus.inputs.recordings import is_table
from gmmrec.corpus.inputs.resolving import Channel, is_one_input
from gmmrec.errors import UsageError
from gmmrec.inference.prediction import Prediction, join_channels, predict_utterances
from gmmrec.model.model import Model, as_model, checked_ages
from gmmrec.runtime.keywords import arguments_of, public
from gmmrec.runtime.options import Runtime, RuntimeOptions
from gmmrec.runtime.storage.files import PathLike


@public
def iter_predict(
    inputs: Any,
    model: Model | PathLike = "default",
    *,
    rate: int | None = None,
    per_speaker: bool = False,
    one_speaker: bool = False,
    at_least: float | Iterable[float] = (),
    channel: Channel = None,
    use_feats: bool = False,
    **options: Unpack[RuntimeOptions],
) -> Iterator[Prediction]:
    """As `predict`, but gives each Prediction as soon as it is ready, in the order of the inputs.

    As on the command line, a call gives one for each of its channels.
    """
    if isinstance(inputs, Model) or isinstance(model, Real):
        raise UsageError("the arguments are predict(audio, model, rate=HZ)")
    model, runtime = as_model(model), Runtime.of(options)
    ages, utterances = checked_ages(model.task, at_least), as_inputs(inputs, rate)
    return predict_utterances(
        model, sources_for(model, utterances, channel, use_feats, runtime), runtime, per_speaker, ages, one_speaker
    )


@public
@arguments_of(iter_predict)
def predict(inputs: Any, model: Model | PathLike = "default", **options: Any) -> Prediction | list[Prediction]:
    """One Prediction for a file (its path, its bytes, or open), or an array or tensor with its `rate`.

    A list for several of those, for a folder, script file, archive or DataFrame, and with channel="each". A recording
    that cannot be read gets the status `error`, and raises nothing. A call gets `several_speakers`, with an answer for
    each channel in `speakers`. `at_least` adds the probability that the speaker has reached each of those ages.
    Several people on one channel also get `several_speakers`, unless `one_speaker` says that there is only one.
    """
    predictions = list(iter_predict(inputs, model, **options))
    if str(options.get("channel")).lower() == "each":
        return predictions
    predictions = list(join_channels(predictions))
    is_collection = (
        is_table(inputs)
        or not is_one_input(inputs)
        or (
            isinstance(inputs, str | os.PathLike)
            and (Path(inputs).is_dir() or Path(inputs).suffix.lower() in (".scp", ".ark"))
        )
    )
    return predictions if is_collection else predictions[0]
