from pathlib import Path

import click


@click.command("export")
@click.argument("model")
@click.option("--to", "toolkit", required=True, type=click.Choice(["htk", "kaldi"]), help="The toolkit to write for.")
@click.option(
    "-o", "--output", required=True, type=click.Path(file_okay=False, path_type=Path), metavar="FOLDER",
    help="The folder to write.",
)  # fmt: skip
def command(model: str, toolkit: str, output: Path) -> None:
    """Write a GMM model for HTK or Kaldi.

    For HTK: models.mmf, with the config, model list, dictionary and word net that HVite needs. For Kaldi: a diagonal
    GMM per class. `gmmrec import FOLDER` reads either back.
    """
    from gmmrec.interop.exporting import export_model
    from gmmrec.systems.model import load

    export_model(load(model), output, toolkit)
    click.echo(f"wrote {output}", err=True)
