import json
from pathlib import Path
from typing import Any

import click

from gmmrec.cli.options import (
    PLOT_FORMATS,
    channel_option,
    feats_option,
    output_option,
    predictions_option,
    runtime_options,
    settings_option,
)


@click.command("benchmark")
@click.argument("data", nargs=-1, required=True)
@click.option("--task", "tasks", multiple=True, required=True, help="As for train. Repeat it for more.")
@click.option(
    "--system", "systems", multiple=True, metavar="SYSTEM",
    help="Such as svm, or with a name and settings: 'ml: gmm mmi=0'. Repeat it for more. [default: all but encoder]",
)  # fmt: skip
@click.option("--test", multiple=True, metavar="DATA", help="A test set. Repeat it for more.")
@click.option("--folds", type=int, metavar="N", help="Test on DATA itself, in N folds that share no speaker.")
@click.option("--leave-one-out", is_flag=True, help="Test on each directory of DATA after training on the others.")
@click.option("--dev", multiple=True, metavar="DATA", help="Other speakers, for calibration and fusion weights.")
@click.option(
    "--snr", "snrs", multiple=True, default=["clean,5,0"], metavar="LEVELS",
    help="Noise levels: clean, or signal-to-noise ratios in dB. [default: clean,5,0]",
)  # fmt: skip
@click.option("--noise", multiple=True, metavar="AUDIO", help="A noise file, or a folder of them. [default: white]")
@click.option("--fuse", multiple=True, metavar="NAME+NAME", help="Also rank the calibrated fusion of these, or of all.")
@click.option("--priors", type=click.Choice(["natural", "equal"]), help="For every system. [default: its own]")
@click.option(
    "--rank-by", type=click.Choice(["mean_recall", "accuracy"]), default="mean_recall", show_default=True,
    help="For classes. Ages in years rank by their mean absolute error.",
)  # fmt: skip
@click.option("--allow-seen-speakers", is_flag=True, help="Accept test speakers whose ids are also in train or dev.")
@output_option("FOLDER", "For the tables, the report and the models. A rerun goes on from what it holds.")
@click.option("--plot-format", "plots", type=PLOT_FORMATS, help="Also save the report's plots, in FOLDER/plots.")
@predictions_option
@click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")
@channel_option
@feats_option
@settings_option
@runtime_options
def command(
    data: tuple[str, ...], tasks: tuple[str, ...], systems: tuple[str, ...], snrs: tuple[str, ...], priors: str | None,
    output: Path, predictions: Path | None, as_json: bool, settings: dict[str, Any], runtime: dict[str, Any],
    **plan: Any,
) -> None:  # fmt: skip
    """Compare systems over tasks, test sets and noise levels."""
    from gmmrec.evaluation.benchmark import DEFAULT_SYSTEMS, benchmark
    from gmmrec.evaluation.predictions import write_predictions

    settings |= {"priors": priors} if priors else {}
    levels = ",".join(snrs).split(",")
    done = benchmark(
        data, tasks, systems or DEFAULT_SYSTEMS, snrs=levels, settings=settings, output=output, **plan, **runtime
    )
    click.echo(json.dumps(done.result, indent=2) if as_json else done)
    click.echo(f"wrote {output / 'benchmark'}.md, .csv, .json and .html", err=True)
    if predictions:
        write_predictions(predictions, done.predictions())
        click.echo(f"wrote {predictions}", err=True)
    if done.failed:
        raise click.ClickException(
            f"{len(done.failed)} of {len(done.result['cells'])} cells failed; a rerun tries them again"
        )
    if any(cell["failures"] for cell in done.result["cells"]):
        raise click.ClickException("some test utterances could not be read")
