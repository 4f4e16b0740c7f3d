"""The ranking of systems and their accuracy against noise, from results shaped like `Evaluation.as_json()`."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from gmmrec.evaluation.report.page import Chapter, Content, PathLike, Section, capital, table, tag, write_page
from gmmrec.evaluation.report.plots.comparison import level_name, noise_plot, ranking_plot
from gmmrec.evaluation.report.plots.outcomes import confusion_plot
from gmmrec.evaluation.report.plots.plot import Plot, main_metrics
from gmmrec.evaluation.text import METRICS, amount, with_interval
from gmmrec.evaluation.verdicts import condition, gap_text

Result = Mapping[str, Any]
# Each system's results by signal-to-noise ratio, with None for clean audio.
Systems = Mapping[str, Mapping[float | None, Result]]


def write_comparison(
    path: PathLike | None,
    results: Iterable[Result],
    title: str = "Benchmark",
    notes: Sequence[str] = (),
    plots: PathLike | None = None,
    plot_format: str = "pdf",
    overview: Sequence[tuple[str, Sequence[str], Sequence[Sequence[str]]]] = (),
    verdicts: Sequence[str] = (),
) -> None:
    """Write a report with a ranking for each task and test set, after an overview.

    The overview has the sentences of `verdicts`, then the tables (title, header, rows) of `overview`.
    A result has `system`, `task`, `test`, `snr_db`, `per_utterance` and `per_speaker`. It may name the `metric` to
    rank by, and give `columns`: more cells for its row of the ranking, by their titles.
    """
    contests: dict[str, dict[str, dict[float | None, Result]]] = {}
    for result in results:
        systems = contests.setdefault(f"{result['task']} on {result['test']}", {})
        systems.setdefault(result["system"], {})[result["snr_db"]] = result
    everyone = list(dict.fromkeys(system for systems in contests.values() for system in systems))
    sections = [Section(heading, [table([*map(capital, header)], rows)]) for heading, header, rows in overview]
    chapters = [Chapter("Overview", "", [who_won(verdicts), *sections])] if sections or verdicts else []
    chapters += [comparison(*contest, everyone) for contest in contests.items()]
    write_page(path, title, notes, chapters, plots, plot_format)


def who_won(verdicts: Sequence[str]) -> Section:
    return Section("Who won", [tag("ul", *(tag("li", sentence) for sentence in verdicts))] if verdicts else [])


def comparison(subject: str, systems: Systems, everyone: Sequence[str]) -> Chapter:
    """Systems that did one task on the same utterances, ranked at the mildest noise level that most of them met."""
    title = f"Ranking for {subject}"
    if not (metric := _ranking_metric(systems)):
        return Chapter(title, f"The labels allow no figure that the systems for {subject} share.", [])
    levels = _levels(systems)
    level = max(levels, key=lambda level: sum(level in results for results in systems.values()))
    name, share = METRICS[metric]
    ranked = dict(
        sorted(
            ((system, results[level]) for system, results in systems.items() if level in results),
            key=lambda item: item[1]["per_utterance"][metric]["value"] * (-1 if share else 1),
        )
    )
    figures = {system: result["per_utterance"][metric] for system, result in ranked.items()}
    plots = [ranking_plot(metric, figures, everyone)]
    tables = []
    if max(map(len, systems.values())) > 1:
        curves = {system: _curve(systems[system], metric) for system in (*ranked, *systems)}
        plots.append(noise_plot(metric, curves, levels, everyone))
        rows = [[system, *(figure_cell(row.get(each), share) for each in levels)] for system, row in curves.items()]
        rows.append(["baseline", *[_baselines(ranked.values(), "per_utterance", metric)] * len(levels)])
        tables += [table(["System", *map(level_name, levels)], rows), *_paired_tables(systems, list(curves), levels)]
    lead = (
        f"By {name} per utterance{'' if level is None else f' at {level_name(level)}'}. "
        "In brackets: 95 % intervals from resampling speakers. Baseline: always giving the same answer."
    )
    sections = [
        Section(condition(level), [_ranking_table(metric, ranked), *plots]),
        Section(f"{name.capitalize()} against noise", tables),
        Section("What the best systems confuse", _confusions(ranked)),
    ]
    return Chapter(title, lead, sections)


def _paired_tables(systems: Systems, order: Sequence[str], levels: Sequence[float | None]) -> list[Element]:
    """Nothing unless the results were ranked."""
    results = [result for each in systems.values() for result in each.values()]
    if len(systems) < 2 or not all("against_best" in result["per_utterance"] for result in results):
        return []
    rows = [
        [system, *(gap_text(systems[system][each]) if each in systems[system] else "" for each in levels)]
        for system in order
    ]
    note = "The paired difference from each level's best system. Worse means that its 95 % interval excludes 0."
    return [table(["Against the best", *map(level_name, levels)], rows), tag("p.note", note)]


def _confusions(ranked: Mapping[str, Result]) -> list[Plot]:
    plots = []
    for rank, (system, result) in enumerate(list(ranked.items())[:2], 1):
        if counts := result["per_utterance"].get("confusion"):
            plot = confusion_plot("class", result["labels"], np.array(counts))
            plots.append(replace(plot, name=f"{plot.name}-{rank}", caption=f"{rank}. {system}. {plot.caption}"))
    return plots


def noise_blocks(name: str, results: Mapping[float | None, Result]) -> list[Element | Plot]:
    """One system's plots and their table; nothing unless it met several noise levels."""
    metrics, levels = main_metrics(_shared_figures({name: results})), _levels({name: results})
    if not metrics or len(levels) < 2:
        return []
    plots, columns = [], []
    for metric in metrics:
        curve, share = _curve(results, metric), METRICS[metric][1]
        plots.append(noise_plot(metric, {name: curve}, levels, [name]))
        baseline = amount(curve[levels[0]]["baseline"], share)
        columns.append([*(figure_cell(curve[level], share) for level in levels), baseline])
    header = ["Noise", *(METRICS[metric][0].capitalize() for metric in metrics)]
    figures = table(header, zip([*map(level_name, levels), "baseline"], *columns, strict=True))
    return [*plots, tag("div.half", figures) if len(plots) == 1 else figures]


