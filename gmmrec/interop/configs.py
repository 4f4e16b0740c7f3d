"""The front end that either toolkit's configuration files describe."""

from collections.abc import Sequence
from dataclasses import replace

from gmmrec.corpus.inputs.rates import lowest_rate
from gmmrec.corpus.utterance import Utterance
from gmmrec.errors import DataError, UsageError
from gmmrec.features.extractor import Extractor
from gmmrec.features.ready_made.loading import StoredFeatures
from gmmrec.formats.htk.kinds import Kind
from gmmrec.formats.text import numbered_lines
from gmmrec.interop.htk.config import read_config, states_rate
from gmmrec.interop.kaldi.config import is_kaldi_config, read_kaldi_config
from gmmrec.runtime.storage.files import Paths, as_paths


def read_front_end(
    config: Paths,
    rate: int | None = None,
    kind: Kind | None = None,
    dimension: int | None = None,
    utterances: Sequence[Utterance] = (),
    allow_commands: bool = False,
) -> Extractor:
    """From HCopy's configs or Kaldi's. `kind` and `dimension` are a model's, which may add deltas to their features.

    An HCopy config that gives no rate gets that of the `utterances`.
    """
    if not (configs := as_paths(config)):
        return StoredFeatures(dimension or StoredFeatures.dimension, str(kind) if kind else None)
    if not all(map(is_kaldi_config, configs)):
        return read_config(*configs, rate=rate, kind=kind, audio_rate=lowest_rate(utterances, allow_commands))
    if not any(next(numbered_lines(path), None) for path in configs):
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


def leaves_rate_open(config: Paths) -> bool:
    """Whether these are HCopy's configs, and give no SOURCERATE."""
    configs = as_paths(config)
    return not all(map(is_kaldi_config, configs)) and not states_rate(*configs)
