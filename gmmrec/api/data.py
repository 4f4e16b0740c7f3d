"""What a caller hands over as data, as utterances."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from gmmrec.corpus.datadir.reading import read_data
from gmmrec.corpus.inputs.recordings import is_table, label_text, named_columns, read_recordings
from gmmrec.corpus.inputs.resolving import Channel, is_one_input, read_inputs, select_sources
from gmmrec.corpus.labels import GENDERS, label_kind, parse_gender
from gmmrec.corpus.utterance import Utterance
from gmmrec.errors import UsageError
from gmmrec.features.channels.selection import select_voices
from gmmrec.model.assumed_rate import require_fitting_rate
from gmmrec.model.model import Model
from gmmrec.runtime.options import Runtime

Data = Any  # Data directories, utterances, a DataFrame, or with labels a list of recordings.
Labels = Iterable[Any] | Mapping[str, Iterable[Any]]  # A value for each recording, or several such lists by name.


def as_utterances(
    data: Data,
    labels: Mapping[str, Iterable[Any]] | None = None,
    speakers: Iterable[Any] | None = None,
    rate: int | None = None,
) -> list[Utterance]:
    """Labelled utterances, to train or evaluate on."""
    if labels or speakers is not None or is_table(data):
        lists = dict(labels or {})
        if "rate" in lists:
            raise UsageError("a label cannot be called rate: rename it, and give the rate of samples as rate=")
        listed = lists.pop("speakers", None)
        return read_recordings(data, rate=rate, speakers=listed if speakers is None else speakers, **lists)
    items = list(data) if isinstance(data, Iterable) and not isinstance(data, str | Utterance) else [data]
    if not all(isinstance(item, str | os.PathLike | Utterance) for item in items):
        raise UsageError("recordings need labels: give a list of them as the next argument, or use read_recordings")
    given = [item for item in items if isinstance(item, Utterance)]
    return read_data(item for item in items if not isinstance(item, Utterance)) + given


def named_labels(labels: Labels, needed: Sequence[str] = ()) -> dict[str, Any]:
    """Lists of labels by name. A single list is the one that is `needed`, or is called gender, age or class."""
    if is_table(labels):
        return named_columns(labels)
    if isinstance(labels, str) or not isinstance(labels, Iterable):
        raise UsageError(f"expected a label for each recording, got {labels!r:.40}")
    if len(needed) > 1:
        raise UsageError(f"this model needs the labels {' and '.join(needed)}: give a dict with a list for each")
    values = list(labels)
    known = [value for value in values if label_text(value)]
    if any(np.ndim(value) for value in known):
        raise UsageError("expected one label for each recording; give several kinds as a dict of lists")
    distinct = {label_text(value).lower() for value in known}
    is_age = getattr(labels, "name", None) == "age" or _are_ages(distinct)
    # One gender may be spelt in two ways, but men, women, boys and girls are four classes.
    is_gender = label_kind(distinct) == "gender" and _as_genders(distinct) == set(GENDERS)
    kind = "gender" if is_gender else "age" if is_age else "class"
    return {needed[0] if needed else kind: values}


def _are_ages(texts: set[str]) -> bool:
    """Numbers, unless they are the codes of classes: 0, 1, 2..., 1, 2, 3..., or any from -1 to 4."""
    try:
        numbers = set(map(float, texts))
    except ValueError:
        return False
    return not any(numbers <= set(codes) for codes in (range(-1, 5), range(len(numbers)), range(1, len(numbers) + 1)))


def are_genders(names: Sequence[str]) -> bool:
    """Whether these are two words, one for each gender."""
    return len(names) == 2 and _as_genders(names) == set(GENDERS)


def _as_genders(names: Iterable[str]) -> set[str]:
    try:
        return set(map(parse_gender, names))
    except ValueError:
        return set()


def as_inputs(inputs: Any, rate: int | None) -> list[Utterance]:
    """Utterances to be labelled, from one input, several, or a DataFrame."""
    if is_table(inputs):
        return read_recordings(inputs, rate=rate)
    has_items = isinstance(inputs, Iterable) or hasattr(inputs, "__getitem__")  # A PyTorch dataset has no __iter__.
    return read_inputs(inputs if has_items and not is_one_input(inputs) else [inputs], rate)


def sources_for(
    model: Model, utterances: list[Utterance], channel: Channel, use_feats: bool, runtime: Runtime
) -> list[Utterance]:
    """`select_voices`, refusing what the model cannot be given."""
    if channel is not None and not model.recogniser.front_end.reads_audio:
        raise UsageError("this model takes ready-made features, which have no channels to choose from")
    select = select_voices if model.recogniser.front_end.reads_audio else select_sources
    selected = select(utterances, channel, use_feats, runtime)
    require_fitting_rate(model, (utterance.audio for utterance in selected), runtime.allow_commands)
    return selected
