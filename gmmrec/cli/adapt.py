import json
from pathlib import Path
from typing import Any

import click

from gmmrec.cli.options import FILE, channel_option, check_model_output, feats_option, output_option, runtime_options


@click.command("adapt")
@click.argument("model")
@click.argument("data", nargs=-1, required=True)
@output_option("NEW_MODEL", "The model file to write.", FILE)
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
@click.option("--allow-seen-speakers", is_flag=True, help="Accept speakers that the model has already learnt from.")
@click.option(
    "--allow-unnamed-speakers", is_flag=True, help="Without speaker ids, take each recording for another person."
)
@channel_option
@feats_option
@runtime_options
def command(
    model: str, data: tuple[str, ...], output: Path, as_json: bool, runtime: dict[str, Any], **choices: Any
) -> None:
    """Move a model towards your own labelled speakers, if that helps.

    MODEL is a gmm, ubm or encoder model, or the bundled default or accurate. The error before and after is measured
    on speakers of DATA that are held out in turn.
    """
    from gmmrec.api.model import adapt
    from gmmrec.model.model import model_file

    check_model_output(output)
    if output.exists() and model_file(model).exists() and output.samefile(model_file(model)):
        raise click.UsageError(f"{output} is the model to adapt, which could not be had back: choose another name")
    adapted = adapt(model, data, **choices, **runtime)
    adapted.save(output)
    record = adapted.provenance.adaptations[-1]
    click.echo(json.dumps(record.as_json(), indent=2) if as_json else record)
    click.echo(f"wrote {output}", err=True)