def _curve(results: Mapping[float | None, Result], metric: str) -> dict[float | None, Result]:
    return {level: result["per_utterance"][metric] for level, result in results.items()}


def figure_cell(figure: Mapping[str, Any] | None, share: bool) -> Content:
    return _with_small_interval(with_interval(figure, share))


def figure_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Element:
    """A table as the terminal shows it, with smaller intervals."""
    return table([*map(capital, header)], ([first, *map(_with_small_interval, rest)] for first, *rest in rows))


def _with_small_interval(text: str) -> Content:
    value, bracket, interval = text.partition(" (")
    return tag("span", value, tag("small", bracket + interval)) if bracket else text


def _ranking_table(metric: str, ranked: Mapping[str, Result]) -> Element:
    share = METRICS[metric][1]
    also = [
        key
        for key in ("accuracy", "mean_recall", "age_mae", "range_middle_mae", "gender_accuracy")
        if key != metric and any(key in result["per_utterance"] for result in ranked.values())
    ]
    extras = list(dict.fromkeys(title for result in ranked.values() for title in result.get("columns", ())))
    rows = [
        [
            f"{rank}. {system}",
            figure_cell(result["per_utterance"][metric], share),
            figure_cell(result["per_speaker"].get(metric), share),
            *(amount(result["per_utterance"].get(key, {}).get("value"), METRICS[key][1]) for key in also),
            *(str(result.get("columns", {}).get(title, "")) for title in extras),
        ]
        for rank, (system, result) in enumerate(ranked.items(), 1)
    ]
    columns = [("per_utterance", metric), ("per_speaker", metric), *(("per_utterance", key) for key in also)]
    rows.append(["baseline", *(_baselines(ranked.values(), *column) for column in columns), *[""] * len(extras)])
    titles = map(capital, (*(METRICS[key][0] for key in also), *extras))
    return table(["System", "Per utterance", "Per speaker", *titles], rows)


def _baselines(results: Iterable[Result], level: str, metric: str) -> str:
    """More than one only where the systems were trained on different data."""
    values = (result[level][metric]["baseline"] for result in results if metric in result[level])
    return " / ".join(dict.fromkeys(amount(value, METRICS[metric][1]) for value in values))


def _levels(systems: Systems) -> list[float | None]:
    levels = {level for results in systems.values() for level in results}
    return sorted(levels, key=lambda level: -math.inf if level is None else -level)


def _shared_figures(systems: Systems) -> set[str]:
    return set.intersection(*(set(each["per_utterance"]) for levels in systems.values() for each in levels.values()))


def _ranking_metric(systems: Systems) -> str | None:
    asked = [result.get("metric") for levels in systems.values() for result in levels.values()]
    shared = _shared_figures(systems)
    return next((metric for metric in (*asked, *main_metrics(shared)) if metric in shared), None)
