import json
from pathlib import Path
from typing import Any

import click

from gmmrec.cli.options import FILE, channel_option, model_option, runtime_options, spare_other_kinds
from gmmrec.formats.tables import csv_lines, plain_table

# What fits a terminal, with short titles. The other formats have every column.
_SHOWN = {
    "f0_median_hz": ("F0 (Hz)", 1),
    "f0_sd_semitones": ("F0 SD (st)", 2),
    "jitter_percent": ("jitter (%)", 2),
    "shimmer_db": ("shimmer (dB)", 2),
    "harmonicity_db": ("HNR (dB)", 1),
    "spectral_slope_db": ("slope (dB)", 1),
    "speaking_rate_syllables_per_s": ("syllables/s", 2),
    "pause_count": ("pauses", 0),
}


@click.command("measure")
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@click.option("--format", "style", type=click.Choice(["table", "csv", "jsonl"]), default="table", show_default=True)
@click.option("--per-speaker", is_flag=True, help="Pool each speaker's utterances into one row.")
@click.option(
    "--vectors", type=FILE, metavar="FILE.npz", callback=spare_other_kinds(".npz"),
    help="Also write the model's speaker vectors, as the arrays ids and vectors.",
)  # fmt: skip
@model_option
@channel_option
@runtime_options
def command(
    inputs: tuple[str, ...], style: str, vectors: Path | None, model: str, runtime: dict[str, Any], **choices: Any
) -> None:
    """Measure pitch, jitter, shimmer, harmonicity, spectral slope, speaking rate and pauses.

    INPUT is an audio file, a folder of them, a data directory, or - for standard input. The table shows the main
    measures; csv and jsonl have them all, and a data directory's labels. Only --vectors uses the model.
    """
    from gmmrec.api.data import as_inputs
    from gmmrec.api.measurement import measure, speaker_vectors

    utterances = as_inputs(inputs, None)  # Standard input can be read only once.
    if vectors:
        speaker_vectors(utterances, model, **choices, **runtime).save(vectors)
    rows = measure(utterances, **choices, **runtime)
    for line in [_table(rows)] if style == "table" else csv_lines(rows) if style == "csv" else map(json.dumps, rows):
        click.echo(line)
    if failed := [row["id"] for row in rows if row["status"] == "error"]:
        raise click.ClickException(f"{len(failed)} of the inputs could not be read, the first being {failed[0]!r}")


def _table(rows: list[dict[str, Any]]) -> str:
    lines = [
        [
            row["id"],
            *(None if row[name] is None else f"{row[name]:.{decimals}f}" for name, (_, decimals) in _SHOWN.items()),
            row["message"] and f"{row['status']}: {row['message']}",
        ]
        for row in rows
    ]
    reason = "not measured" if any(row["message"] for row in rows) else ""
    return plain_table(["id", *(title for title, _ in _SHOWN.values()), reason], lines)
