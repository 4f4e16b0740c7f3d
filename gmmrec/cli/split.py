from pathlib import Path
from typing import Any

import click

from gmmrec.cli.options import output_option


def _read_parts(context: click.Context, parameter: click.Parameter, text: str | None) -> dict[str, float] | None:
    if text is None:
        return None
    pairs = [part.partition("=") for part in text.split(",")]
    try:
        parts = {name.strip(): float(share.removesuffix("%")) for name, _, share in pairs}
    except ValueError:
        parts = {}
    if len(parts) < len(pairs):
        raise click.BadParameter(f"expected different names with their shares, such as train=80,test=20; got {text!r}")
    return parts


@click.command("split")
@click.argument("data", nargs=-1, required=True, metavar="DATA...")
@output_option("FOLDER", "Where the parts go, each as a data directory.")
@click.option(
    "--parts",
    metavar="NAME=SHARE,...",
    callback=_read_parts,
    help="Shares of the speakers. [default: train=70,dev=10,test=20]",
)
@click.option("--folds", type=int, metavar="N", help="Write fold1/train, fold1/test and so on instead.")
@click.option(
    "--ids",
    type=click.Path(file_okay=False),
    metavar="FOLDER",
    help="Follow the lists of ids in this folder instead, one NAME.txt for each part.",
)
@click.option("--by", multiple=True, metavar="LABEL", help="Balance this label too.")
@click.option("--seed", type=int, default=0, show_default=True)
@click.option(
    "--allow-unnamed-speakers", is_flag=True, help="Where no speaker is named, each recording is another person."
)
@click.option("--force", is_flag=True, help="Replace parts that are already there.")
def command(data: tuple[str, ...], output: Path, **options: Any) -> None:
    """Divide data into parts or folds that share no speaker, and are alike in gender and age."""
    from gmmrec.corpus.datadir.census import HEADER, take_census
    from gmmrec.corpus.splitting import split
    from gmmrec.formats.tables import plain_table

    rows = [[output / name, *take_census(members).cells()] for name, members in split(data, output, **options).items()]
    click.echo(plain_table(("data", *HEADER), rows))
