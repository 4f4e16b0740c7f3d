"""The rates at which recordings were sampled, from their headers."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from gmmrec.audio.decoders.opening import decode
from gmmrec.audio.sources import Recording, Source
from gmmrec.corpus.utterance import Utterance
from gmmrec.errors import AudioError

_SAMPLED_RECORDINGS = 8


def native_rates(sources: Iterable[Source | None], allow_commands: bool) -> Iterator[tuple[Source, int]]:
    """A faulty recording is passed over: whoever reads it later reports it."""
    for source in dict.fromkeys(filter(None, sources)):
        if not (isinstance(source, Recording) and Path(source.path).is_fifo()):  # A pipe cannot be read twice.
            with contextlib.suppress(AudioError, OSError), contextlib.ExitStack() as held:
                yield source, decode(source, allow_commands, lambda warning: None, held).rate


def lowest_rate(utterances: Sequence[Utterance], allow_commands: bool) -> int | None:
    """Among a few recordings from all over the list."""
    sources = list(dict.fromkeys(utterance.audio for utterance in utterances if utterance.audio))
    sample = sources[:: max(1, len(sources) // _SAMPLED_RECORDINGS)]
    return min((rate for _, rate in native_rates(sample, allow_commands)), default=None)
