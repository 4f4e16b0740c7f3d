"""What the comparisons of states and features share."""

from typing import Any

from gmmrec.evaluation.text import METRICS, amount, with_interval

KINDS = ("MFCC_0_D_A", "MFCC_0_D_A_T", "PLP_0_D_A")


def shape_name(states: int, topology: str, mixtures: int) -> str:
    return f"{states} x {mixtures}" + f", {topology}" * (states > 1)


def cells(results: list[dict[str, Any]], metric: str) -> list[str]:
    """Each result's figure, and then the baseline."""
    figures, share = [result["per_utterance"][metric] for result in results], METRICS[metric][1]
    return [*(with_interval(figure, share) for figure in figures), amount(figures[0]["baseline"], share)]
