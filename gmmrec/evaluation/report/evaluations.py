"""The HTML report of one evaluation, or of several."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from gmmrec.corpus.columns import label_keys
from gmmrec.errors import UsageError
from gmmrec.evaluation.ages import AGE_ERRORS, bounded, deciding_errors
from gmmrec.evaluation.benchmark.ranking import rank_contest
from gmmrec.evaluation.decisions import detections
from gmmrec.evaluation.groups import UNKNOWN, groups
from gmmrec.evaluation.meanings import GENDER_NAMES, meaning
from gmmrec.evaluation.outcomes import Outcomes, Trial
from gmmrec.evaluation.report.comparison import comparison, figure_cell, figure_table, noise_blocks, who_won
from gmmrec.evaluation.report.errors import unreadable, worst_errors
from gmmrec.evaluation.report.page import Chapter, Content, PathLike, Section, capital, table, tag, write_page
from gmmrec.evaluation.report.plots.decisions import decision_plot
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
from gmmrec.evaluation.text import (
    DECISION_NOTE,
    FIGURE_TITLES,
    METRICS,
    Table,
    amount,
    decision_tables,
    figure_cells,
    footnotes,
    group_tables,
    with_interval,
)
from gmmrec.evaluation.verdicts import verdict

_COVERAGES = ("interval_coverage", "range_coverage")
_HEADLINES = ("accuracy", "age_mae", "range_middle_mae", "gender_accuracy", "mean_recall", *_COVERAGES)
_PANELS = {"decade": "By decade of age", "gender": "By gender", "duration": "By duration (s)"}

# For each label, its groups by name, with their figures per utterance and their numbers of speakers.
Breakdown = Mapping[str, Mapping[str, tuple[Summary, int]]]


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
    trials: dict[tuple[str, float | None], Trial] = {}
    chapters = []
    for name, runs in series.items():
        first, name = runs[0], name or runs[0].model.recogniser.tag
        levels = {run.snr_db: run.as_json() | {"system": name} for run in runs}
        trials |= {(name, run.snr_db): run.trial for run in runs}
        contests.setdefault((first.model.task.name, *first.trial.utterances.ids), {})[name] = levels
        chapters.append(_chapter(name, first, noise_blocks(name, levels)))
    rankings = []
    for (task, *ids), systems in contests.items():
        if len(systems) > 1:
            verdicts = who_won(list(_rank(systems, trials)))
            chapter = comparison(f"{task} on {len(ids)} utterances", systems, [chapter.title for chapter in chapters])
            rankings.append(replace(chapter, sections=[verdicts, *chapter.sections]))
    tasks = ", ".join(dict.fromkeys(key[0] for key in contests))
    title = title or (f"{chapters[0].title} for {tasks}" if len(series) == 1 else f"Evaluations for {tasks}")
    write_page(path, title, notes, rankings + chapters, plots, plot_format)


def _rank(
    systems: Mapping[str, Mapping[float | None, Any]], trials: Mapping[tuple[str, float | None], Trial]
) -> Iterator[str]:
    """Add the paired differences to the results of each noise level, and give its verdict."""
    for level in dict.fromkeys(level for levels in systems.values() for level in levels):
        results = [levels[level] for levels in systems.values() if level in levels]
        shared = set.intersection(*(set(result["per_utterance"]) for result in results))
        unfit = set(AGE_ERRORS).difference(deciding_errors(results[0]["counts"]))
        for metric in main_metrics(shared - unfit)[:1]:
            for result in results:
                result["metric"] = metric
            rank_contest(results, [trials[result["system"], level] for result in results])
            yield from [verdict(results)] if len(results) > 1 else []


def _chapter(name: str, evaluation: Evaluation, noise: list[Element | Plot]) -> Chapter:
    result, counts = evaluation.as_json(), evaluation.counts
    hours = evaluation.trial.utterances.seconds.sum() / 3600
    length = f"{hours:.1f} hours" if hours >= 1 else f"{60 * hours:.1f} minutes"
    added = "" if evaluation.snr_db is None else f", with noise added at {evaluation.snr_db:g} dB"
    training = training_plot(evaluation.model.provenance.log)
    breakdown = _breakdown(evaluation)
    sections = [
        Section("Results", [_headlines(result), *_answers(evaluation)]),
        Section("Where the errors are", _error_plots(name, evaluation, breakdown)),
        Section("For whom the interval fails", _coverage(evaluation, breakdown)),
        Section("Decisions", _decisions(evaluation, result)),
        *(Section(f"By {key}", _titled(group_tables(key, found))) for key, found in result["by"].items()),
        Section("Against noise", noise),
        Section("Training", [training] if training else []),
        Section("All figures", [_figures(result), tag("p.note", " ".join(footnotes(result)))]),
        Section("The worst errors", worst_errors(evaluation.model.task, evaluation.trial.utterances)),
        Section("Unreadable utterances", unreadable(evaluation.trial.failures)),
        Section("The model", _model(name, evaluation.model.info())),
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
            ("promised", "90 %") if key in _COVERAGES else ("baseline", amount(each["baseline"], share))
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
    has_ages = _has_ages(outcomes)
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
    return blocks + ([coverage_plot(outcomes, by_truth=True)] if has_ages else [])


def _has_ages(outcomes: Outcomes) -> bool:
    return outcomes.ages is not None and bool((outcomes.targets.exact | bounded(outcomes.targets)).any())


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


def _breakdown(evaluation: Evaluation) -> Breakdown:
    """A task that has no use for ages or genders may still have them."""
    trial, outcomes, known = evaluation.trial, evaluation.trial.utterances, label_keys(evaluation.trial.listed)
    return {
        key: {
            name.removesuffix(" s"): (
                summarise(evaluation.model.task, outcomes, trial.baseline, members.utterances),
                len(np.unique(outcomes.targets.speakers[members.utterances])),
            )
            for name, members in groups(key, trial).items()
            if name != UNKNOWN
        }
        for key in _PANELS
        if key == "duration" or key.replace("decade", "age") in known
    }


def _error_plots(name: str, evaluation: Evaluation, breakdown: Breakdown) -> list[Plot]:
    plots = []
    for metric in main_metrics(evaluation.per_utterance.figures):
        panels = {
            _PANELS[key]: {group: pair for group, pair in found.items() if metric in pair[0].figures}
            for key, found in breakdown.items()
        }
        plots.append(breakdown_plot(name, metric, {title: found for title, found in panels.items() if found}))
    return plots


def _coverage(evaluation: Evaluation, breakdown: Breakdown) -> list[Element | Plot]:
    """An interval may hold nine times in ten at every estimate, and still fail nearly all of the old."""
    if not _has_ages(evaluation.trial.utterances):
        return []
    rows, failing = [], []
    for key, wording in (("decade", "aged {}"), ("gender", "{}")):
        for group, (summary, speakers) in breakdown.get(key, {}).items():
            if figure := next((summary[name] for name in _COVERAGES if name in summary.figures), None):
                rows.append([capital(wording.format(group)), str(speakers), with_interval(vars(figure), True)])
                if (figure.high or 0) < 0.9:
                    failing.append(f"{wording.format(group)} ({amount(figure.value, True)})")
    finding = (
        f"It holds clearly less often than the promised 90 % for speakers who are {', '.join(failing)}."
        if failing
        else "No decade or gender is clearly below the promised 90 %, though one with few speakers may be."
    )
    figures = figure_table(["true age or gender", "speakers", "inside the interval"], rows)
    return [tag("p", finding), tag("div.half", figures), coverage_plot(evaluation.trial.utterances, by_truth=False)]


def _decisions(evaluation: Evaluation, result: Mapping[str, Any]) -> list[Element | Plot]:
    """The two sides of one choice share a plot."""
    trial, plots = evaluation.trial, {}
    singly, pooled = (
        detections(evaluation.model.task, each, trial.at_least) for each in (trial.utterances, trial.speakers)
    )
    for name, detection in singly.items():
        if detection.has_curve and detection.subject not in plots:
            levels = {"per utterance": detection} | ({"per speaker": pooled[name]} if pooled[name].has_curve else {})
            plots[detection.subject] = decision_plot(name, levels)
    tables = [figure_table(header, rows) for _, header, rows in decision_tables(result) if rows]
    return [*plots.values(), *tables, tag("p.note", DECISION_NOTE)] if tables else []


def _titled(tables: Iterable[Table]) -> list[Element]:
    return [tag("div", tag("p.caption", capital(title)), figure_table(header, rows)) for title, header, rows in tables]


def _model(name: str, info: Mapping[str, Any]) -> list[Element]:
    size = f": {info['utterances']} utterances of {info['speakers']} speakers, {info['hours']:g} hours"
    facts = {
        "Name": name,
        "Kind": f"The system {info['system']}: {info['size']}",
        "Task": info["task"],
        "Data": ", ".join(info["data"]) + (size if info["utterances"] else ""),
        "Calibrated on": info["calibrated_on"] or "nothing",
        "Settings": ", ".join(f"{key}={value}" for key, value in info["settings"].items() if value is not None),
        "Trained by": info["made_by"],
    }
    return [table([], [(title, text) for title, text in facts.items() if text], "text")]
