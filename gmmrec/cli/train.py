from pathlib import Path
from typing import Any

import click

from gmmrec.cli.options import (
    FILE,
    channel_option,
    check_model_output,
    feats_option,
    kind_option,
    output_option,
    rate_option,
    runtime_options,
    settings_option,
)
from gmmrec.systems.names import SYSTEMS


@click.command("train")
@click.argument("data", nargs=-1, required=True)
@click.option(
    "--task",
    required=True,
    help="gender, age25, age5, decades, agegender4, agegender7, age, a grouping file, or X for spk2X or utt2X.",
)
@click.option("--system", type=click.Choice(list(SYSTEMS)), default="gmm", show_default=True)
@click.option(
    "--dev", multiple=True, metavar="DATA", help="Other speakers, to choose the best iteration and calibrate on."
)
@output_option("MODEL", "The model file to write.", FILE)
@click.option("--mixtures", type=int, metavar="N", help="Gaussians per state. [default: 20, or 30 for ages]")
@click.option("--states", type=int, metavar="N", help="Emitting states in each class's HMM. [default: 1]")
@click.option(
    "--topology", type=click.Choice(["chain", "ergodic"]),
    help="Each state leads to the next, or to all. [default: chain]",
)  # fmt: skip
@click.option("--prototype", type=FILE, help="An HTK prototype, whose states and transitions to start from.")
@click.option("--passes", type=int, metavar="N", help="EM passes after each split. [default: until converged]")
@click.option("--mmi", type=int, metavar="N", help="MMI iterations; 0 stops after ML. [default: 20]")
@click.option(
    "--priors", type=click.Choice(["natural", "equal"]),
    help="natural favours accuracy, equal favours mean recall. [default: natural; with --mmi 0 equal, as in HVite]",
)  # fmt: skip
@kind_option
@click.option(
    "--config", multiple=True, type=FILE,
    help="An HCopy config or mfcc.conf as the front end. With ready-made features, the one that made them.",
)  # fmt: skip
@rate_option
@channel_option
@feats_option
@click.option("--encoder", metavar="NAME", help="For --system encoder: a Hugging Face id or a folder.")
@settings_option
@runtime_options
def command(
    data: tuple[str, ...], task: str, system: str, dev: tuple[str, ...], output: Path, priors: str | None,
    config: tuple[Path, ...], channel: str | None, use_feats: bool, settings: dict[str, Any], runtime: dict[str, Any],
    **named: Any,
) -> None:  # fmt: skip
    """Train a model on Kaldi data directories, from their audio or their feats.scp."""
    from gmmrec.api.training import train_with
    from gmmrec.runtime.options import Runtime

    check_model_output(output)
    checkpoint = output.with_name(f"{output.name}.checkpoint")
    settings |= {name: value for name, value in named.items() if value is not None}
    where = Runtime(checkpoint=checkpoint, **runtime)
    model = train_with(data, task, system, dev, priors, config, channel, use_feats, settings, where)
    model.save(output)
    checkpoint.unlink(missing_ok=True)
    click.echo(f"wrote {output}: {model.recogniser.describe()}", err=True)
