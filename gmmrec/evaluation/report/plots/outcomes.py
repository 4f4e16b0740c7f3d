"""Plots of one model's answers against the right ones."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from gmmrec.evaluation.ages import bounded, coverage
from gmmrec.evaluation.metrics import LEAST_SPEAKERS, Bootstrap
from gmmrec.evaluation.outcomes import Outcomes
from gmmrec.evaluation.report.plots.plot import (
    FULL_WIDTH,
    GREY,
    HALF_WIDTH,
    Plot,
    axis_title,
    plot_name,
    scaled,
    short,
    whiskers,
)
from gmmrec.evaluation.summary import Summary
from gmmrec.evaluation.text import METRICS
from gmmrec.runtime.storage.records import to_tree

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_COUNTED, _MOST_NAMED = 16, 50  # Classes, beyond which a matrix has no room for numbers, and for names.
_CONFIDENCE_EDGES = (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.97)
_LEAST_IN_BIN = 5


def confusion_plot(subject: str, labels: Sequence[str], counts: np.ndarray) -> Plot:
    """Rows are the true labels, columns the answers."""
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    size = len(labels)

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        image = axes.imshow(100 * shares, "Blues", vmin=0, vmax=100, interpolation="none", aspect="auto")
        figure.colorbar(image, label=f"Share of the true {subject} (%)", shrink=0.85).ax.set_frame_on(False)
        axes.set(xlabel="Answer", ylabel=f"True {subject}", frame_on=False)
        axes.grid(False)
        axes.tick_params(length=0)
        if size <= _MOST_NAMED:
            names = [short(label) for label in labels]
            crowded = size * max(map(len, names)) > 32
            axes.set_xticks(range(size), names, rotation=45 * crowded, ha="right" if crowded else "center")
            axes.set_yticks(range(size), names)
        if size <= _MOST_COUNTED:
            for row, column in np.argwhere((counts > 0) | (size <= 5)).tolist():
                colour = "white" if shares[row, column] > 0.55 else "black"
                text = f"{counts[row, column]}" + f"\n{100 * shares[row, column]:.0f} %" * (size <= 5)
                axes.text(column, row, text, ha="center", va="center", color=colour, size=9 if size <= 7 else 7.5)

    caption = "Confusion matrix, in utterances. Each row's shading adds up to 100 %."
    return Plot("confusion", caption, (HALF_WIDTH, 3.5) if size <= 7 else (FULL_WIDTH, 6), draw)


def ages_plot(levels: Mapping[str, Outcomes], baseline: float | None) -> Plot:
    """One panel per level, for outcomes that have estimates and ages. A range stands at its middle."""
    has_ranges = any(bounded(outcomes.targets).any() for outcomes in levels.values())

    def draw(figure: Figure) -> None:
        panels = figure.subplots(1, len(levels), sharex=True, sharey=True)
        for axes, (title, outcomes) in zip(panels, levels.items(), strict=True):
            _scatter_ages(axes, outcomes)
            if baseline is not None:
                axes.axhline(baseline, color=GREY, linestyle=":", linewidth=1.2, label="baseline")
            axes.set(title=title, xlabel=f"True age{', or the middle of its range' * has_ranges} (years)")
        ends = min(*panels[0].get_xlim(), *panels[0].get_ylim()), max(*panels[0].get_xlim(), *panels[0].get_ylim())
        for axes in panels:
            axes.plot(ends, ends, color=GREY, linewidth=0.8, zorder=0.9)
        panels[0].set(xlim=ends, ylim=ends, ylabel="Estimated age (years)")
        figure.legend(*panels[-1].get_legend_handles_labels(), loc="outside right center")

    return Plot("ages", "Estimated against true age. The diagonal is a perfect answer.", (FULL_WIDTH, 3.7), draw)


def _scatter_ages(axes: Axes, outcomes: Outcomes) -> None:
    targets, estimates = outcomes.targets, np.asarray(outcomes.ages)[:, 1]
    placed = targets.exact | bounded(targets)
    count = int(placed.sum())
    marks = {"s": 12 if count > 300 else 22, "alpha": 0.45 if count > 300 else 0.75, "rasterized": count > 2000}
    for gender, name, colour, marker in ((0, "female", "C1", "o"), (1, "male", "C0", "^"), (-1, "other", GREY, "s")):
        if (rows := placed & (targets.genders == gender)).any():
            label = name if (targets.genders >= 0).any() else None
            axes.scatter(targets.ages[rows], estimates[rows], c=colour, marker=marker, lw=0, label=label, **marks)  # type: ignore[arg-type]
    truth, given = targets.ages[placed], estimates[placed]
    if min(np.ptp(truth), np.ptp(given)) >= 1:  # Estimates that hardly differ can still correlate, to no use.
        axes.text(0.04, 0.96, f"r = {np.corrcoef(truth, given)[0, 1]:.2f}", transform=axes.transAxes, va="top")


def breakdown_plot(name: str, metric: str, panels: Mapping[str, Mapping[str, tuple[Summary, int]]]) -> Plot:
    """For the model `name`. Each panel has groups by name, with their figures and their numbers of speakers."""
    share = METRICS[metric][1]
    subject = {"accuracy": "error rate", "gender_accuracy": "gender error rate"}.get(metric, "age error")

    def draw(figure: Figure) -> None:
        widths = [len(groups) + 0.8 for groups in panels.values()]
        row = figure.subplots(1, len(panels), sharey=True, width_ratios=widths, squeeze=False)[0]
        for axes, (title, groups) in zip(row, panels.items(), strict=True):
            table = scaled([to_tree(summary[metric]) for summary, _ in groups.values()], metric)
            errors, low, high, baselines = 100 - table[[0, 2, 1, 3]] if share else table
            places, speakers = np.arange(len(groups)), np.array([count for _, count in groups.values()])
            bars = axes.bar(places, errors, 0.62, color="#8fbfe0")
            spread = np.where(speakers >= LEAST_SPEAKERS, whiskers(errors, low, high), 0)
            axes.errorbar(places, errors, spread, fmt="o", color="C0", linewidth=1.1, markersize=3, clip_on=False)
            if not share:  # In one class or gender, the baseline's error rate is 0 or 100 %, which says nothing.
                lines = axes.hlines(baselines, places - 0.38, places + 0.38, GREY, ":")
            axes.set_xticks(places, [f"{group}\n({count})" for group, count in zip(groups, speakers, strict=True)])
            axes.set(title=title, xlim=(-0.7, len(groups) - 0.3))
        unit = f"{subject.capitalize()} (%)" if share else axis_title(metric)
        row[0].set(ylabel=unit, ylim=(0, max(1, row[0].get_ylim()[1])))
        if not share:
            figure.legend([bars, lines], [short(name), "baseline"], loc="outside upper right", ncols=2)

    caption = (
        f"The {subject} per utterance, by group. In brackets: the number of speakers. "
        f"Groups of at least {LEAST_SPEAKERS} have 95 % intervals."
    )
    return Plot(plot_name("errors", metric), caption, (FULL_WIDTH, 2.9), draw)


def calibration_plot(subject: str, probabilities: np.ndarray, truth: np.ndarray, speakers: np.ndarray) -> Plot:
    """From (N, C) probabilities, and each row's true class and speaker."""
    confidence, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == truth
    bins = np.digitize(confidence, _CONFIDENCE_EDGES)
    gap = np.abs(np.bincount(bins, right - confidence)).sum() / len(truth)

    def draw(figure: Figure) -> None:
        axes, histogram = figure.subplots(2, sharex=True, height_ratios=[4, 1])
        start = np.floor(10 / probabilities.shape[1]) * 10
        axes.plot([start, 100], [start, 100], color=GREY, linewidth=0.8)
        _share_by_bin(axes, bins, 100 * confidence, right, speakers)
        axes.set(ylabel="Right answers (%)", ylim=(0, 102), xlim=(start - 1, 101))
        histogram.hist(100 * confidence, np.linspace(start, 100, 21), color="#8fbfe0", rwidth=0.85)
        histogram.set(xlabel="Probability given to the answer (%)", ylabel="Count")

    caption = (
        f"Calibration of the {subject} probabilities: on the diagonal they mean what they say. "
        f"They are off by {100 * gap:.1f} points on average."
    )
    return Plot("calibration", caption, (HALF_WIDTH, 3.5), draw)


