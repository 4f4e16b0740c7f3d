"""Plots of several results side by side. A figure is a dict with value, low, high and baseline."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from gmmrec.evaluation.plots import GREY, HALF_WIDTH, MARKERS, Plot, axis_title, plot_name, scaled, short, whiskers

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Figures = Mapping[Any, Mapping[str, Any]]


def ranking_plot(metric: str, systems: Figures) -> Plot:
    """`systems` are in the order of their rank."""

    def draw(figure: "Figure") -> None:
        axes = figure.subplots()
        values, low, high, baselines = scaled(list(systems.values()), metric)
        places = np.arange(len(systems))
        axes.errorbar(values, places, xerr=whiskers(values, low, high), fmt="o", markersize=5.5, label="system")
        axes.vlines(baselines, places - 0.5, places + 0.5, GREY, ":", label="no audio")
        for place, value in enumerate(values):
            axes.annotate(f"{value:.1f}", (value, place), (0, 6), textcoords="offset points", ha="center", size=8)
        axes.set_yticks(places, [short(name) for name in systems])
        axes.set(xlabel=axis_title(metric), ylim=(len(systems) - 0.5, -0.5))
        axes.grid(False)
        axes.grid(True, axis="x")
        figure.legend(loc="outside upper right", ncols=2)

    caption = "The ranking per utterance, best first, with 95 % intervals."
    return Plot("ranking", caption, (HALF_WIDTH, max(3.5, 0.32 * len(systems) + 1)), draw)


def noise_plot(metric: str, systems: Mapping[str, Figures], levels: list[float | None]) -> Plot:
    """Each system's figures by signal-to-noise ratio. `levels` go from clean, which is None, to the noisiest."""

    def draw(figure: "Figure") -> None:
        axes = figure.subplots()
        lines: list[Any] = []
        for number, figures in enumerate(systems.values()):
            known = [level for level in levels if level in figures]
            values, low, high, baselines = scaled([figures[level] for level in known], metric)
            # A small shift keeps the systems' intervals from hiding one another.
            places = np.array([levels.index(level) for level in known]) + 0.04 * (number - (len(systems) - 1) / 2)
            style = MARKERS[number % len(MARKERS)] + ("-" if number < len(MARKERS) else "--")
            lines.append(axes.errorbar(places, values, whiskers(values, low, high), fmt=style, elinewidth=0.8))
            baseline = axes.axhline(baselines[0], color=GREY, linestyle=":", linewidth=1.2)
        axes.set_xticks(range(len(levels)), [level_name(level) for level in levels])
        axes.set(xlabel="Signal-to-noise ratio", ylabel=axis_title(metric), xlim=(-0.3, len(levels) - 0.7))
        names = [*map(short, systems), "no audio"]
        figure.legend([*lines, baseline], names, loc="outside upper right", ncols=2 if max(map(len, names)) > 12 else 3)

    caption = "Per utterance, with noise added to the test audio; 95 % intervals."
    return Plot(plot_name("noise", metric), caption, (HALF_WIDTH, 3.5), draw)


def level_name(snr_db: float | None) -> str:
    return "clean" if snr_db is None else f"{snr_db:g} dB"
