"""The HTML report of one evaluation, or of several."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from gmmrec.corpus.labels import parse_age
from gmmrec.corpus.targets import read_labels
from gmmrec.errors import UsageError
from gmmrec.evaluation.meanings import GENDER_NAMES, meaning
from gmmrec.evaluation.report.comparison import comparison, figure_cell, figure_table, noise_blocks
from gmmrec.evaluation.report.page import Chapter, Content, PathLike, Section, capital, table, tag, write_page
from gmmrec.evaluation.report.plots.outcomes import (
    ages_plot,
    breakdown_plot,
    calibration_plot,
    confusion_plot,
    coverage_plot,
)
from gmmrec.evaluation.report.plots.plot import Plot, main_metrics
from gmmrec.evaluation.report.plots.training import training_plot
from gmmrec.evaluation.summary import Evaluation, Summary, summarise
from gmmrec.evaluation.text import FIGURE_TITLES, METRICS, amount, figure_cells, footnotes, with_interval

LISTED_UTTERANCES = 20
_HEADLINES = ("accuracy", "age_mae", "gender_accuracy", "mean_recall", "interval_coverage")
_DURATION_EDGES = (0, 1, 2, 3, 4, 5, 7, 10, 15, 30, 60, np.inf)


def write_report(
    path: PathLike | None,
    evaluations: Evaluation | Sequence[Evaluation] | Mapping[str, Evaluation | Sequence[Evaluation]],
    title: str | None = None,
    notes: Sequence[str] = (),
    plots: PathLike | None = None,
    plot_format: str = "pdf",
) -> None:
    """Write one self-contained HTML file, unless `path` is None, and each plot into the folder `plots` if it is given.

    A sequence is one model at several noise levels, of which the first is shown in detail. A mapping names several
    models, and those that did one task on the same utterances are ranked.
    """
    given = evaluations if isinstance(evaluations, Mapping) else {"": evaluations}
    series = {name: [runs] if isinstance(runs, Evaluation) else list(runs) for name, runs in given.items()}
    if not series or not all(series.values()):
        raise UsageError("there are no evaluations to report")
    contests: dict[tuple[str, ...], dict[str, dict[float | None, Any]]] = {}
    chapters = []
    for name, runs in series.items():
        first, levels = runs[0], {run.snr_db: run.as_json() for run in runs}
        name = name or first.model.recogniser.tag
        contests.setdefault((first.model.task.name, *first.trial.utterances.ids), {})[name] = levels
        chapters.append(_chapter(name, first, noise_blocks(name, levels)))
    rankings = [
        comparison(f"{task} on {len(ids)} utterances", systems, [chapter.title for chapter in chapters])
        for (task, *ids), systems in contests.items()
        if len(systems) > 1
    ]
    tasks = ", ".join(dict.fromkeys(key[0] for key in contests))
    title = title or (f"{chapters[0].title} for {tasks}" if len(series) == 1 else f"Evaluations for {tasks}")
    write_page(path, title, notes, rankings + chapters, plots, plot_format)


def _chapter(name: str, evaluation: Evaluation, noise: list[Element | Plot]) -> Chapter:
    result, counts = evaluation.as_json(), evaluation.counts
    hours = evaluation.trial.utterances.seconds.sum() / 3600
    length = f"{hours:.1f} hours" if hours >= 1 else f"{60 * hours:.1f} minutes"
    added = "" if evaluation.snr_db is None else f", with noise added at {evaluation.snr_db:g} dB"
    training = training_plot(evaluation.model.provenance.log)
    sections = [
        Section("Results", [_headlines(result), *_answers(evaluation)]),
        Section("Where the errors are", _breakdown(evaluation)),
        Section("Against noise", noise),
        Section("Training", [training] if training else []),
        Section("All figures", [_figures(result), tag("p.note", " ".join(footnotes(result)))]),
        Section("The worst errors", _worst(evaluation)),
        Section("Unreadable utterances", _unreadable(evaluation.trial.failures)),
        Section("The model", _model(evaluation.model.info())),
    ]
    lead = (
        f"{counts['utterances']} utterances of {counts['speakers']} speakers, {length}{added}. "
        "Figures are per utterance, with 95 % intervals from resampling speakers. "
        "The baseline ignores the audio and always gives the same answer."
    )
    return Chapter(name, lead, sections)


def _headlines(result: Mapping[str, Any]) -> Element:
    cards = []
    for key in [key for key in _HEADLINES if key in result["per_utterance"]][:3]:
        (title, share), figure, pooled = METRICS[key], result["per_utterance"][key], result["per_speaker"][key]
        bar, pooled_bar = (
            ("promised", "90 %") if key == "interval_coverage" else ("baseline", amount(each["baseline"], share))
            for each in (figure, pooled)
        )
        value = tag("p.value", figure_cell(figure, share))
        per_speaker = _terms(("per speaker", with_interval(pooled, share)), pooled_bar)
        cards.append(tag("div.card", tag("p.title", title.capitalize()), value, _terms(bar), per_speaker))
    return tag("div.cards", *cards)


def _terms(*lines: tuple[str, str]) -> Element:
    return tag("dl", *(tag(kind, text) for line in lines for kind, text in zip(("dt", "dd"), line, strict=True)))


def _figures(result: Mapping[str, Any]) -> Element:
    rows = [[capital(title), *cells] for title, cells in figure_cells(result).items()]
    return figure_table(["figure", *FIGURE_TITLES], rows)


def _answers(evaluation: Evaluation) -> list[Element | Plot]:
    """A model of years has its gender in place of classes."""
    task, trial = evaluation.model.task, evaluation.trial
    outcomes, targets = trial.utterances, trial.utterances.targets
    subject, labels, probabilities, truth = (
        ("gender", list(GENDER_NAMES.values()), outcomes.genders, targets.genders)
        if task.years
        else ("class", task.labels, outcomes.probabilities, targets.classes)
    )
    has_ages = "age_mae" in evaluation.per_utterance.figures
    blocks: list[Element | Plot] = []
    if has_ages:
        blocks.append(ages_plot({"Per utterance": outcomes, "Per speaker": trial.speakers}, trial.baseline.age))
    if probabilities is not None and (known := truth >= 0).any():
        counts = np.zeros((len(labels), len(labels)), int)
        np.add.at(counts, (truth[known], probabilities[known].argmax(axis=1)), 1)
        blocks.append(matrix := confusion_plot(subject, labels, counts))
        if matrix.is_half == has_ages:  # The table fills the place beside a plot that would stand alone.
            meanings = [""] * len(labels) if task.years else [meaning(group) for group in task.groups]
            blocks.append(tag("div.half", _classes(subject, labels, meanings, counts)))
        # The baseline's answer, which stands in where there are no frames, has no probability.
        if (rows := outcomes.has_frames & known).any():
            blocks.append(calibration_plot(subject, probabilities[rows], truth[rows], targets.speakers[rows]))
    return blocks + ([coverage_plot(outcomes)] if has_ages else [])


def _classes(subject: str, labels: Sequence[str], meanings: Sequence[str], counts: np.ndarray) -> Element:
    rows: Iterator[list[Content]] = (
        [
            tag("span", label, tag("small", f" {words}")),
            str(totals[0]),
            *(amount(right / total if total else None, True) for total in totals),
        ]
        for label, words, right, *totals in zip(
            labels, meanings, counts.diagonal(), counts.sum(axis=1), counts.sum(axis=0), strict=True
        )
    )
    return table([subject.capitalize(), "Utterances", "Recall", "Precision"], rows)


def _breakdown(evaluation: Evaluation) -> list[Plot]:
    trial, outcomes = evaluation.trial, evaluation.trial.utterances
    ages = read_labels(trial.listed, "age", parse_age, None)  # A task that has no use for ages may still have them.
    decades = np.array([age.low // 10 if age and age.low // 10 == age.high // 10 else -1 for age in ages], int)
    panels = {
        "By decade of age": {f"{10 * n}-{10 * n + 9}": decades == n for n in np.unique(decades[decades >= 0])},
        "By gender": {name: outcomes.targets.genders == n for n, name in enumerate(GENDER_NAMES.values())},
        "By duration (s)": {
            f"{low}-{high}" if high < np.inf else f"{low}+": (low <= outcomes.seconds) & (outcomes.seconds < high)
            for low, high in itertools.pairwise(_DURATION_EDGES)
        },
    }
    measured: dict[str, dict[str, dict[str, tuple[Summary, int]]]] = {
        metric: {} for metric in main_metrics(evaluation.per_utterance.figures)
    }
    for title, groups in panels.items():
        for name, rows in groups.items():
            if rows.any():
                summary = summarise(evaluation.model.task, outcomes, trial.baseline, rows)
                speakers = len(np.unique(outcomes.targets.speakers[rows]))
                for metric in measured.keys() & summary.figures.keys():
                    measured[metric].setdefault(title, {})[name] = summary, speakers
    return [breakdown_plot(metric, found) for metric, found in measured.items()]


def _worst(evaluation: Evaluation) -> list[Element]:
    """The largest errors in years, or else the wrong answers that left the least probability for the right one."""
    task, outcomes = evaluation.model.task, evaluation.trial.utterances
    targets, cells = outcomes.targets, []
    if task.years:
        ages = np.asarray(outcomes.ages)
        errors = ages[:, 1] - targets.ages
        header = ["True age", "Estimate", "90 % interval", "Error (years)"]
        rows = _largest(abs(errors), outcomes.has_frames & targets.exact)
        for row in rows:
            low, age, high = ages[row]
            cells.append([f"{targets.ages[row]:g}", f"{age:.1f}", f"{low:.0f}-{high:.0f}", f"{errors[row]:+.1f}"])
    else:
        probabilities, labels = np.asarray(outcomes.probabilities), task.labels
        answers, on_truth = probabilities.argmax(axis=1), probabilities[np.arange(len(targets)), targets.classes]
        header = ["True class", "Answer", "Probability of the true class", "Of the answer"]
        rows = _largest(-on_truth, outcomes.has_frames & (answers != targets.classes))
        for row in rows:
            shares = amount(on_truth[row], True), amount(probabilities[row].max(), True)
            cells.append([labels[targets.classes[row]], labels[answers[row]], *shares])
    if not rows:
        return [tag("p.note", "There are none to list.")]
    lines = (
        [outcomes.ids[row], *line, f"{outcomes.seconds[row]:.1f} s", outcomes.statuses[row]]
        for row, line in zip(rows, cells, strict=True)
    )
    return [table(["Utterance", *header, "Duration", "Status"], lines)]


def _largest(values: np.ndarray, among: np.ndarray) -> list[int]:
    rows = np.flatnonzero(among)
    return rows[np.argsort(-values[rows], kind="stable")[:LISTED_UTTERANCES]].tolist()


def _unreadable(failures: Mapping[str, str]) -> list[Element]:
    if not failures:
        return []
    listed, more = list(failures.items())[:LISTED_UTTERANCES], len(failures) - LISTED_UTTERANCES
    return [table(["Utterance", "Reason"], listed, "text"), *([tag("p.note", f"And {more} more.")] if more > 0 else [])]


def _model(info: Mapping[str, Any]) -> list[Element]:
    size = f": {info['utterances']} utterances of {info['speakers']} speakers, {info['hours']:g} hours"
    facts = {
        "System": f"{info['system']}, {info['size']}",
        "Task": info["task"],
        "Data": ", ".join(info["data"]) + (size if info["utterances"] else ""),
        "Calibrated on": info["calibrated_on"] or "nothing",
        "Settings": ", ".join(f"{name}={value}" for name, value in info["settings"].items() if value is not None),
        "Trained by": info["made_by"],
    }
    return [table([], [(name, text) for name, text in facts.items() if text], "text")]
