"""Whatever a user may hand over to be labelled, as utterances."""

import logging
import os
import sys
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from gmmrec.audio.sources import Encoded, Recording, Source, Waveform, capture, split_coding
from gmmrec.corpus.datadir.reading import is_data_directory, read_data
from gmmrec.corpus.paths import AUDIO_SUFFIXES, all_files
from gmmrec.corpus.utterance import Utterance
from gmmrec.errors import DataError, UsageError
from gmmrec.runtime.options import Runtime

Channel = int | str | None

_ONLY_AUDIO = tuple(AUDIO_SUFFIXES - {".htk"})
# What usually lies beside recordings, and so needs no mention.
_COMPANIONS = {".csv", ".json", ".lab", ".md", ".pdf", ".phn", ".textgrid", ".tsv", ".txt", ".wrd", ".xlsx"}

logger = logging.getLogger(__name__)


def is_one_input(item: Any) -> bool:
    """Whether `read_inputs` takes this as one input, though it may be iterable."""
    return (
        isinstance(item, str | os.PathLike | bytes | bytearray | Utterance)
        or hasattr(item, "read")
        or _is_samples(item)
        or is_waveform(item)
    )


def read_inputs(inputs: Iterable[Any], rate: int | None = None) -> list[Utterance]:
    """Each input is an audio file, a folder of them, a data directory, "-", an open file, its bytes, or samples.

    Samples are an array, a tensor or a list of numbers, with `rate`, or a tuple that starts with one and its rate.
    Ready-made features are HTK parameter files, folders of them, Kaldi archives and script files.
    """
    utterances: list[Utterance] = []

    def add(name: str, source: Source) -> None:
        utterances.append(Utterance(name, name, source))

    for number, item in enumerate(_with_feature_files(list(inputs))):
        if isinstance(item, Utterance):
            utterances.append(item)
        elif isinstance(item, Source):
            add(str(item), item)
        elif isinstance(item, bytes | bytearray):
            add(str(number), Encoded(bytes(item)))
        elif hasattr(item, "read"):
            add(name := str(getattr(item, "name", number)), capture(item, name))
        elif not isinstance(item, str | os.PathLike):
            add(str(number), _waveform(*item[:2]) if is_waveform(item) else _waveform(item, rate))
        elif isinstance(item, str) and split_coding(item)[0] == "-":
            add(item, replace(capture(sys.stdin.buffer, "standard input"), headerless=split_coding(item)[1]))
        elif not os.path.isdir(item):  # noqa: PTH112 - unlike pathlib, it never raises
            add(os.fspath(item), Recording.parse(os.fspath(item)))
        elif is_data_directory(Path(item)):
            utterances += read_data([item])
        else:
            for path in _recordings_in(Path(item)):
                add(str(path), Recording(str(path)))
    return utterances


def _with_feature_files(items: list[Any]) -> Iterable[Any]:
    """Their readers are imported only if a path may need them, so that `predict` starts no later for them."""
    paths = (os.fspath(item).lower() for item in items if isinstance(item, str | os.PathLike))
    if all(path == "-" or path.endswith(_ONLY_AUDIO) for path in paths):
        return items
    from gmmrec.corpus.inputs.feature_files import expand

    return (found for item in items for found in expand(item))


def select_sources(utterances: list[Utterance], channel: Channel, use_feats: bool, runtime: Runtime) -> list[Utterance]:
    """What is read of each utterance: its audio, one `channel` of that, or with `use_feats` its ready-made features."""
    if channel is not None:
        from gmmrec.corpus.inputs.channels import select_channels

        if use_feats:
            raise UsageError("ready-made features have no channels to choose from")
        return select_channels(utterances, channel, runtime.allow_commands)
    if use_feats:
        if lacking := next((utterance for utterance in utterances if not utterance.features), None):
            raise DataError(f"{lacking.labels or 'the input'}: no feats.scp gives the features of {lacking.id}")
        return [utterance._replace(audio=None) for utterance in utterances]
    return utterances


def _recordings_in(folder: Path) -> list[Path]:
    files = sorted(all_files(folder))
    suffixes = Counter(path.suffix.lower() for path in files)
    if unknown := sorted(suffixes.keys() - AUDIO_SUFFIXES - _COMPANIONS):
        counts = ", ".join(f"{suffix or 'no suffix'} ({suffixes[suffix]})" for suffix in unknown[:10])
        logger.warning("%s: passed over %s; if those files are audio, give them by name", folder, counts)
    if not (recordings := [path for path in files if path.suffix.lower() in AUDIO_SUFFIXES]):
        raise DataError(f"{folder}: the folder has no wav.scp and no audio files")
    return recordings


def _is_samples(item: Any) -> bool:
    if isinstance(item, list):
        return bool(item) and isinstance(item[0], Real)
    return hasattr(item, "shape") and getattr(getattr(item, "dtype", None), "kind", "f") not in "OU"  # Not paths.


def is_waveform(item: Any) -> bool:
    return isinstance(item, tuple) and len(item) >= 2 and _is_samples(item[0]) and not _is_several(item[1])


def _is_several(item: Any) -> bool:
    return isinstance(item, list) or getattr(item, "ndim", 0) > 0


def _waveform(samples: Any, rate: Any) -> Waveform:
    if not _is_samples(samples):
        raise UsageError(f"expected a path, bytes, or an array or tensor of samples, got {type(samples).__name__}")
    if rate is None:
        raise UsageError("samples need their rate: pass rate=, or a tuple (samples, rate)")
    if hasattr(samples, "detach"):  # A PyTorch tensor, perhaps on a GPU or in a type that NumPy lacks.
        samples = (samples.float() if samples.is_floating_point() else samples).detach().cpu()
    return Waveform(np.asarray(samples), int(rate))
