"""Labelled intervals as NIST's RTTM or a Praat TextGrid."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from gmmrec.formats.tables import printable


class Interval(NamedTuple):
    start: float  # seconds
    end: float
    label: str
    channel: int | None = None  # From 1, where each has intervals of its own.


def rttm_lines(turns: Iterable[Interval], recording: str) -> Iterator[str]:
    """One SPEAKER line per turn."""

    def field(text: str) -> str:
        return re.sub(r"\s", "_", printable(text))

    for turn in turns:
        times = f"{turn.start:.3f} {turn.end - turn.start:.3f}"
        yield f"SPEAKER {field(recording)} {turn.channel or 1} {times} <NA> <NA> {field(turn.label)} <NA> <NA>"


def textgrid_lines(intervals: Sequence[Interval], seconds: float, tier: str = "speaker") -> Iterator[str]:
    """Praat's long text format, with an interval tier for each channel, or else one called `tier`."""
    channels = list(dict.fromkeys(interval.channel for interval in intervals))
    span = ["xmin = 0", f"xmax = {seconds}"]
    yield from ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", *span]
    yield from ["tiers? <exists>", f"size = {len(channels)}", "item []:"]
    for number, channel in enumerate(channels, 1):
        yield f"    item [{number}]:"
        name = f"channel {channel}" if channel else tier
        yield from _tier_lines(name, [interval for interval in intervals if interval.channel == channel], span)


def _tier_lines(name: str, intervals: Sequence[Interval], span: list[str]) -> Iterator[str]:
    tier = ['class = "IntervalTier"', f'name = "{name}"', *span, f"intervals: size = {len(intervals)}"]
    yield from (" " * 8 + line for line in tier)
    for number, segment in enumerate(intervals, 1):
        text = printable(segment.label).replace('"', '""')
        yield " " * 8 + f"intervals [{number}]:"
        yield from (
            " " * 12 + line for line in (f"xmin = {segment.start}", f"xmax = {segment.end}", f'text = "{text}"')
        )
