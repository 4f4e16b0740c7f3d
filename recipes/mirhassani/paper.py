"""What both recipes share: 3-fold cross-validation by speaker, and the paper's two tables."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
from common.recipe import Recipe

from gmmrec.corpus.folds import speaker_folds
from gmmrec.corpus.targets import Targets, read_targets, resolve_task
from gmmrec.corpus.utterance import Utterance
from gmmrec.evaluation.metrics import Bootstrap, Figure
from gmmrec.evaluation.text import amount, with_interval
from gmmrec.features.store.frames import sum_by_row
from gmmrec.inference.scoring import score
from gmmrec.runtime.storage.records import to_tree
from gmmrec.systems.vowel_elm.experts import measure_recalls
from gmmrec.systems.vowel_elm.recogniser import VowelElmRecogniser

FOLDS = 3
OPTIONS: dict[str, Any] = {"repeats": (3, "how often the speakers are dealt into folds")}
CONTEXT = "The paper's figures are accuracies for Malay children aged 7-12, where chance is 16.7 %: they are context."
# The paper's best single vowel and its fusion (table 2), and its vowel-independent classifiers (table 1).
ACTIVATIONS = {"hardlim": (28.06, 71.67), "sigmoid": (23.61, 72.63), "sin": (22.50, 67.22)}
BASELINES: dict[str, tuple[dict[str, Any], float]] = {
    "ELM, 100 hidden units": ({"hidden": 100}, 24.77),
    "linear SVM": ({"classifier": "svm"}, 24.21),
    "20 nearest neighbours": ({"classifier": "knn"}, 23.47),
}


@dataclass(frozen=True)
class Fold:
    """A recogniser, with its evidence on the utterances or speakers that it has not met."""

    recogniser: VowelElmRecogniser
    evidence: np.ndarray
    targets: Targets

    def pooled(self) -> Fold:
        pools, targets = self.targets.by_speaker()
        return Fold(self.recogniser, sum_by_row(len(targets), [(pools, self.evidence)]), targets)


Rule = Callable[[Fold], np.ndarray]  # The class of each row; -1, which is always wrong, where it heard nothing.


def fused(leak: bool = False, **changes: Any) -> Rule:
    def rule(fold: Fold) -> np.ndarray:
        outputs, frames = fold.recogniser.verdicts(fold.evidence)
        heard, recalls = frames > 0, fold.recogniser.recalls
        if leak:
            recalls = measure_recalls([(outputs[m, v], fold.targets.classes[m]) for v, m in enumerate(heard.T)])
        answers, some = np.full(len(heard), -1), heard.any(axis=1)
        answers[some] = replace(fold.recogniser.fusion, **changes)(outputs[some], heard[some], recalls).argmax(axis=1)
        return answers

    return rule


def averaged(vowels: slice = slice(None)) -> Rule:
    def rule(fold: Fold) -> np.ndarray:
        outputs, frames = (part[:, vowels] for part in fold.recogniser.verdicts(fold.evidence))
        return np.where(frames.any(axis=1), outputs.sum(axis=1).argmax(axis=1), -1)

    return rule


RULES = {
    "the default": fused(),
    "global confidence 1 or 0, as in the paper": fused(confidence="best"),
    "the same, and outputs stretched from 0 to 1": fused(confidence="best", sharpness=None),
    "the same, and global confidence from the test labels (a leak)": fused(True, confidence="best", sharpness=None),
    "no fuzzy fusion: the mean of the outputs": averaged(),
}


def cross_validate(recipe: Recipe, data: Sequence[Utterance], name: str, **settings: Any) -> list[Fold]:
    task, folds = resolve_task(name, data), []
    targets = read_targets(task, data)
    for seed in range(recipe.arguments.repeats):
        dealt = speaker_folds(data, FOLDS, seed, task.keys)
        for held in (dealt == fold for fold in range(FOLDS)):
            recogniser = recipe.stages.train([*compress(data, ~held)], task, "vowel-elm", **settings).model.recogniser
            scored = score(recogniser, [*compress(data, held)], recipe.stages.runtime)
            evidence = sum_by_row(held.sum(), ((part.numbers, rows) for part, rows in scored))
            folds.append(Fold(recogniser, evidence, targets[held]))
    return folds


def mean_recall(folds: list[Fold], rule: Rule, less: Rule | None = None) -> Figure:
    """With `less`, the paired difference between two rules."""
    targets = Targets.join([fold.targets for fold in folds])
    bootstrap = Bootstrap(targets.speakers)

    def recall(each: Rule) -> np.ndarray:
        return bootstrap.mean_recall(targets.classes, np.concatenate([each(fold) for fold in folds]))

    return bootstrap.figure(np.asarray, recall(rule) - (recall(less) if less else 0))


def shown(figure: Figure) -> str:
    return with_interval(to_tree(figure), True)


def by_speaker(folds: list[Fold]) -> list[Fold]:
    return [fold.pooled() for fold in folds]


def publish_tables(recipe: Recipe, title: str, data: Sequence[Utterance], task: str) -> None:
    singly = {name: cross_validate(recipe, data, task, activation=name) for name in ACTIVATIONS}
    pooled = {name: by_speaker(folds) for name, folds in singly.items()}
    first = pooled["sigmoid"][0].recogniser
    method = (
        f"{FOLDS}-fold cross-validation of {len({u.speaker for u in data})} speakers, dealt {recipe.arguments.repeats}"
        " times. Mean recall, with 95 % intervals from resampling speakers. Without audio it is"
        f" {amount(1 / first.class_count, True)}."
    )

    names = first.names or [f"found vowel {number + 1}" for number in range(len(first.experts))]
    vowels = {name: averaged(slice(number, number + 1)) for number, name in enumerate(names)}
    columns = []
    for activation, folds in pooled.items():
        figures = {name: mean_recall(folds, rule) for name, rule in vowels.items()}
        gain = mean_recall(folds, fused(), less=vowels[max(figures, key=lambda name: figures[name].value)])
        columns.append(
            [
                *map(shown, figures.values()),
                shown(mean_recall(folds, fused())),
                f"{100 * gain.value:+.1f} ({100 * gain.low:+.1f} to {100 * gain.high:+.1f})",
                *(f"{value:.2f} %" for value in ACTIVATIONS[activation]),
            ]
        )
    titles = [*vowels, "fused", "points gained over the best vowel", "paper, best vowel", "paper, fused"]
    recipe.publish(
        f"{title}: each vowel, and fusion",
        f"{method} One answer per speaker.",
        ["", *ACTIVATIONS],
        list(zip(titles, *columns, strict=True)),
        CONTEXT,
    )

    recipe.publish(
        f"{title}: ways to fuse",
        f"{method} One answer per speaker.",
        ["", *ACTIVATIONS],
        [[name, *(shown(mean_recall(folds, rule)) for folds in pooled.values())] for name, rule in RULES.items()],
    )

    systems = {"an ELM per vowel, fused": (singly["sigmoid"], "")}
    if first.names:
        systems["the same, without the vowel list"] = cross_validate(recipe, data, task, vowel_list=False), ""
    for name, (settings, paper) in BASELINES.items():
        folds = cross_validate(recipe, data, task, vowel_list=False, vowels=1, **settings)
        systems[f"for all vowels: {name}"] = folds, f"{paper:.2f} %"
    recipe.publish(
        f"{title}: vowel-independent baselines",
        f"{method} A baseline averages its outputs over the vowels of an utterance or speaker.",
        ["", "per utterance", "per speaker", "paper, per vowel"],
        [
            [name, shown(mean_recall(folds, fused())), shown(mean_recall(by_speaker(folds), fused())), paper]
            for name, (folds, paper) in systems.items()
        ],
        CONTEXT,
    )
