"""Choosing channels, since a call has one person on each."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from gmmrec.audio.reading import TELEPHONE_RATE, Reader
from gmmrec.audio.sources import Recording, Source, capture
from gmmrec.corpus.utterance import Utterance
from gmmrec.errors import AudioError, UsageError


def select_channels(
    utterances: Sequence[Utterance], channel: int | str, allow_commands: bool = False
) -> list[Utterance]:
    """Apply `--channel`: a number from 1, "each", or "mix". A segment that names its channel keeps it.

    With "each", an utterance with several channels becomes ID-ch1, ID-ch2..., by SPEAKER-ch1, SPEAKER-ch2...
    """
    if (text := str(channel).lower()) == "mix":
        return list(utterances)
    if text != "each" and not (text.isdecimal() and int(text) >= 1):
        raise UsageError(f"the channel is a number from 1, or each, or mix; got {channel}")
    reader = Reader(TELEPHONE_RATE, lambda message: None, allow_commands)

    @cache  # The segments of a recording get the same objects, so that it is still decoded once for all of them.
    def sides(source: Source) -> list[Source]:
        if source.channel:
            return [source]
        if text != "each":
            return [replace(source, channel=int(text))]
        try:
            source = rereadable(source)
            count = reader.count_channels(source)
        except AudioError, OSError:
            count = 1  # Whoever reads it will report why.
        return [source] if count == 1 else [replace(source, channel=number) for number in range(1, count + 1)]

    selected: list[Utterance] = []
    for utterance in utterances:
        if utterance.audio is None:
            raise UsageError(f"{utterance.id} has features but no audio, so it has no channels to choose from")
        found = sides(utterance.audio)
        selected += map(utterance.as_side, found) if len(found) > 1 else [utterance._replace(audio=found[0])]
    return selected


def rereadable(source: Source) -> Source:
    """A named pipe as its content, since it can be read only once."""
    if isinstance(source, Recording) and not source.headerless and _is_pipe(source.path):
        with Path(source.path).open("rb") as pipe:
            return capture(pipe, source.path)
    return source


def _is_pipe(path: str) -> bool:
    try:
        return Path(path).is_fifo()
    except OSError:
        return False
