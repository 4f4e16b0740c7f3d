from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from gmmrec.cli.options import FOLDER, channel_option, feats_option, runtime_options


@click.command("align")
@click.argument("model")
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@click.option("--format", "style", type=click.Choice(["mlf", "textgrid"]), default="mlf", show_default=True)
@click.option("--use-labels", "forced", is_flag=True, help="Use each utterance's labelled class, not its likeliest.")
@click.option("-o", "--output", type=FOLDER, metavar="FOLDER", help="With textgrid: gets a file per utterance.")
@click.option("--force", "overwrite", is_flag=True, help="Replace TextGrids that are already in FOLDER.")
@channel_option
@feats_option
@runtime_options
def command(
    model: str, inputs: tuple[str, ...], style: str, forced: bool, output: Path | None, overwrite: bool,
    channel: str | None, use_feats: bool, runtime: dict[str, Any],
) -> None:  # fmt: skip
    """Show which state of a GMM model's HMM takes which frames.

    INPUT is as for `predict`. An MLF goes to standard output, with the lines of HVite -f.
    """
    from gmmrec.api.data import sources_for
    from gmmrec.corpus.inputs.resolving import read_inputs
    from gmmrec.formats.htk.mlf import Transcription, format_mlf
    from gmmrec.interop.htk.alignment import align_states, require_no_textgrids, write_textgrids
    from gmmrec.model.model import load
    from gmmrec.runtime.options import Runtime

    if (style == "textgrid") != bool(output):
        raise click.UsageError("--format textgrid and -o FOLDER go together")
    loaded, where = load(model), Runtime(**runtime)
    utterances = sources_for(loaded, read_inputs(inputs), channel, use_feats, where)
    alignments, missing = align_states(loaded, utterances, where, forced), len(utterances)

    def counted() -> Iterator[Transcription]:
        nonlocal missing
        for alignment in alignments:
            missing -= 1
            yield alignment

    if output:
        if not overwrite:
            require_no_textgrids(output, utterances)
        write_textgrids(counted(), output)
        click.echo(f"wrote {output}: {len(utterances) - missing} TextGrids", err=True)
    else:
        for line in format_mlf(counted()):
            click.echo(line)
    if missing:
        raise click.ClickException(f"{missing} of {len(utterances)} inputs could not be aligned")
