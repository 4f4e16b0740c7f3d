"""torchaudio-style datasets, whose items are tuples that start with a waveform and its rate."""

import operator
import threading
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from gmmrec.audio.sources import Waveform
from gmmrec.corpus.inputs.recordings import label_text
from gmmrec.corpus.inputs.resolving import is_waveform, read_inputs
from gmmrec.corpus.utterance import Label, Utterance
from gmmrec.errors import DataError, UsageError

Field = int | Callable[[Any], Any]


def read_dataset(dataset: Any, name: str | None = None, **fields: Field) -> list[Utterance]:
    """The items as utterances, for `train`, `evaluate` and `predict`.

    Each keyword gives `id`, `speaker` or a label such as `age` or `gender`: its place in the tuple, or a function of
    the tuple. Without `speaker`, every item is its own. `name` starts the ids that are made up, and is by default the
    dataset's class. A dataset with a length is read once here and again as its audio is needed, so none is held.
    """
    name = name or type(dataset).__name__
    indexed = hasattr(dataset, "__len__") and hasattr(dataset, "__getitem__")
    getters = {key: field if callable(field) else operator.itemgetter(field) for key, field in fields.items()}
    labels, lock, utterances = _Labels(name, {key: {} for key in getters}), threading.Lock(), {}
    for index, item in enumerate(map(dataset.__getitem__, range(len(dataset))) if indexed else dataset):
        source = _waveform(item, f"{name}[{index}]")
        try:
            texts = {key: label_text(get(item)) for key, get in getters.items()}
        except LookupError as error:
            raise UsageError(f"{name}[{index}] has {len(item)} fields, and lacks one that was named: {error}") from None
        key = texts.get("id") or f"{name}-{index}"
        if key in utterances:
            raise DataError(f"{name}[{index}]: duplicate id {key}")
        if indexed:
            source = Waveform(_ItemSamples(dataset, index, source.samples.shape, lock), source.rate)  # type: ignore[arg-type]
        speaker = texts.get("speaker")
        utterances[key] = Utterance(key, speaker or key, source, labels=labels, speaker_named=bool(speaker))
        for label, text in texts.items():
            labels.lists[label][key] = Label(text, f"{name}[{index}]", key)
    return list(utterances.values())


def _waveform(item: Any, where: str) -> Waveform:
    if not is_waveform(item):
        raise UsageError(f"{where}: expected a tuple (waveform, rate, ...), got {type(item).__name__}")
    return read_inputs([item])[0].audio  # type: ignore[return-value]


@dataclass(frozen=True, eq=False)
class _ItemSamples:
    """Stands in for an item's samples until NumPy asks for them."""

    dataset: Any
    index: int
    shape: tuple[int, ...]
    lock: Any = field(repr=False)  # Datasets are written for worker processes, not for threads.

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        with self.lock:
            item = self.dataset[self.index]
        return np.asarray(_waveform(item, f"item {self.index}").samples, dtype)


@dataclass(frozen=True, eq=False)
class _Labels:
    name: str
    lists: Mapping[str, dict[str, Label]]

    def __str__(self) -> str:
        return self.name

    @property
    def label_keys(self) -> dict[str, bool]:
        return {key: False for key in self.lists if key not in ("id", "speaker")}

    def label(self, key: str, utterance: Utterance) -> Label | None:
        return self.lists[key][utterance.id] if key in self.lists else None
