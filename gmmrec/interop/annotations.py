"""A segmentation as NIST's RTTM or a Praat TextGrid."""

import re
from collections.abc import Iterator

from gmmrec.runtime.tables import printable
from gmmrec.systems.scoring import NO_SPEECH
from gmmrec.systems.segmentation import Segmentation


def rttm_lines(segmentation: Segmentation, recording: str) -> Iterator[str]:
    """One SPEAKER line per turn. As is usual in RTTM, time without speech has no line."""

    def field(text: str) -> str:
        return re.sub(r"\s", "_", printable(text))

    for turn in segmentation:
        if turn.label != NO_SPEECH:
            times = f"{turn.start:.3f} {turn.end - turn.start:.3f}"
            yield f"SPEAKER {field(recording)} 1 {times} <NA> <NA> {field(turn.label)} <NA> <NA>"


def textgrid_lines(segmentation: Segmentation) -> Iterator[str]:
    """Praat's long text format, with one interval tier."""
    span = ["xmin = 0", f"xmax = {segmentation.seconds}"]
    yield from ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", *span]
    yield from ["tiers? <exists>", "size = 1", "item []:", "    item [1]:"]
    tier = ['class = "IntervalTier"', 'name = "speaker"', *span, f"intervals: size = {len(segmentation)}"]
    yield from (" " * 8 + line for line in tier)
    for number, segment in enumerate(segmentation, 1):
        text = printable(segment.label).replace('"', '""')
        yield " " * 8 + f"intervals [{number}]:"
        yield from (
            " " * 12 + line for line in (f"xmin = {segment.start}", f"xmax = {segment.end}", f'text = "{text}"')
        )
