from pathlib import Path
from typing import Any

import click

from gmmrec.cli.options import (
    FILE,
    channel_option,
    feats_option,
    kind_option,
    output_option,
    rate_option,
    runtime_options,
    settings_option,
)


@click.command("features")
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@output_option("FOLDER", "The folder to write. It becomes a data directory.")
@click.option("--to", type=click.Choice(["htk", "kaldi"]), default="htk", show_default=True)
@click.option("--model", metavar="MODEL", help="Use this model's front end.")
@click.option("--config", multiple=True, type=FILE, help="Use this HCopy config or mfcc.conf.")
@rate_option
@kind_option
@settings_option
@click.option("--compress", is_flag=True, help="Store lossily: HTK's _C, or Kaldi's CM.")
@click.option("--checksum", is_flag=True, help="For HTK: add its checksum, _K.")
@click.option("--text", is_flag=True, help="For Kaldi: write a text archive.")
@click.option("--task", help="For HTK: also write labels.mlf, with the classes of this task.")
@click.option("--force", is_flag=True, help="Replace features and lists that are already in FOLDER.")
@channel_option
@feats_option
@runtime_options
def command(inputs: tuple[str, ...], output: Path, runtime: dict[str, Any], **choices: Any) -> None:
    """Write features as HTK parameter files with a script file, or as a Kaldi archive with feats.scp.

    INPUT is an audio file, a folder of them, a script file, or a data directory, whose labels are carried over.
    Ready-made features are converted.
    """
    from gmmrec.api.writing import write_features

    written, failures = write_features(inputs, output, **choices, **runtime)
    click.echo(f"wrote {output}: {written} utterances", err=True)
    if failures:
        raise click.ClickException(f"{failures} of the inputs gave no features")
