"""Seven classes of age and gender from sparse dictionaries: clean, in white noise, and step by step."""

from typing import Any

import numpy as np
from common.recipe import run_recipe
from common.selection import disturb

from gmmrec.evaluation.summary import summarise
from gmmrec.evaluation.text import amount, with_interval
from gmmrec.model.provenance import short_name
from gmmrec.runtime.storage.records import to_tree
from gmmrec.systems.snmf.rotation import shared_coherence

TASK, SYSTEM = "agegender7", "snmf"
# Each condition's noise in dB, and the paper's recognition rates (tables 2, 5, 8) and diagonals (tables 4, 7, 10).
CONDITIONS = {
    "clean": (None, [65.2, 74.3, 73.4, 72.3, 68.1, 70.4, 66.8], [74.7, 71.9, 75.4, 75.5, 79, 81.3, 80.3]),
    "+5 dB": (5, [62.7, 73.2, 70.4, 69.4, 66.1, 68.9, 64], [65.4, 66.9, 67.1, 66.1, 68.9, 70.3, 69.5]),
    "0 dB": (0, [50.2, 51.2, 52.3, 53.2, 54.4, 53.6, 51.4], [47.7, 47.3, 52, 51.3, 50.7, 50.8, 48.9]),
}
AGES = {"Y": [1, 2], "M": [3, 4], "S": [5, 6]}
STEPS: dict[str, dict[str, Any]] = {
    "dictionaries alone": {"corrections": 0, "coherence": None},
    "with correction": {"coherence": None},
    "with rotation": {"corrections": 0},
    "with both (the default)": {},
    "both, the paper's coherence 0.2": {"coherence": 0.2},
    "both, the paper's coherence 0.2 and 10 eigenvalues": {"coherence": 0.2, "rank": 10},
}
METHOD = "In brackets: 95 % intervals from resampling speakers."
CONTEXT = "The paper's figures come from SpeechDat II, another corpus: they are context, not a target."
MEANS = ["mean recall per utterance", "per speaker", "baseline"]


def means(result: dict[str, Any]) -> list[str]:
    figures = [result[level]["mean_recall"] for level in ("per_utterance", "per_speaker")]
    return [*(with_interval(figure, True) for figure in figures), amount(figures[0]["baseline"], True)]


def percent(values: Any) -> list[str]:
    return ["" if np.isnan(value) else f"{value:.1f}" for value in values]


with run_recipe(__file__, __doc__) as recipe:
    stages = {name: recipe.stages.train(recipe.train, TASK, SYSTEM, recipe.dev, **step) for name, step in STEPS.items()}
    steps = {name: recipe.evaluate(name, stage) for name, stage in stages.items()}
    default = next(name for name, step in STEPS.items() if not step)
    results = {
        name: steps[default] if snr is None else recipe.evaluate(name, stages[default], disturb(recipe.test, 1, snr))
        for name, (snr, _, _) in CONDITIONS.items()
    }
    labels = steps[default]["labels"]
    counts = {name: np.array(result["per_utterance"]["confusion"]) for name, result in results.items()}
    with np.errstate(invalid="ignore"):  # A class that the test data lacks stays blank.
        shares = {name: 100 * table / table.sum(axis=1, keepdims=True) for name, table in counts.items()}

    recipe.publish(
        "Clean and in white noise",
        f"Training is on clean speech. {METHOD}",
        ["", *MEANS, "accuracy per utterance", "baseline", "paper, mean recall"],
        [
            [
                name,
                *means(result),
                with_interval(result["per_utterance"]["accuracy"], True),
                amount(result["per_utterance"]["accuracy"]["baseline"], True),
                f"{np.mean(CONDITIONS[name][1]):.1f} %",
            ]
            for name, result in results.items()
        ],
        CONTEXT,
    )

    rates = {}
    for name, (_, paper, _) in CONDITIONS.items():
        rates |= {name: shares[name].diagonal(), f"{name}, paper": np.array(paper)}
    speakers = np.sum(steps[default]["per_speaker"]["confusion"], axis=1)
    recipe.publish(
        "Recognition rate of each class",
        "Recall per utterance in %. Y, M and S are the means of men and women, as in the paper's tables 3, 6 and 9.",
        ["", *labels, *AGES],
        [
            ["test speakers", *speakers, *(speakers[part].sum() for part in AGES.values())],
            *(
                [name, *percent(row), *percent(row[part].mean() for part in AGES.values())]
                for name, row in rates.items()
            ),
        ],
        CONTEXT,
    )

    recipe.publish(
        "Confusions",
        "The answers in % of each true class's utterances.",
        ["", "true class", *labels, "paper's diagonal"],
        [
            [name, label, *percent(row), f"{paper:.1f}"]
            for name, (_, _, diagonal) in CONDITIONS.items()
            for label, row, paper in zip(labels, shares[name], diagonal, strict=True)
        ],
    )

    model, trial = stages[default].model, recipe.evaluations[default].trial
    origins = np.array([short_name(utterance.labels) for utterance in trial.listed])
    parts = {
        name: summarise(model.task, trial.utterances, trial.baseline, origins == name) for name in sorted({*origins})
    }
    recipe.publish(
        "Each corpus apart",
        f"Clean speech, per utterance. The mean is over the classes that the corpus has. {METHOD}",
        ["", "classes", "mean recall", "baseline"],
        [
            [
                name,
                " ".join(part.recall),
                with_interval(to_tree(part["mean_recall"]), True),
                amount(part["mean_recall"].baseline, True),
            ]
            for name, part in parts.items()
        ],
    )

    recipe.publish(
        "What correction and rotation do",
        "Clean speech. Coherence within is the largest cosine between two atoms of one class, averaged over"
        " classes. Between is the cosine of an atom with the nearest atom of another class, averaged over atoms."
        f" Unexplained is the energy of training frames that their own class's atoms leave. {METHOD}",
        ["", "coherence within", "between", "unexplained", *MEANS],
        [
            [
                name,
                f"{stage.model.provenance.log['stages'][-1]['coherence']:.2f}",
                f"{shared_coherence(stage.model.recogniser.atoms):.2f}",
                amount(stage.model.provenance.log["stages"][-1]["error"], True),
                *means(steps[name]),
            ]
            for name, stage in stages.items()
        ],
    )