def coverage_plot(outcomes: Outcomes, by_truth: bool) -> Plot:
    """By decade of true age, or in fifths by the estimate."""
    rows = outcomes.targets.exact | bounded(outcomes.targets)
    targets, ages = outcomes.targets[rows], np.asarray(outcomes.ages)[rows]
    places = targets.ages if by_truth else ages[:, 1]

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        bins = np.digitize(places, range(10, 130, 10) if by_truth else np.quantile(places, (0.2, 0.4, 0.6, 0.8)))
        axes.axhline(90, color=GREY, linewidth=0.8)
        _share_by_bin(axes, bins, places, coverage(targets, ages), targets.speakers)
        axes.set(xlabel=f"{'True' if by_truth else 'Estimated'} age (years)", ylim=(0, 102))
        axes.set(ylabel="True ages inside the interval (%)")

    grouping = "by decade of true age" if by_truth else "in fifths by estimated age"
    caption = f"How often the age's 90 % interval holds, {grouping}. The line is the promised 90 %."
    return Plot("coverage-true-age" if by_truth else "coverage", caption, (HALF_WIDTH, 3.5), draw)


def _share_by_bin(axes: Axes, bins: np.ndarray, places: np.ndarray, hits: np.ndarray, speakers: np.ndarray) -> None:
    """The percentage of hits in each bin that is full enough, with its interval, over the bin's mean place."""
    bootstrap = Bootstrap(speakers)
    members = [bins == number for number in np.flatnonzero(np.bincount(bins) >= _LEAST_IN_BIN)]
    figures = [bootstrap.mean(hits, rows, share=True) for rows in members]
    values, low, high, _ = scaled(to_tree(figures), "accuracy")
    middles = [places[rows].mean() for rows in members]
    axes.errorbar(middles, values, whiskers(values, low, high), fmt="o-", elinewidth=0.9, clip_on=False)
