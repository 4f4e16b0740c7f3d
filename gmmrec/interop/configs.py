"""The front end that either toolkit's configuration files describe."""

import contextlib
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from gmmrec.audio.decoding import decode
from gmmrec.audio.sources import Recording
from gmmrec.corpus.lists import numbered_lines
from gmmrec.corpus.utterance import Utterance
from gmmrec.errors import AudioError, DataError, UsageError
from gmmrec.features.extractor import Extractor
from gmmrec.features.htk_kinds import Kind
from gmmrec.features.stored import StoredFeatures
from gmmrec.interop.htk_config import read_config
from gmmrec.interop.kaldi_config import is_kaldi_config, read_kaldi_config

PathLike = str | os.PathLike[str]
_SAMPLED_RECORDINGS = 8


def read_front_end(
    config: PathLike | Sequence[PathLike],
    rate: int | None = None,
    kind: Kind | None = None,
    dimension: int | None = None,
    utterances: Sequence[Utterance] = (),
    allow_commands: bool = False,
) -> Extractor:
    """From HCopy's configs or Kaldi's. `kind` and `dimension` are a model's, which may add deltas to their features.

    An HCopy config that gives no rate gets that of the `utterances`.
    """
    if not (configs := [config] if isinstance(config, str | os.PathLike) else list(config)):
        return StoredFeatures(dimension or StoredFeatures.dimension, str(kind) if kind else None)
    if not all(map(is_kaldi_config, configs)):
        return read_config(*configs, rate=rate, kind=kind, audio_rate=_lowest_rate(utterances, allow_commands))
    if not any(next(numbered_lines(Path(path)), None) for path in configs):
        raise DataError(f"{configs[0]}: the file is empty; for Kaldi's defaults, write --sample-frequency=16000 in it")
    front_end = read_kaldi_config(*configs)
    if kind and kind.base != "USER" and not front_end.htk_compat:
        raise UsageError(f"{configs[0]} is Kaldi's, but the models take HTK's {kind}: give the HCopy config")
    if rate not in (None, front_end.rate):
        raise UsageError(
            f"{configs[0]} means {front_end.rate} Hz, not the {rate} Hz given: set --sample-frequency there"
        )
    orders, remainder = divmod(dimension or front_end.num_ceps, front_end.num_ceps)
    return front_end if remainder else replace(front_end, delta_order=orders - 1)


def _lowest_rate(utterances: Sequence[Utterance], allow_commands: bool) -> int | None:
    """Among a few recordings from all over the list. Whoever reads a faulty one later reports it."""
    sources = list(dict.fromkeys(utterance.audio for utterance in utterances if utterance.audio))
    rates = []
    for source in sources[:: max(1, len(sources) // _SAMPLED_RECORDINGS)]:
        if not (isinstance(source, Recording) and Path(source.path).is_fifo()):  # A pipe cannot be read twice.
            with contextlib.suppress(AudioError, OSError), contextlib.ExitStack() as held:
                rates.append(decode(source, allow_commands, lambda warning: None, held).rate)
    return min(rates, default=None)
