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
    utterances: Sequence[Utterance], channel: int | str | None, allow_commands: bool = False
) -> list[Utterance]:
    """Apply `--channel`: a number from 1, "each", or None to mix down. A segment that names its channel keeps it.

    With "each", an utterance with several channels becomes ID-ch1, ID-ch2..., by SPEAKER-ch1, SPEAKER-ch2...
    """
    if channel is None:
        return list(utterances)
    text = str(channel).lower()
    if text != "each" and not (text.isdecimal() and int(text) >= 1):
        raise UsageError(f"the channel is a number from 1, or each; got {channel}")
    reader = Reader(TELEPHONE_RATE, lambda message: None, allow_commands)

    @cache  # The segments of a recording get the same objects, so that it is still decoded once for all of them.
    def sides(source: Source) -> list[Source]:
        if source.channel:
            return [source]
        if text != "each":
            return [replace(source, channel=int(text))]
        try:
            source = _rereadable(source)
            count = reader.count_channels(source)
        except (AudioError, OSError):
            count = 1  # Whoever reads it will report why.
        return [source] if count == 1 else [replace(source, channel=number) for number in range(1, count + 1)]

    selected = []
    for utterance in utterances:
        if utterance.audio is None:
            raise UsageError(f"{utterance.id} has features but no audio, so it has no channels to choose from")
        found = sides(utterance.audio)
        for side in found:
            mark = f"-ch{side.channel}" if len(found) > 1 else ""
            selected.append(utterance._replace(id=utterance.id + mark, speaker=utterance.speaker + mark, audio=side))
    return selected


def _rereadable(source: Source) -> Source:
    if isinstance(source, Recording) and not source.headerless and Path(source.path).is_fifo():
        with Path(source.path).open("rb") as pipe:
            return capture(pipe, source.path)
    return source
