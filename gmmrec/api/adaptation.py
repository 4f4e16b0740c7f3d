"""The arguments of `gmmrec.adapt`."""

import hashlib
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Unpack

from gmmrec.api.data import Data, Labels, as_utterances, named_labels, sources_for
from gmmrec.corpus.inputs.resolving import Channel
from gmmrec.model.model import Model, as_model, model_file
from gmmrec.runtime.keywords import public
from gmmrec.runtime.options import Runtime, RuntimeOptions
from gmmrec.runtime.storage.files import PathLike


@public
def adapt(
    model: Model | PathLike,
    data: Data,
    labels: Labels | None = None,
    *,
    speakers: Iterable[Any] | None = None,
    rate: int | None = None,
    allow_seen_speakers: bool = False,
    allow_unnamed_speakers: bool = False,
    channel: Channel = None,
    use_feats: bool = False,
    **options: Unpack[RuntimeOptions],
) -> Model:
    from gmmrec.corpus.folds import require_named_speakers
    from gmmrec.training.adaptation.pipeline import adapt_model

    parent, runtime = as_model(model), Runtime.of(options)
    named = {} if labels is None else named_labels(labels, parent.task.keys)
    utterances = as_utterances(data, named, speakers, rate)
    if not allow_unnamed_speakers:
        require_named_speakers(utterances, "--allow-unnamed-speakers")
    utterances = sources_for(parent, utterances, channel, use_feats, runtime)
    return adapt_model(parent, *_identify(model), utterances, runtime, allow_seen_speakers)


def _identify(model: Model | PathLike) -> tuple[str, str]:
    """A name without its folder, and the checksum of the model's file: for one in memory, of what `save` writes."""
    if not isinstance(model, Model):
        return Path(model).name, hashlib.sha256(model_file(model).read_bytes()).hexdigest()
    with tempfile.TemporaryDirectory() as folder:
        model.save(file := Path(folder) / "model")
        return f"{model.recogniser.tag} for {model.task.name}", _identify(file)[1]
