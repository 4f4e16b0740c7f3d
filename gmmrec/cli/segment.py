import json
import logging
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from gmmrec.cli.options import model_option, runtime_options
from gmmrec.formats.tables import csv_line, plain_table

if TYPE_CHECKING:
    from gmmrec.inference.segmentation import Segmentation

logger = logging.getLogger(__name__)


@click.command("segment")
@click.argument("audio")
@model_option
@click.option(
    "--format",
    "style",
    type=click.Choice(["table", "jsonl", "csv", "rttm", "textgrid"], case_sensitive=False),
    default="table",
    show_default=True,
)
@click.option("--totals", is_flag=True, help="Print only each label's speaking time, as a table, jsonl or csv.")
@click.option(
    "--min-pause", type=float, metavar="SECONDS", help="A shorter pause within a turn is part of it. [default: 0.8]"
)
@runtime_options
def command(audio: str, model: str, style: str, totals: bool, min_pause: float | None, runtime: dict[str, Any]) -> None:
    """Find who speaks when in a long recording, by gender.

    AUDIO is an audio file, or - for standard input. A model that does not know gender gives its own classes.
    """
    from gmmrec.inference.segmentation import segment

    if totals and style in ("rttm", "textgrid"):
        raise click.UsageError(f"--totals has no {style} form: use table, jsonl or csv")
    pause: dict[str, Any] = {} if min_pause is None else {"min_pause": min_pause}
    found = segment(audio, model, **pause, **runtime)
    records = _totals(found) if totals else [each.as_json() for each in found]
    lines: Iterable[str]
    if style == "table":
        lines = [_totals_table(found)] if totals else [_segments_table(found), "", _totals_table(found)]
    elif style == "jsonl":
        lines = map(json.dumps, records)
    elif style == "csv":
        lines = map(csv_line, [records[0], *(record.values() for record in records)])
    else:
        lines = found.textgrid_lines() if style == "textgrid" else found.rttm_lines(Path(audio).stem)
    for line in lines:
        click.echo(line)
    if style != "table" and not totals:
        logger.info("%s", _totals_table(found))


def _totals(found: "Segmentation") -> list[dict[str, Any]]:
    """Each label's seconds, and its share of all the speech."""
    *speaking, (silent, silent_seconds) = found.totals.items()
    spoken = sum(seconds for _, seconds in speaking) or 1
    records = [{"label": label, "seconds": seconds, "share": round(seconds / spoken, 4)} for label, seconds in speaking]
    return [*records, {"label": silent, "seconds": silent_seconds, "share": None}]


def _totals_table(found: "Segmentation") -> str:
    rows = (
        [total["label"], _clock(total["seconds"]), None if total["share"] is None else f"{100 * total['share']:.1f} %"]
        for total in _totals(found)
    )
    return plain_table(["label", "total", "of speech"], rows)


def _segments_table(found: "Segmentation") -> str:
    return plain_table(
        ["start", "end", "label"], ([_clock(each.start), _clock(each.end), each.label] for each in found)
    )


def _clock(seconds: float) -> str:
    minutes, hundredths = divmod(round(seconds * 100), 6000)
    return f"{minutes // 60}:{minutes % 60:02d}:{hundredths / 100:05.2f}"
