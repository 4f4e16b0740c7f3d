"""What the Brno recipes share: the two training stages, and how a figure is shown."""

from collections.abc import Sequence
from typing import Any

from common.recipe import Recipe

from gmmrec.corpus.utterance import Utterance
from gmmrec.evaluation.text import METRICS, amount, with_interval

STAGES = {"ML": {"mmi": 0}, "MMI": {}}
COLUMNS = ["ML", "MMI", "baseline"]
METHOD = "Per utterance unless marked, with 95 % intervals from resampling speakers."
CONTEXT = "The paper's figures come from Czech SpeechDat(E), another corpus: they are context, not a target."


def both_stages(
    recipe: Recipe,
    name: str,
    task: str,
    train: Sequence[Utterance] | None = None,
    test: Sequence[Utterance] | None = None,
    **settings: Any,
) -> list[dict[str, Any]]:
    """The figures after ML, and after MMI."""
    data = recipe.train if train is None else train
    return [
        recipe.evaluate(
            f"{name}, {stage}", recipe.stages.train(data, task, dev=recipe.dev, **changes, **settings), test
        )
        for stage, changes in STAGES.items()
    ]


def cells(
    results: list[dict[str, Any]], metric: str = "accuracy", level: str = "per_utterance", label: str = ""
) -> list[str]:
    """One figure under COLUMNS; with `label`, that class's recall."""
    figures = [result[level].get("recall", {}).get(label) if label else result[level].get(metric) for result in results]
    share = METRICS[metric][1]
    if not figures[0]:  # As for a class that the test data lacks.
        return [""] * len(COLUMNS)
    return [*(with_interval(figure, share) for figure in figures), amount(figures[0]["baseline"], share)]
