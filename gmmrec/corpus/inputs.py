"""Whatever a user may hand over to be labelled, as utterances."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from gmmrec.audio.sources import Encoded, Recording, Source, Waveform, capture
from gmmrec.corpus.datadir import is_data_directory, read_data
from gmmrec.corpus.paths import audio_files
from gmmrec.corpus.utterance import Utterance
from gmmrec.errors import DataError, UsageError


def is_waveform(item: Any) -> bool:
    return isinstance(item, tuple) and len(item) >= 2 and hasattr(item[0], "shape")


def read_inputs(inputs: Iterable[Any], rate: int | None = None) -> list[Utterance]:
    """Each input is an audio file, a folder of them, a data directory, "-", a file's bytes, or samples.

    Samples are an array or tensor, with `rate`, or a tuple that starts with one and its rate.
    """
    utterances: list[Utterance] = []

    def add(name: str, source: Source) -> None:
        utterances.append(Utterance(name, name, source))

    for number, item in enumerate(inputs):
        if isinstance(item, Utterance):
            utterances.append(item)
        elif isinstance(item, Encoded):
            add(item.name, item)
        elif isinstance(item, bytes):
            add(str(number), Encoded(item))
        elif not isinstance(item, str | os.PathLike):
            add(str(number), _waveform(*item[:2]) if is_waveform(item) else _waveform(item, rate))
        elif item == "-":
            add("-", capture(sys.stdin.buffer, "standard input"))
        elif not os.path.isdir(item):  # noqa: PTH112 - unlike pathlib, it never raises
            add(os.fspath(item), Recording.parse(os.fspath(item)))
        elif is_data_directory(Path(item)):
            utterances += read_data([item])
        elif files := audio_files(Path(item)):
            for path in files:
                add(str(path), Recording(str(path)))
        else:
            raise DataError(f"{item}: the folder has no wav.scp and no audio files")
    return utterances


def _waveform(samples: Any, rate: Any) -> Waveform:
    if not hasattr(samples, "shape"):
        raise UsageError(f"expected a path, bytes, or an array or tensor of samples, got {type(samples).__name__}")
    if rate is None:
        raise UsageError("samples need their rate: pass rate=, or a tuple (samples, rate)")
    if hasattr(samples, "detach"):  # A PyTorch tensor, perhaps on a GPU or in a type that NumPy lacks.
        samples = (samples.float() if samples.is_floating_point() else samples).detach().cpu()
    return Waveform(np.asarray(samples), int(rate))
