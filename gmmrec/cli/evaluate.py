import json
from pathlib import Path
from typing import Any

import click

from gmmrec.cli.options import FILE, runtime_options


@click.command("evaluate")
@click.argument("model")
@click.argument("data", nargs=-1, required=True)
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
@click.option("--report", type=FILE, metavar="FILE.html", help="Also write a report with plots.")
@click.option("--snr", type=float, metavar="DB", help="Add seeded white noise at this signal-to-noise ratio.")
@click.option("--allow-seen-speakers", is_flag=True, help="Accept speakers that the model was trained on.")
@runtime_options
def command(
    model: str, data: tuple[str, ...], as_json: bool, report: Path | None, snr: float | None,
    allow_seen_speakers: bool, runtime: dict[str, Any],
) -> None:  # fmt: skip
    """Measure a model on labelled data, beside the baseline that ignores the audio."""
    from gmmrec.api import evaluate

    evaluation = evaluate(model, data, snr=snr, allow_seen_speakers=allow_seen_speakers, **runtime)
    click.echo(json.dumps(evaluation.as_json(), indent=2) if as_json else evaluation)
    if evaluation.trial.failures:
        raise click.ClickException(f"{len(evaluation.trial.failures)} utterances could not be read")
