"""`gmmrec.measure` and `gmmrec.speaker_vectors`. Neither leaves anything in the feature cache."""

from dataclasses import replace
from typing import Any, Unpack

from gmmrec.api.data import as_inputs, sources_for
from gmmrec.corpus.inputs.resolving import Channel
from gmmrec.features.channels.selection import select_voices
from gmmrec.inference.measurement import SpeakerVectors, embed_utterances, measure_utterances
from gmmrec.model.model import Model, as_model
from gmmrec.runtime.keywords import public
from gmmrec.runtime.options import Runtime, RuntimeOptions
from gmmrec.runtime.storage.files import PathLike


@public
def measure(
    inputs: Any,
    *,
    rate: int | None = None,
    per_speaker: bool = False,
    channel: Channel = None,
    **options: Unpack[RuntimeOptions],
) -> list[dict[str, Any]]:
    """Pitch, jitter, shimmer, harmonicity, spectral slope, rate and pauses: a dict for each recording or speaker.

    It takes the inputs of `predict`, and gives what `pandas.DataFrame` takes. A recording that cannot be read gets the
    status `error`, and raises nothing.
    """
    runtime = replace(Runtime.of(options), cache=False)
    return measure_utterances(select_voices(as_inputs(inputs, rate), channel, False, runtime), runtime, per_speaker)


@public
def speaker_vectors(
    inputs: Any,
    model: Model | PathLike = "default",
    *,
    rate: int | None = None,
    per_speaker: bool = False,
    channel: Channel = None,
    **options: Unpack[RuntimeOptions],
) -> SpeakerVectors:
    """The `ids` of the rows that `measure` gives, and `vectors` (N, D) in which the model describes their voices.

    Raises UsageError if the model's system has none, and DataError if no input has speech.
    """
    model, runtime = as_model(model), replace(Runtime.of(options), cache=False)
    utterances = sources_for(model, as_inputs(inputs, rate), channel, False, runtime)
    return embed_utterances(model.recogniser, utterances, runtime, per_speaker)
