import json
from typing import Any

import click

from gmmrec.formats.tables import plain_table
from gmmrec.systems.names import SYSTEMS


@click.command("info")
@click.argument("model", default="default")
@click.option(
    "--system", type=click.Choice(list(SYSTEMS)), help="List this system's settings and their defaults instead."
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with the training log.")
def command(model: str, system: str | None, as_json: bool) -> None:
    """Describe a model: its task, front end, size and origin."""
    from gmmrec.model.model import FORMAT_VERSION, load
    from gmmrec.runtime.settings import flatten
    from gmmrec.runtime.storage.records import to_tree
    from gmmrec.systems.base import Recogniser

    if system:
        facts = to_tree(flatten(Recogniser.member(system).Settings()))
    else:
        facts = {**load(model).info(), "format_version": FORMAT_VERSION}
    if as_json:
        click.echo(json.dumps(facts, indent=2))
        return
    facts.pop("log", None)
    if not system:
        facts["settings"] = {name: value for name, value in facts["settings"].items() if name not in facts["front_end"]}
        facts["adaptations"] = "; ".join(map(_summary, facts["adaptations"])) or []
    first, *rest = ([name, _shown(value)] for name, value in facts.items() if value not in ([], {}))
    click.echo(plain_table(first, rest))


def _summary(adaptation: dict[str, Any]) -> str:
    outcome = "" if adaptation["changed"] else ", with no change"
    return f"from {adaptation['parent']} to {adaptation['speakers']} speakers of {_shown(adaptation['data'])}{outcome}"


def _shown(value: Any) -> str:
    if isinstance(value, dict):
        return " ".join(f"{name}={_shown(item)}" for name, item in value.items() if item is not None)
    return ",".join(map(_shown, value)) if isinstance(value, list) else str(value)
