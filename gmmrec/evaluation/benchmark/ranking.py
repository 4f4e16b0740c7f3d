"""Ranking systems that answered the same test set, each with its paired difference from the best."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gmmrec.evaluation.benchmark.answers import Answers, aligned
from gmmrec.evaluation.metrics import Bootstrap
from gmmrec.evaluation.outcomes import Outcomes

LEVELS = {"per_utterance": "utterances", "per_speaker": "speakers"}
COSTS = ("train_seconds", "times_real_time", "model_bytes")

Cell = dict[str, Any]


def paired_difference(metric: str, first: Outcomes, second: Outcomes) -> dict[str, Any]:
    """The first's figure less the second's. Both meet the same draws of speakers, so what they share cancels."""
    pair = aligned([first, second])
    targets = pair[0].targets
    bootstrap = Bootstrap(targets.speakers)

    def values(outcomes: Any) -> np.ndarray:
        if metric == "age_mae":
            return bootstrap.means(abs(outcomes.ages[:, 1] - targets.ages), targets.exact)
        answers = outcomes.probabilities.argmax(axis=1)
        if metric == "accuracy":
            return bootstrap.means(answers == targets.classes)
        return bootstrap.mean_recall(targets.classes, answers)

    figure = bootstrap.figure(np.asarray, values(pair[0]) - values(pair[1]))
    return {"value": figure.value, "low": figure.low, "high": figure.high, "clear": figure.low > 0 or figure.high < 0}


def rank_contest(cells: Sequence[Cell], answers: Sequence[Answers]) -> None:
    """Add `rank` and `against_best` to the cells of one task, test set and noise level. Ties share a rank."""
    for level, rows in LEVELS.items() if cells else ():
        metric = cells[0]["metric"]
        losses = [round(cell[level][metric]["value"], 9) * (1 if metric == "age_mae" else -1) for cell in cells]
        best = int(np.argmin(losses))
        for cell, loss, own in zip(cells, losses, answers, strict=True):
            difference = paired_difference(metric, getattr(own, rows), getattr(answers[best], rows))
            cell[level]["rank"] = 1 + sum(other < loss for other in losses)
            cell[level]["against_best"] = {"system": cells[best]["system"], **difference}


def overall_ranking(systems: Sequence[str], cells: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """Best first, by mean rank per utterance. A system that failed where another did not has none, and comes last."""
    done = [cell for cell in cells if "error" not in cell]
    contests = len({(cell["task"], cell["test"], cell["snr_db"]) for cell in done})
    rows: list[dict[str, Any]] = []
    for system in systems:
        own = [cell for cell in done if cell["system"] == system]
        ranks = [cell["per_utterance"]["rank"] for cell in own]
        costs = {name: float(np.mean([cell[name] for cell in own])) if own else None for name in COSTS}
        rows.append(
            {"system": system, "mean_rank": float(np.mean(ranks)) if 0 < len(own) == contests else None, **costs}
        )
    return sorted(rows, key=lambda row: row["mean_rank"] or np.inf)
