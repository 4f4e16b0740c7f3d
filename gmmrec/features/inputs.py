"""What is read of each input: its audio, one channel of that, or its ready-made features.

Everything beyond plain audio is imported when it is asked for, so that `predict` starts no later for it.
"""

import os
from collections.abc import Iterable
from typing import Any

from gmmrec.corpus.inputs import read_inputs
from gmmrec.corpus.paths import AUDIO_SUFFIXES
from gmmrec.corpus.utterance import Utterance
from gmmrec.errors import UsageError
from gmmrec.runtime.options import Runtime

Channel = int | str | None

_ONLY_AUDIO = tuple(AUDIO_SUFFIXES - {".htk"})


def gather_inputs(inputs: Iterable[Any], rate: int | None = None) -> list[Utterance]:
    """Audio or features in any form."""
    items = list(inputs)
    paths = (os.fspath(item).lower() for item in items if isinstance(item, str | os.PathLike))
    if all(path == "-" or path.endswith(_ONLY_AUDIO) for path in paths):
        return read_inputs(items, rate)
    from gmmrec.features.stored_inputs import read_any_inputs

    return read_any_inputs(items, rate)


def select_sources(utterances: list[Utterance], channel: Channel, use_feats: bool, runtime: Runtime) -> list[Utterance]:
    """Apply `channel` and `use_feats`."""
    if channel is not None:
        from gmmrec.corpus.channels import select_channels

        if use_feats:
            raise UsageError("ready-made features have no channels to choose from")
        return select_channels(utterances, channel, runtime.allow_commands)
    if use_feats:
        from gmmrec.features.stored import without_audio

        return without_audio(utterances)
    return utterances
