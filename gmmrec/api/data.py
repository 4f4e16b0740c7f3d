"""What a caller hands over as data, as utterances."""

import os
from collections.abc import Iterable

from gmmrec.corpus.datadir.reading import read_data
from gmmrec.corpus.inputs.resolving import Channel, select_sources
from gmmrec.corpus.utterance import Utterance
from gmmrec.errors import UsageError
from gmmrec.model.assumed_rate import require_fitting_rate
from gmmrec.model.model import Model
from gmmrec.runtime.options import Runtime
from gmmrec.runtime.storage.files import PathLike

Data = PathLike | Iterable[PathLike | Utterance]


def as_utterances(data: Data) -> list[Utterance]:
    items = [data] if isinstance(data, str | os.PathLike) else list(data)
    given = [item for item in items if isinstance(item, Utterance)]
    return read_data(item for item in items if not isinstance(item, Utterance)) + given


def sources_for(
    model: Model, utterances: list[Utterance], channel: Channel, use_feats: bool, runtime: Runtime
) -> list[Utterance]:
    """`select_sources`, refusing what the model cannot be given."""
    if channel is not None and not model.recogniser.front_end.reads_audio:
        raise UsageError("this model takes ready-made features, which have no channels to choose from")
    selected = select_sources(utterances, channel, use_feats, runtime)
    require_fitting_rate(model, (utterance.audio for utterance in selected), runtime.allow_commands)
    return selected
