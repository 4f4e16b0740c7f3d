"""A plot that can be rendered in any format, and the marks that all plots share."""

import io
import warnings
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gmmrec.evaluation.ages import AGE_ERRORS
from gmmrec.evaluation.text import METRICS
from gmmrec.formats.tables import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

ASSETS = Path(__file__).parents[1] / "assets"
FULL_WIDTH, HALF_WIDTH = 9.0, 4.4  # Inches.
GREY = "#6b7683"
MARKERS = "os^DvPX"
_LONGEST_LABEL = 28
# Without these, the same results would give different files.
_UNDATED: dict[str, dict[str, None]] = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}


@dataclass(frozen=True)
class Plot:
    name: str
    caption: str
    size: tuple[float, float]
    draw: Callable[[Figure], None]

    @property
    def is_half(self) -> bool:
        return self.size[0] <= HALF_WIDTH

    def render(self, kind: str) -> bytes:
        """The bytes of an svg, pdf or png file. No window system is touched, and the caller's style is left alone."""
        from matplotlib import style
        from matplotlib.figure import Figure

        stream = io.BytesIO()
        with style.context(ASSETS / "plots.mplstyle", after_reset=True), warnings.catch_warnings():
            if kind == "svg":
                warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser draws the text.
            figure = Figure(self.size)
            self.draw(figure)
            figure.savefig(stream, format=kind, metadata=_UNDATED[kind])
        return stream.getvalue()


def short(label: str) -> str:
    """A user's label, fit for an axis or a legend."""
    text = printable(label)
    return text if len(text) <= _LONGEST_LABEL else f"{text[: _LONGEST_LABEL - 1]}…"


def main_metrics(figures: Container[str]) -> list[str]:
    """The figures that results are broken down by and followed into noise. Systems are ranked by the first."""
    age = next((name for name in AGE_ERRORS if name in figures), "")
    return [name for name in ("accuracy", age, "gender_accuracy") if name in figures][:2]


def plot_name(kind: str, metric: str) -> str:
    """For a kind of plot that a report may have once for each figure."""
    return kind + ("-age" if metric in AGE_ERRORS else "-gender" if metric == "gender_accuracy" else "")


def axis_title(metric: str) -> str:
    title, share = METRICS[metric]
    briefer = {"age_mae": "Mean absolute error", "range_middle_mae": "Error against the range's middle"}
    return f"{briefer.get(metric, title.capitalize())} ({'%' if share else 'years'})"


def scaled(figures: Sequence[Mapping[str, Any]], metric: str) -> np.ndarray:
    """(4, N) the values, the intervals' low and high ends and the baselines, with shares as percentages."""
    table = np.array([[figure[key] for figure in figures] for key in ("value", "low", "high", "baseline")], float)
    return table * (100 if METRICS[metric][1] else 1)


def whiskers(values: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """(2, N) for `errorbar`, which refuses the interval that misses its value by a rounding error. NaN is 0."""
    return np.fmax([values - low, high - values], 0)


def count_axis(axes: Axes) -> None:
    axes.xaxis.get_major_locator().set_params(integer=True, steps=[1, 2, 5, 10])  # type: ignore[call-arg]
