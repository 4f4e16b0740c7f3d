from pathlib import Path

import click

from gmmrec.cli.options import output_option


@click.command("export")
@click.argument("model")
@click.option("--to", "toolkit", required=True, type=click.Choice(["htk", "kaldi"]), help="The toolkit to write for.")
@output_option("FOLDER", "The folder to write.")
def command(model: str, toolkit: str, output: Path) -> None:
    """Write a GMM model for HTK or Kaldi.

    For HTK: models.mmf, with the config, model list, dictionary and word net that HVite needs. For Kaldi: a diagonal
    GMM per class. `gmmrec import FOLDER` reads either back.
    """
    from gmmrec.interop.exporting import export_model

    export_model(model, output, toolkit)
    click.echo(f"wrote {output}", err=True)
