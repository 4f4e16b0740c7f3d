"""Holding the segments and channels that a sheet gives against the recordings' headers."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from gmmrec.audio.cutting import MAX_OVERRUN_SECONDS
from gmmrec.audio.decoders.opening import decode
from gmmrec.audio.reading import TELEPHONE_RATE, Reader
from gmmrec.audio.sources import Recording
from gmmrec.corpus.importers.base import Entry, Findings
from gmmrec.corpus.importers.matching import is_called
from gmmrec.errors import AudioError, raise_problems

# What cannot be read passes here, and `validate` reports it.
_READER = Reader(TELEPHONE_RATE, lambda _: None)


def with_real_channels(entries: Sequence[Entry]) -> list[Entry]:
    """A side of a call gets its channel after its name, unless the call was cut into a file for each side."""
    wanted: dict[str, set[int]] = {}
    sharing: dict[str, set[int]] = {}  # An id column may name the call, and not its side.
    for entry in entries:
        if isinstance(entry.audio, Recording) and entry.audio.channel:
            wanted.setdefault(entry.audio.path, set()).add(entry.audio.channel)
            sharing.setdefault(entry.name, set()).add(entry.audio.channel)
    checked, problems, count = [], [], cache(_count_channels)
    for entry in entries:
        if isinstance(audio := entry.audio, Recording) and (channel := audio.channel):
            channels = count(whole := replace(audio, channel=None))
            if channels == 1 and len(wanted[audio.path]) == 1:
                entry = entry._replace(audio=whole)
            elif channels and channel > channels:
                problems.append(f"{entry.where}: {audio} has no channel {channel}: it has {channels}")
            elif is_called(audio.path, entry.name) or len(sharing[entry.name]) > 1:
                entry = entry._replace(name=f"{entry.name}-ch{channel}")
        checked.append(entry)
    raise_problems(problems)
    return checked


def within_recordings(entries: Sequence[Entry], findings: Findings) -> list[Entry]:
    """Without the segments that run past their recording's end. If many do, the times are in another unit."""
    stated, measured = cache(_stated_seconds), cache(_measured_seconds)
    kept, late, segments = [], [], 0
    for entry in entries:
        if isinstance(audio := entry.audio, Recording) and (entry.start or entry.end):
            segments += 1
            reach = max(entry.start, (entry.end or 0) - MAX_OVERRUN_SECONDS)
            if reach >= stated(audio) and reach >= (seconds := measured(audio)):  # A header may understate.
                late.append((entry.where, f"{entry.end or entry.start:g} s is past the end of {audio}, {seconds:g} s"))
                continue
        kept.append(entry)
    if 2 * len(late) >= segments > 0:
        raise_problems(
            [
                f"{late[0][0]}: {late[0][1]}; {len(late)} of {segments} segments are so. If the times are not seconds, "
                "put their unit in the columns' titles, as in `start (ms)`"
            ]
        )
    for where, _ in late:
        findings.add("segments left out because they run past the end of their recording", where)
    return kept


def _count_channels(audio: Recording) -> int | None:
    try:
        return _READER.count_channels(audio)
    except AudioError:
        return None


def _stated_seconds(audio: Recording) -> float:
    with contextlib.suppress(AudioError, OSError), contextlib.ExitStack() as held:
        return decode(audio, False, _READER.warn, held).seconds or 0
    return 0


def _measured_seconds(audio: Recording) -> float:
    try:
        return _READER.measure(audio).seconds
    except AudioError:
        return float("inf")
