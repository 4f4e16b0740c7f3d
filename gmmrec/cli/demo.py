import tempfile
from pathlib import Path

import click

from gmmrec.cli.options import FOLDER
from gmmrec.errors import UsageError
from gmmrec.formats.tables import csv_line, plain_table


@click.command("demo")
@click.option("--keep", type=FOLDER, metavar="FOLDER", help="Keep the voices, their lists and sheet, and the models.")
def command(keep: Path | None) -> None:
    """Run the whole Brno recipe, ML and MMI, on synthetic voices."""
    if keep and keep.exists() and any(keep.iterdir()):
        raise UsageError(f"{keep} is not empty")
    with tempfile.TemporaryDirectory() as scratch:
        _run(keep or Path(scratch))


def write_sheet(path: Path, data: tuple[Path, ...]) -> None:
    from gmmrec.corpus.datadir.reading import read_data

    rows = [["file", "speaker", "gender", "age"]]
    for u in read_data(data):
        labels = (label.text for key in ("gender", "age") if (label := u.label(key)))
        rows.append([Path(str(u.audio)).resolve().relative_to(path.parent.resolve()).as_posix(), u.speaker, *labels])
    path.write_text("".join(f"{csv_line(row)}\n" for row in rows), encoding="utf-8")


def _run(folder: Path) -> None:
    import logging

    from gmmrec.api.evaluation import evaluate
    from gmmrec.api.training import train
    from gmmrec.corpus.synthetic import write_synthetic_corpus
    from gmmrec.evaluation.text import amount, with_interval

    logging.getLogger("gmmrec").setLevel(logging.WARNING)
    click.echo("Synthesising voices. The first run also compiles the kernels, which takes some seconds.", err=True)
    data, dev, test = (write_synthetic_corpus(folder, *part) for part in (("train", 78), ("dev", 26), ("test", 26)))
    write_sheet(folder / "labels.csv", (data, dev, test))
    rows = []
    for task in ("gender", "age25", "age5"):
        figures = []
        for stage, iterations in (("ml", 0), ("mmi", 20)):
            click.echo(f"Training {task} by {stage.upper()}", err=True)
            model = train(data, task, dev=dev, mmi=iterations, cache=False)
            model.save(folder / f"{task}-{stage}.gmmrec")
            figures.append(evaluate(model, test, cache=False).as_json()["per_utterance"]["accuracy"])
        rows.append([task, *(with_interval(figure, True) for figure in figures), amount(figures[0]["baseline"], True)])
    click.echo(plain_table(["accuracy on synthetic voices", "ML", "MMI", "baseline"], rows))
    click.echo(
        "\nThese voices are synthetic: the figures show that gmmrec works here, and say nothing about real speech."
    )
    click.echo("Next: gmmrec predict YOUR_RECORDING, or gmmrec train YOUR_DATA --task gender -o gender.gmmrec")
