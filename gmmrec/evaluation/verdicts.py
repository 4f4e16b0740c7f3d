"""Who won a contest and whether the gap is real, in words, from results that `rank_contest` has ranked."""

from collections.abc import Mapping, Sequence
from typing import Any

from gmmrec.evaluation.text import METRICS, amount

Result = Mapping[str, Any]


def gap_text(result: Result, level: str = "per_utterance") -> str:
    """A system's paired difference from the best, in points or years."""
    gap, scale = result[level]["against_best"], 100 if METRICS[result["metric"]][1] else 1
    if gap["system"] == result["system"]:
        return "best"
    interval = "" if gap["low"] is None else f" ({scale * gap['low']:+.1f} to {scale * gap['high']:+.1f})"
    return f"{scale * gap['value']:+.1f}{interval}{', worse' * gap['clear']}"


def condition(snr_db: float | None) -> str:
    return "On clean audio" if snr_db is None else f"With noise at {snr_db:g} dB"


def verdict(contest: Sequence[Result]) -> str:
    """On the figures per utterance, for two or more systems that met one test set at one noise level."""
    best, second, *_ = ranked = sorted(contest, key=lambda result: result["per_utterance"]["rank"])
    (title, share), where = METRICS[best["metric"]], condition(best["snr_db"])
    figures = [amount(each["per_utterance"][best["metric"]]["value"], share) for each in (best, second)]
    if second["per_utterance"]["rank"] == 1:
        return f"{where}, {best['system']} and {second['system']} tie ({title}: {figures[0]})."
    opening = f"{where}, {best['system']} wins ({title}: {figures[0]} against {figures[1]} for {second['system']})."
    close = [each["system"] for each in ranked[1:] if not each["per_utterance"]["against_best"]["clear"]]
    if not close:
        return f"{opening} The gap is real: its 95 % interval excludes 0."
    return f"{opening} Its lead over {' and '.join(close)} could be chance."
