"""Plots of several results side by side. A figure is a dict with value, low, high and baseline."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from gmmrec.evaluation.report.plots.plot import (
    GREY,
    HALF_WIDTH,
    MARKERS,
    Plot,
    axis_title,
    plot_name,
    scaled,
    short,
    whiskers,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_LEGEND_CHARACTERS = 70  # What fits across a plot. A sample of the line takes the room of six.

Figures = Mapping[Any, Mapping[str, Any]]


def _style(system: str, everyone: Sequence[str]) -> dict[str, Any]:
    """A system looks the same in all plots of a report, whatever its rank."""
    number = everyone.index(system)
    dashes = "-" if number < len(MARKERS) else "--"
    return {"color": f"C{number}", "marker": MARKERS[number % len(MARKERS)], "linestyle": dashes}


def ranking_plot(metric: str, systems: Figures, everyone: Sequence[str]) -> Plot:
    """`systems` are in the order of their rank."""

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        values, low, high, baselines = scaled(list(systems.values()), metric)
        places = np.arange(len(systems))
        axes.vlines(baselines, places - 0.5, places + 0.5, GREY, ":", label="baseline")
        for place, (system, value, spread) in enumerate(
            zip(systems, values, whiskers(values, low, high).T, strict=True)
        ):
            axes.errorbar(value, place, xerr=spread[:, None], markersize=5.5, **_style(system, everyone))
            axes.annotate(f"{value:.1f}", (value, place), (0, 6), textcoords="offset points", ha="center", size=8)
        axes.set_yticks(places, [short(name) for name in systems])
        axes.set(xlabel=axis_title(metric), ylim=(len(systems) - 0.5, -0.5))
        axes.grid(False)
        axes.grid(True, axis="x")
        figure.legend(loc="outside upper right")

    caption = "The ranking per utterance, best first, with 95 % intervals."
    return Plot("ranking", caption, (HALF_WIDTH, max(3.5, 0.32 * len(systems) + 1)), draw)


def noise_plot(
    metric: str, systems: Mapping[str, Figures], levels: list[float | None], everyone: Sequence[str]
) -> Plot:
    """Each system's figures by signal-to-noise ratio. `levels` go from clean, which is None, to the noisiest."""

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        lines: list[Any] = []
        for number, (system, figures) in enumerate(systems.items()):
            known = [level for level in levels if level in figures]
            values, low, high, baselines = scaled([figures[level] for level in known], metric)
            # A small shift keeps the systems' intervals from hiding one another.
            places = np.array([levels.index(level) for level in known]) + 0.04 * (number - (len(systems) - 1) / 2)
            lines.append(
                axes.errorbar(places, values, whiskers(values, low, high), elinewidth=0.8, **_style(system, everyone))
            )
            baseline = axes.axhline(baselines[0], color=GREY, linestyle=":", linewidth=1.2)
        axes.set_xticks(range(len(levels)), [level_name(level) for level in levels])
        axes.set(xlabel="Signal-to-noise ratio", ylabel=axis_title(metric), xlim=(-0.3, len(levels) - 0.7))
        names = [*map(short, systems), "baseline"]
        columns = max(1, _LEGEND_CHARACTERS // (max(map(len, names)) + 6))
        figure.legend([*lines, baseline], names, loc="outside upper right", ncols=columns, columnspacing=1.2)

    caption = "Per utterance, with noise added to the test audio; 95 % intervals."
    return Plot(plot_name("noise", metric), caption, (HALF_WIDTH, 3.5), draw)


def level_name(snr_db: float | None) -> str:
    return "clean" if snr_db is None else f"{snr_db:g} dB"
