from pathlib import Path
from typing import Any

import click

from gmmrec.cli.options import FILE, output_option, settings_option, spare_other_files
from gmmrec.formats.tables import printable


@click.command("import")
@click.argument("files", nargs=-1, required=True, metavar="FILE...")
@output_option("MODEL", "The model file, or DATA with --mlf.", Path)
@click.option(
    "--config", "configs", multiple=True, type=FILE,
    help="The HCopy config or mfcc.conf that made the features. Without it the model cannot score audio.",
)  # fmt: skip
@click.option(
    "--rate", type=click.IntRange(1), metavar="HZ",
    help="The rate of HCopy's audio. Without it or SOURCERATE, the model takes only audio at 8000 Hz.",
)  # fmt: skip
@click.option("--task", help="What the models' names mean: a grouping, or X for spk2X or utt2X. [default: inferred]")
@settings_option
@click.option("--mlf", "mlfs", multiple=True, type=FILE, help="Labels for HTK script files: write a data directory.")
@click.option("--speaker-mask", metavar="MASK", help="With --mlf: % marks the speaker's letters, as in %%%_*.")
@click.option("--force", is_flag=True, help="With --mlf: replace the lists that are already in DATA.")
def command(
    files: tuple[str, ...], output: Path, configs: tuple[Path, ...], rate: int | None, task: str | None,
    settings: dict[str, Any], mlfs: tuple[Path, ...], speaker_mask: str | None, force: bool,
) -> None:  # fmt: skip
    """Bring in HTK's or Kaldi's models, or HTK's lists.

    FILE is an HTK MMF (several: macros first), a Kaldi diagonal GMM for each class (or NAME=FILE), or a folder that
    `gmmrec export` wrote. With --mlf, FILE is an HTK script file.
    """
    if mlfs:
        from gmmrec.interop.htk.data import import_data

        if configs or rate or settings:
            raise click.UsageError("--config, --rate and --set describe a model: give them to `gmmrec train`")
        count = import_data([Path(file) for file in files], mlfs, output, speaker_mask, task, force)
        click.echo(f"wrote {output}: {count} utterances", err=True)
        return
    if speaker_mask or files[0].lower().endswith((".scp", ".mlf")):
        raise click.UsageError("lists are imported as: gmmrec import SCRIPT --mlf LABELS [--speaker-mask MASK] -o DATA")

    from gmmrec.interop.importing import import_model

    spare_other_files(output)
    model = import_model(*files, config=configs, task=task, rate=rate, settings=settings)
    model.save(output)
    classes = printable(", ".join(model.task.labels))
    click.echo(f"wrote {output}: {model.task.name} ({classes}), {model.recogniser.describe()}", err=True)
