"""Ranking systems that answered the same test set, each with its paired difference from the best."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from gmmrec.evaluation.ages import age_errors
from gmmrec.evaluation.benchmark.answers import Answers, aligned
from gmmrec.evaluation.metrics import Bootstrap, figure_of, unseen_share
from gmmrec.evaluation.outcomes import Outcomes, Trial
from gmmrec.evaluation.text import METRICS

LEVELS = {"per_utterance": "utterances", "per_speaker": "speakers"}
COSTS = ("train_seconds", "times_real_time", "model_bytes")

Cell = dict[str, Any]


def paired_difference(metric: str, first: Outcomes, second: Outcomes) -> dict[str, Any]:
    """The first's figure less the second's. Both meet the same draws of speakers, so what they share cancels."""
    pair = aligned([first, second])
    targets = pair[0].targets
    bootstrap, is_share = Bootstrap(targets.speakers), METRICS[metric][1]

    def values(outcomes: Any) -> tuple[np.ndarray, int]:
        if not is_share:
            errors, among = age_errors(targets, outcomes.ages[:, 1])[metric]
            return bootstrap.means(errors, among), bootstrap.speakers(among)
        answers = outcomes.probabilities.argmax(axis=1)
        if metric == "accuracy":
            return bootstrap.means(answers == targets.classes), bootstrap.speakers()
        return bootstrap.mean_recall(targets.classes, answers), bootstrap.speakers()

    (own, speakers), (other, _) = values(pair[0]), values(pair[1])
    figure = figure_of(own - other, speakers)
    low, high = figure.low, figure.high
    if is_share and low is not None and low == high and first is not second:  # Other speakers might tell them apart.
        low, high = max(low - unseen_share(speakers), -1), min(low + unseen_share(speakers), 1)
    clear = low is not None and high is not None and not low <= 0 <= high
    return {"value": figure.value, "low": low, "high": high, "clear": clear}


def rank_contest(cells: Sequence[Cell], answers: Sequence[Answers | Trial]) -> None:
    """Add `rank` and `against_best` to the cells of one task, test set and noise level. Ties share a rank."""
    for level, rows in LEVELS.items() if cells else ():
        metric = cells[0]["metric"]
        losses = [round(cell[level][metric]["value"], 9) * (-1 if METRICS[metric][1] else 1) for cell in cells]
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
