"""Training curves, from the log in a model file."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from gmmrec.evaluation.report.plots.plot import FULL_WIDTH, GREY, Plot, count_axis

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def training_plot(log: Mapping[str, Any]) -> Plot | None:
    """None for a model that was not trained by ML passes."""
    passes, iterations = log.get("ml"), log.get("mmi")
    if not passes:
        return None

    def draw(figure: Figure) -> None:
        panels = figure.subplots(1, 3 if iterations else 1, squeeze=False)[0]
        _likelihood(panels[0], passes)
        if iterations:
            _mmi(panels[1], iterations, "objective", 1, log["kept_iteration"])
            _mmi(panels[2], iterations, "accuracy", 100, log["kept_iteration"])
            panels[1].set(title="MMI: objective", ylabel="Mean log posterior")
            panels[2].set(title="MMI: accuracy", ylabel="Accuracy (%)")
            figure.legend(*panels[1].get_legend_handles_labels(), loc="outside right center")
        for axes in panels:
            count_axis(axes)

    caption = "Maximum likelihood training; the numbers are Gaussians per class."
    caption += " MMI starts from its result, at iteration 0." if iterations else ""
    return Plot("training", caption, (FULL_WIDTH, 2.7), draw)


def _likelihood(axes: Axes, passes: Sequence[Mapping[str, Any]]) -> None:
    values = [record["log_probability"] for record in passes]
    axes.plot(range(1, len(values) + 1), values)
    for size, number in {record["mixtures"]: number for number, record in enumerate(passes, 1)}.items():
        point = number, values[number - 1]
        axes.plot(*point, "o", color="C0", markersize=3.5)
        axes.annotate(str(size), point, (0, 4), textcoords="offset points", ha="right", color=GREY, size=8)
    axes.margins(0.08, 0.12)
    axes.set(title="ML: likelihood", xlabel="Pass", ylabel="Log probability per frame")


def _mmi(axes: Axes, iterations: Sequence[Mapping[str, Any]], key: str, scale: float, kept: int) -> None:
    for name, column, dashes in (("train", key, "-"), ("dev", f"dev_{key}", "--")):
        if iterations[0][column] is not None:
            axes.plot([scale * record[column] for record in iterations], dashes, label=name)
    axes.axvline(kept, color=GREY, linestyle=":", linewidth=1.2, label="kept")
    axes.set_xlabel("Iteration")
