"""What the recipes for Erokyar's thesis share."""

from collections.abc import Sequence
from typing import Any

from common.recipe import Recipe

from gmmrec.audio.noise import seeded
from gmmrec.corpus.targets import read_targets, resolve_task
from gmmrec.corpus.utterance import Utterance
from gmmrec.evaluation.stages import Stage
from gmmrec.evaluation.text import amount, with_interval

TASK = "agegender4"
METHOD = "Mean recall, per utterance unless marked, with 95 % intervals from resampling speakers."
CONTEXT = "The thesis's figures come from ELSDSR, with the same 22 speakers in training and test: they are context."


def train(recipe: Recipe, task: str = TASK, data: Sequence[Utterance] | None = None, **settings: Any) -> Stage:
    return recipe.stages.train(recipe.train if data is None else data, task, "svm", recipe.dev, **settings)


def recall(result: dict[str, Any], level: str = "per_utterance") -> str:
    return with_interval(result[level]["mean_recall"], True)


def baseline(result: dict[str, Any]) -> str:
    return amount(result["per_utterance"]["mean_recall"]["baseline"], True)


def few_speakers(utterances: Sequence[Utterance], per_class: int) -> list[Utterance]:
    """The utterances of a seeded choice of speakers from each class."""
    targets = read_targets(resolve_task(TASK, utterances), utterances)
    members: dict[int, set[str]] = {}
    for utterance, label in zip(utterances, targets.classes, strict=True):
        members.setdefault(label, set()).add(utterance.speaker)
    chosen = {name for names in members.values() for name in seeded("few").permutation(sorted(names))[:per_class]}
    return [utterance for utterance in utterances if utterance.speaker in chosen]
