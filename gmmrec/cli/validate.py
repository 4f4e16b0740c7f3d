import dataclasses
import json
from typing import Any

import click

from gmmrec.cli.options import commands_option, jobs_option


@click.command("validate")
@click.argument("data", nargs=-1, required=True, metavar="DATA...")
@click.option(
    "--no-audio",
    "audio",
    is_flag=True,
    flag_value=False,
    default=True,
    help="Check that the recordings are there, but do not read them.",
)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@commands_option
@jobs_option
def command(data: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """List every problem of data directories, with its file and line, and sum up what they hold.

    The exit status is 1 if there is a problem. Warnings do not change it.
    """
    from gmmrec.corpus.datadir.census import HEADER
    from gmmrec.corpus.datadir.validation import validate
    from gmmrec.formats.tables import plain_table, printable

    found = validate(data, **options)
    if as_json:
        click.echo(json.dumps(dataclasses.asdict(found), indent=2))
    else:
        for lines, mark in ((found.warnings, "warning: "), (found.problems, "")):
            click.echo("".join(f"{mark}{printable(line)}\n" for line in lines), nl=False, err=bool(mark))
        click.echo("\n" * bool(found.problems) + plain_table(HEADER, [found.census.cells()]) + "\n")
        if found.hours is not None:
            click.echo(f"hours: {found.hours:.2f} ({3600 * found.hours:.0f} s)")
        for title, counts, unit in (
            ("rates", found.rates, " Hz"),
            ("channels", found.channels, ""),
            ("age ranges", found.census.age_ranges, ""),
        ):
            if counts:
                click.echo(f"{title}: {', '.join(f'{value}{unit} ({count})' for value, count in counts.items())}")
        click.echo(f"problems: {len(found.problems)}")
    if found.problems:
        raise SystemExit(1)
