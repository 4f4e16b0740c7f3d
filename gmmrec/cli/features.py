from pathlib import Path
from typing import Any

import click

from gmmrec.cli.options import FILE, runtime_options, settings_option


@click.command("features")
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@click.option(
    "-o", "--output", required=True, type=click.Path(file_okay=False, path_type=Path), metavar="FOLDER",
    help="The folder to write. It becomes a data directory.",
)  # fmt: skip
@click.option("--to", "toolkit", type=click.Choice(["htk", "kaldi"]), default="htk", show_default=True)
@click.option("--model", metavar="MODEL", help="Use this model's front end.")
@click.option("--config", "configs", multiple=True, type=FILE, help="Use this HCopy config or mfcc.conf.")
@click.option("--rate", type=click.IntRange(1), metavar="HZ", help="The rate to analyse at. [default: 8000]")
@click.option("--features", "kind", metavar="KIND", help="An HTK parameter kind. [default: MFCC_0_D_A]")
@settings_option
@click.option("--compress", is_flag=True, help="Store lossily: HTK's _C, or Kaldi's CM.")
@click.option("--checksum", is_flag=True, help="For HTK: add its checksum, _K.")
@click.option("--text", is_flag=True, help="For Kaldi: write a text archive.")
@click.option("--force", is_flag=True, help="Replace features and lists that are already in FOLDER.")
@runtime_options
def command(
    inputs: tuple[str, ...], output: Path, toolkit: str, model: str | None, configs: tuple[Path, ...], rate: int | None,
    kind: str | None, settings: dict[str, Any], runtime: dict[str, Any], **flags: bool,
) -> None:  # fmt: skip
    """Write features as HTK parameter files with a script file, or as a Kaldi archive with feats.scp.

    INPUT is an audio file, a folder of them, or a data directory, whose labels are carried over.
    """
    from gmmrec.features.frontend import FrontEnd
    from gmmrec.features.stored_inputs import read_any_inputs
    from gmmrec.interop.feature_files import Storage, write_features
    from gmmrec.interop.htk_config import read_storage
    from gmmrec.interop.importing import read_front_end
    from gmmrec.runtime.options import Runtime
    from gmmrec.runtime.settings import override
    from gmmrec.systems.model import load

    if model and (configs or rate or kind or settings):
        raise click.UsageError("--model fixes the front end: leave out --config, --rate, --features and --set")
    if model:
        front_end = load(model).recogniser.front_end
    else:
        front_end = read_front_end(configs, rate) if configs else FrontEnd(rate=rate or FrontEnd.rate)
        front_end = override(front_end, settings | ({"kind": kind} if kind else {}))
    if configs and toolkit == "htk" and isinstance(front_end, FrontEnd):
        compress, checksum = read_storage(*configs)
        flags |= {"compress": flags["compress"] or compress, "checksum": flags["checksum"] or checksum}
    force, utterances = flags.pop("force"), read_any_inputs(inputs)
    failures = write_features(utterances, front_end, output, Storage(toolkit, **flags), Runtime(**runtime), force)
    click.echo(f"wrote {output}: {len(utterances) - failures} utterances of {front_end.dimension} values", err=True)
    if failures:
        raise click.ClickException(f"{failures} of the inputs gave no features")
