from pathlib import Path
from typing import Any

import click

from gmmrec.cli.options import output_option
from gmmrec.corpus.importers.names import LAYOUTS


@click.command("prepare")
@click.argument("source", type=click.Path(path_type=Path))
@output_option("DATA", "The data directory to write.", Path)
@click.option(
    "--audio",
    type=click.Path(file_okay=False),
    metavar="FOLDER",
    help="Where the recordings are. [default: beside the sheet]",
)
@click.option("--layout", type=click.Choice(list(LAYOUTS)), help="What SOURCE is. [default: told from its files]")
@click.option(
    "--column", "columns", multiple=True, metavar="ROLE=NAME",
    help="The column that holds the file, speaker, id, gender, age, start, end or channel. Any other ROLE becomes a "
    "label. ROLE= leaves a column out.",
)  # fmt: skip
@click.option(
    "--gender-code", "codes", multiple=True, metavar="CODE=f|m", help="What a code such as 1 or w stands for."
)
@click.option("--speaker-pattern", metavar="REGEX", help="Take the speaker from each file's name, as with '^([^_]+)_'.")
@click.option("--prefix", default="", metavar="TEXT", help="Put this before every id.")
@click.option(
    "--only", multiple=True, metavar="LABEL=A,B", help="Keep only utterances with such a label. * matches anything."
)
@click.option(
    "--pieces", type=float, metavar="SECONDS", help="Cut each utterance into equal pieces of about this length."
)
@click.option(
    "--encoding", metavar="NAME", help="The sheet's, such as cp1250. [default: Unicode, or else Western European]"
)
@click.option("--worksheet", metavar="NAME", help="The worksheet to read, where several hold labels.")
@click.option("--force", is_flag=True, help="Replace the lists that are already in DATA.")
def command(
    source: Path, output: Path, columns: tuple[str, ...], codes: tuple[str, ...], only: tuple[str, ...], **options: Any
) -> None:
    """Write a data directory from a label sheet, a folder for each class, or a public corpus.

    SOURCE is a CSV, TSV, xlsx or JSON sheet with a row for each file or speaker; a folder such as voices/, which holds
    female/ and male/; or the folder of a corpus that --layout lists.
    """
    from gmmrec.corpus.datadir.census import HEADER, take_census
    from gmmrec.corpus.importers.preparation import prepare
    from gmmrec.formats.tables import plain_table

    labels = {key: values.split(",") for key, values in _pairs(only).items()}
    utterances = prepare(source, output, columns=_pairs(columns), gender_codes=_pairs(codes), only=labels, **options)
    click.echo(plain_table(("data", *HEADER), [[output, *take_census(utterances).cells()]]))


def _pairs(texts: tuple[str, ...]) -> dict[str, str]:
    """NAME alone stands for NAME=NAME."""
    return {key: value if equals else key for key, equals, value in (text.partition("=") for text in texts)}
