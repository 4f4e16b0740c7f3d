import json
import logging
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from gmmrec.cli.options import channel_option, model_option, runtime_options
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
@channel_option
@runtime_options
def command(
    audio: str, model: str, style: str, totals: bool, min_pause: float | None, channel: str | None,
    runtime: dict[str, Any],
) -> None:  # fmt: skip
    """Find who speaks when in a long recording, by gender.

    AUDIO is an audio file, or - for standard input. A model that does not know gender gives its own classes.
    """
    from gmmrec.inference.segmentation import segment

    if totals and style in ("rttm", "textgrid"):
        raise click.UsageError(f"--totals has no {style} form: use table, jsonl or csv")
    pause: dict[str, Any] = {} if min_pause is None else {"min_pause": min_pause}
    found = segment(audio, model, channel=channel, **pause, **runtime)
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
    """Each label's seconds, and its share of all the speech. A call has them for each channel."""
    spoken, records = sum([*found.totals.values()][:-1]) or 1, []
    for channel, part in found.channels.items():
        for label, seconds in part.totals.items():
            share = None if label == found.labels[-1] else round(seconds / spoken, 4)
            records.append({"label": label, "seconds": seconds, "share": share} | _channel(channel))
    return records


def _channel(channel: int | None) -> dict[str, Any]:
    return {"channel": channel} if channel else {}


def _totals_table(found: "Segmentation") -> str:
    rows = [
        _channel(total.get("channel"))
        | {"label": total["label"], "total": _clock(total["seconds"])}
        | {"of speech": None if total["share"] is None else f"{100 * total['share']:.1f} %"}
        for total in _totals(found)
    ]
    return plain_table(list(rows[0]), (list(row.values()) for row in rows))


def _segments_table(found: "Segmentation") -> str:
    rows = [
        _channel(each.channel) | {"start": _clock(each.start), "end": _clock(each.end), "label": each.label}
        for each in found
    ]
    return plain_table(list(rows[0]), (list(row.values()) for row in rows))


def _clock(seconds: float) -> str:
    minutes, hundredths = divmod(round(seconds * 100), 6000)
    return f"{minutes // 60}:{minutes % 60:02d}:{hundredths / 100:05.2f}"
