import json
import logging
from pathlib import Path
from typing import Any

import click

from gmmrec.cli.options import (
    FILE,
    FOLDER,
    PLOT_FORMATS,
    age_prior_option,
    channel_option,
    feats_option,
    load_for,
    predictions_option,
    runtime_options,
    spare_other_kinds,
)

logger = logging.getLogger(__name__)


def _read_levels(context: click.Context, parameter: click.Parameter, text: str) -> list[float]:
    from gmmrec.audio.noise import AddedNoise

    try:
        return [] if text.lower() == "none" else [AddedNoise(float(level)).snr_db for level in text.split(",")]
    except ValueError:
        raise click.BadParameter(f"expected ratios in dB such as 20,10,0, or none; got {text!r}") from None


@click.command("evaluate")
@click.argument("model")
@click.argument("data", nargs=-1, required=True)
@click.option(
    "--by", multiple=True, metavar="LABEL",
    help="Every figure by group too: gender, decade, duration, directory, speaker, or X for spk2X or utt2X.",
)  # fmt: skip
@click.option("--at-least", multiple=True, type=float, metavar="AGE", help="Judge the decision: this age or more?")
@click.option(
    "--false-alarm-rate", "false_alarm_rates", multiple=True, type=float, default=[0.05], show_default=True,
    metavar="SHARE", help="Give each decision's threshold for this share of wrong yeses.",
)  # fmt: skip
@age_prior_option
@predictions_option
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
@click.option("--hresults", is_flag=True, help="Print the summary of HTK's HResults -p instead.")
@click.option(
    "--report", type=FILE, metavar="FILE.html", callback=spare_other_kinds(".html", ".htm"), help="Also write a report."
)
@click.option("--plots", type=FOLDER, metavar="FOLDER", help="Save its plots here.")
@click.option("--plot-format", type=PLOT_FORMATS, default="pdf", show_default=True)
@click.option(
    "--noise-levels", default="20,10,5,0", show_default=True, metavar="DB,...", callback=_read_levels,
    help="The levels of the report's noise curve, each of which scores the data again; or none.",
)  # fmt: skip
@click.option("--snr", type=float, metavar="DB", help="Add seeded white noise at this signal-to-noise ratio.")
@click.option("--allow-seen-speakers", is_flag=True, help="Accept speakers that the model was trained on.")
@channel_option
@feats_option
@runtime_options
def command(
    model: str, data: tuple[str, ...], as_json: bool, hresults: bool, report: Path | None, plots: Path | None,
    plot_format: str, noise_levels: list[float], predictions: Path | None, age_prior: str | None,
    runtime: dict[str, Any], **choices: Any,
) -> None:  # fmt: skip
    """Measure a model on labelled data, beside the baseline that ignores the audio."""
    from gmmrec.api.evaluation import evaluate, noise_sweep

    loaded = load_for(model, age_prior)
    if hresults and (as_json or loaded.task.years):
        raise click.UsageError("--hresults is a table of classes: it goes neither with --json nor with ages in years")
    evaluation = evaluate(loaded, data, **choices, **runtime)
    if hresults:
        from gmmrec.interop.htk.hvite import format_hresults

        click.echo(format_hresults(loaded.task.labels, evaluation.per_utterance.confusion, " ".join(data), model))
    else:
        click.echo(json.dumps(evaluation.as_json(), indent=2) if as_json else evaluation)
    if predictions:
        from gmmrec.evaluation.predictions import write_predictions

        write_predictions(predictions, evaluation.predictions())
        logger.info("wrote %s", predictions)
    if report or plots:
        from gmmrec.evaluation.report.evaluations import write_report

        runs = noise_sweep(evaluation, noise_levels, **runtime)
        title = f"{Path(model).name} on {', '.join('/'.join(Path(name).absolute().parts[-2:]) for name in data)}"
        write_report(report, {Path(model).name: runs}, title, plots=plots, plot_format=plot_format)
        logger.info("wrote %s", " and ".join(str(path) for path in (report, plots) if path))
    if evaluation.trial.failures:
        raise click.ClickException(f"{len(evaluation.trial.failures)} utterances could not be read")
