import json
import logging
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from gmmrec.cli.options import TakingAudio, channel_option, model_option, runtime_options
from gmmrec.formats.tables import csv_line, plain_table

if TYPE_CHECKING:
    from gmmrec.inference.segmentation import Segmentation

logger = logging.getLogger(__name__)


@click.command("segment", cls=TakingAudio)
@click.argument("audio")
@model_option
@click.option(
    "--format",
    "style",
    type=click.Choice(["table", "jsonl", "csv", "rttm", "textgrid"], case_sensitive=False),
    default="table",
    show_default=True,
)
@click.option("--speakers", metavar="N|auto", help="Tell people apart: this many, or as many as are found.")
@click.option("--totals", is_flag=True, help="Print only each label's or person's totals, as a table, jsonl or csv.")
@click.option(
    "--min-pause", type=float, metavar="SECONDS", help="A shorter pause within a turn is part of it. [default: 0.8]"
)
@channel_option
@runtime_options
def command(
    audio: str, model: str, style: str, totals: bool, min_pause: float | None, channel: str | None,
    speakers: str | None, runtime: dict[str, Any],
) -> None:  # fmt: skip
    """Find who speaks when in a long recording, by gender or by person.

    AUDIO is an audio file, or - for standard input. A model that does not know gender gives its own classes.
    """
    from gmmrec.inference.segmentation import segment

    if totals and style in ("rttm", "textgrid"):
        raise click.UsageError(f"--totals has no {style} form: use table, jsonl or csv")
    pause: dict[str, Any] = {} if min_pause is None else {"min_pause": min_pause}
    found = segment(audio, model, speakers=speakers, channel=channel, **pause, **runtime)
    records = _totals(found) if totals else [each.as_json() for each in found]
    lines: Iterable[str]
    if style == "table":
        lines = [_totals_table(found)] if totals else [_segments_table(found), "", _totals_table(found)]
    elif style == "jsonl":
        lines = map(json.dumps, records)
    elif style == "csv":
        names = list(dict.fromkeys(name for record in records for name in record))
        names += ["speaker"] * (speakers is not None and "speaker" not in names)
        lines = [csv_line(names), *(csv_line(map(record.get, names)) for record in records)]
    else:
        lines = found.textgrid_lines() if style == "textgrid" else found.rttm_lines(Path(audio).stem)
    for line in lines:
        click.echo(line)
    if style != "table" and not totals:
        logger.info("%s", _totals_table(found))


def _totals(found: Segmentation) -> list[dict[str, Any]]:
    """Each label's or person's seconds, and its share of all the speech. A call has them for each channel."""
    spoken, records = sum([*found.totals.values()][:-1]) or 1, []
    for channel, part in found.channels.items():
        times = part.speaking_times
        for person in part.speakers or ():
            answer = {name: value for name, value in person.as_json().items() if name not in ("id", "status", "label")}
            time = {"seconds": times[person.id], "share": round(times[person.id] / spoken, 4)}
            answer.pop("probabilities", None)
            records.append({"speaker": person.id, "label": person.gender or person.label} | time | answer)
        for label, seconds in [*part.totals.items()][0 if part.speakers is None else -1 :]:
            share = None if label == found.labels[-1] else round(seconds / spoken, 4)
            records.append({"label": label, "seconds": seconds, "share": share} | _channel(channel))
    return records


def _channel(channel: int | None) -> dict[str, Any]:
    return {"channel": channel} if channel else {}


def _totals_table(found: Segmentation) -> str:
    rows = [
        _channel(total.get("channel"))
        | ({"speaker": total.get("speaker")} if found.speakers else {})
        | {"label": total["label"]}
        | ({"age (90 % interval)": _age(total)} if found.speakers and found.speakers[0].age is not None else {})
        | {"total": _clock(total["seconds"])}
        | {"of speech": None if total["share"] is None else f"{100 * total['share']:.1f} %"}
        for total in _totals(found)
    ]
    return plain_table(list(rows[0]), (list(row.values()) for row in rows))


def _segments_table(found: Segmentation) -> str:
    rows = [
        _channel(each.channel)
        | {"start": _clock(each.start), "end": _clock(each.end), "label": each.label}
        | ({"speaker": each.speaker} if found.speakers else {})
        for each in found
    ]
    return plain_table(list(rows[0]), (list(row.values()) for row in rows))


def _age(total: dict[str, Any]) -> str | None:
    return "{age:.0f} ({age_low:.0f}-{age_high:.0f})".format(**total) if "age" in total else None


def _clock(seconds: float) -> str:
    minutes, hundredths = divmod(round(seconds * 100), 6000)
    return f"{minutes // 60}:{minutes % 60:02d}:{hundredths / 100:05.2f}"
