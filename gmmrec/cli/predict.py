import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from gmmrec.cli.options import (
    TakingAudio,
    age_prior_option,
    channel_option,
    feats_option,
    load_for,
    model_option,
    runtime_options,
)
from gmmrec.formats.tables import csv_line, plain_table, printable

if TYPE_CHECKING:
    from gmmrec.corpus.task import Task
    from gmmrec.inference.prediction import Prediction


@click.command("predict", cls=TakingAudio)
@click.argument("inputs", nargs=-1, required=True, metavar="INPUT...")
@model_option
@click.option(
    "--format", "style", type=click.Choice(["table", "jsonl", "csv", "mlf"]), default="table", show_default=True
)
@click.option("--n-best", type=click.IntRange(1), metavar="N", help="With mlf: the classes to list. [default: 1]")
@click.option("--per-speaker", is_flag=True, help="Pool each speaker's utterances into one answer.")
@click.option("--at-least", multiple=True, type=float, metavar="AGE", help="Add the probability of this age or more.")
@click.option("--one-speaker", is_flag=True, help="Take each recording for one person's, without checking.")
@click.option("--stream", is_flag=True, help="Answer once a second while WAV or headerless audio arrives.")
@click.option(
    "--until",
    type=click.FloatRange(0.5, 1, min_open=True, max_open=True),
    metavar="PROBABILITY",
    help="With --stream: stop once every answer is this sure.",
)
@age_prior_option
@channel_option
@feats_option
@runtime_options
def command(
    inputs: tuple[str, ...], model: str, style: str, n_best: int | None, per_speaker: bool, channel: str | None,
    at_least: tuple[float, ...], age_prior: str | None, use_feats: bool, one_speaker: bool, stream: bool,
    until: float | None, runtime: dict[str, Any],
) -> None:  # fmt: skip
    """Label recordings.

    INPUT is an audio file, a folder of them, a data directory, or - for standard input. Ready-made features will
    do too: HTK parameter files, a Kaldi archive (.ark), or either toolkit's script file (.scp).
    """
    from gmmrec.api.prediction import iter_predict

    if n_best and style != "mlf":
        raise click.UsageError("--n-best goes with --format mlf")
    if per_speaker and style == "mlf":
        raise click.UsageError("--per-speaker does not go with --format mlf, which lists files")
    if (at_least or age_prior is not None) and style == "mlf":
        raise click.UsageError("--at-least and --age-prior do not go with --format mlf, which gives HVite's scores")
    if until is not None and not stream:
        raise click.UsageError("--until goes with --stream")
    if stream and (len(inputs) > 1 or per_speaker or use_feats or style == "mlf"):
        raise click.UsageError("--stream takes one input, usually -, and no --per-speaker, ready-made features or mlf")
    loaded = load_for(model, age_prior)
    if until is not None and not (at_least or loaded.task.groups):
        raise click.UsageError("this model gives only an age, so --until needs --at-least")
    if style == "mlf":
        from gmmrec.api.writing import mlf_lines

        for line in mlf_lines(inputs, loaded, n_best=n_best or 1, channel=channel, use_feats=use_feats, **runtime):
            click.echo(line)
        return
    failed: list[Prediction] = []
    options = {"at_least": at_least, "channel": channel, "one_speaker": one_speaker, **runtime}
    if stream:
        from gmmrec.cli.streaming import stream_answers

        answers = stream_answers(inputs[0], loaded, until, **options)
    else:
        answers = iter_predict(inputs, loaded, per_speaker=per_speaker, use_feats=use_feats, **options)

    def predictions() -> Iterator[Prediction]:
        for prediction in answers:
            if prediction.status == "error":
                failed.append(prediction)
            yield prediction

    ages = list(dict.fromkeys(f"{years:g}" for years in at_least))
    writers: dict[str, Any] = {
        "table": _live_table if stream else _table,
        "jsonl": _jsonl,
        "csv": partial(_csv, timed=stream),
    }
    for line in writers[style](loaded.task, ages, predictions()):
        click.echo(line)
    if failed:
        raise click.ClickException(f"{len(failed)} of the inputs could not be read, the first being {failed[0].id!r}")


def _jsonl(task: Task, ages: list[str], predictions: Iterable[Prediction]) -> Iterator[str]:
    return (json.dumps(prediction.as_json()) for prediction in predictions)


def _with_speakers(predictions: Iterable[Prediction]) -> Iterator[Prediction]:
    """A table has no room for a list, so each person has a row after their recording's."""
    for whole in predictions:
        yield whole
        yield from (replace(each, id=f"{whole.id}-{each.id}", seconds=whole.seconds) for each in whole.speakers or ())


def _csv(task: Task, ages: list[str], predictions: Iterable[Prediction], timed: bool) -> Iterator[str]:
    labels = [] if task.years else task.labels
    names = ["id", "status"] + ["label"] * bool(labels) + ["gender", "gender_probability"] * task.knows_gender
    names += ["age", "age_low", "age_high"] * task.knows_age + ["speech_seconds", "message"] + ["seconds"] * timed
    yield csv_line(names + [f"probability_{label}" for label in labels] + [f"at_least_{years}" for years in ages])
    for prediction in _with_speakers(predictions):
        shares = [*map((prediction.probabilities or {}).get, labels), *map((prediction.at_least or {}).get, ages)]
        yield csv_line([getattr(prediction, name) for name in names] + shares)


def _cells(p: Prediction) -> dict[str, str]:
    row = {"id": p.id}
    if p.label and p.probabilities and p.label != p.gender:
        row["label"] = f"{p.label} ({_percent(p.probabilities[p.label])})"
    if p.gender_probability:
        row["gender"] = f"{p.gender} ({_percent(p.gender_probability)})"
    if p.age is not None:
        row["age (90 % interval)"] = f"{p.age:.0f} ({p.age_low:.0f}-{p.age_high:.0f})"
    row |= {f"at least {years}": _percent(probability) for years, probability in (p.at_least or {}).items()}
    if p.speech_seconds is not None:
        row["speech"] = f"{p.speech_seconds:.1f} s"
    return row | ({"no answer": f"{p.status}: {p.message}"} if p.message else {})


def _live_table(task: Task, ages: list[str], predictions: Iterable[Prediction]) -> Iterator[str]:
    """Later lines are not known yet, so each names its own values."""
    for each in _with_speakers(predictions):
        cells = [f"{name}: {text}" for name, text in _cells(each).items() if name != "id"]
        yield printable("  ".join(["whole" if each.seconds is None else f"{each.seconds:3.0f} s", each.id, *cells]))


def _table(task: Task, ages: list[str], predictions: Iterable[Prediction]) -> Iterator[str]:
    rows = list(map(_cells, _with_speakers(predictions)))
    names = ("id", "label", "gender", "age (90 % interval)", *(f"at least {years}" for years in ages))
    header = [name for name in (*names, "speech", "no answer") if any(name in row for row in rows)]
    yield plain_table(header, ([row.get(name) for name in header] for row in rows))


def _percent(probability: float) -> str:
    return ">99 %" if probability > 0.99 else "<1 %" if probability < 0.01 else f"{100 * probability:.0f} %"
