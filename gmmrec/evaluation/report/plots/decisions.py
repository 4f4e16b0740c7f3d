"""The ROC and DET curves of a yes-or-no decision."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from gmmrec.evaluation.decisions import Detection, last_within
from gmmrec.evaluation.report.plots.plot import FULL_WIDTH, GREY, Plot, short

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DET_MARKS = np.array([0.1, 1, 5, 20, 50, 80])  # Percentages.
_BAND_RATES = np.r_[0, np.geomspace(0.001, 1, 120)]


def decision_plot(name: str, levels: Mapping[str, Detection]) -> Plot:
    """`name` is what a yes says. Each level, such as per utterance, has a curve. The first also has its interval."""
    first = next(iter(levels.values()))

    def draw(figure: Figure) -> None:
        from scipy.special import ndtri

        def deviates(rates: np.ndarray) -> np.ndarray:
            return ndtri(np.clip(rates, 1e-4, 1 - 1e-4))

        roc, det = figure.subplots(1, 2)
        drawn = [np.take_along_axis(misses, last_within(alarms, _BAND_RATES), 1) for alarms, misses in first.curves()]
        band = np.quantile(np.concatenate(drawn), (0.025, 0.975), axis=0)
        roc.fill_between(100 * _BAND_RATES, *100 * (1 - band), color="C0", alpha=0.15, lw=0)
        det.fill_between(deviates(_BAND_RATES), *deviates(band), color="C0", alpha=0.15, lw=0)
        for number, (title, detection) in enumerate(levels.items()):
            alarms, misses = (rates[0] for rates in next(detection.curves()))
            roc.plot(100 * alarms, 100 * (1 - misses), color=f"C{number}", label=title)
            det.plot(deviates(alarms), deviates(misses), color=f"C{number}")
        roc.plot([0, 100], [0, 100], color=GREY, linestyle=":", label="baseline")
        roc.set(
            title=f"ROC: {short(name)}", xlabel="False alarms (%)", ylabel="Hits (%)", xlim=(-1, 100), ylim=(0, 101)
        )
        roc.legend(loc="lower right")
        marks, ends = deviates(_DET_MARKS / 100), tuple(deviates(np.array([0.001, 0.9])))
        det.plot([-4, 4], [4, -4], color=GREY, linestyle=":")
        det.plot(ends, ends, color=GREY, linewidth=0.6)
        det.set_xticks(marks, [f"{mark:g}" for mark in _DET_MARKS])
        det.set_yticks(marks, [f"{mark:g}" for mark in _DET_MARKS])
        det.set(title=f"DET: {short(name)}", xlabel="False alarms (%)", ylabel="Misses (%)", xlim=ends, ylim=ends)

    caption = (
        f"Saying yes for “{name}”, at every threshold. The shading is the 95 % interval {next(iter(levels))}. "
        "A DET curve crosses the thin diagonal at the equal error rate. Errors under 0.1 % are out of sight."
    )
    return Plot(f"decision-{first.subject}", caption, (FULL_WIDTH, 3.6), draw)
