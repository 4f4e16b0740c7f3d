"""What the kernel approximation loses against the exact SVM, and what the rest of the corpus adds."""

from common.recipe import run_recipe
from thesis import METHOD, TASK, baseline, recall, train

from gmmrec.evaluation.benchmark.ranking import paired_difference

EXACT, APPROXIMATE = {"exact_limit": 100_000}, {"exact_limit": 0}
SOLVERS = {  # The first of each model is the one that the others are compared with.
    "pitch": {"exact": EXACT, "approximate": APPROXIMATE},
    "mfcc": {
        "exact": EXACT | {"subset_only": True},
        "approximate": APPROXIMATE | {"subset_only": True},
        "approximate, 64 landmarks": APPROXIMATE | {"subset_only": True, "landmarks": 64},
        "approximate, all frames": APPROXIMATE,
    },
}

with run_recipe(__file__, __doc__) as recipe:
    rows = []
    for task in (TASK, "gender"):
        for model, solvers in SOLVERS.items():
            chosen = train(recipe, task, models=model).model.provenance.log[model]
            for solver, settings in solvers.items():
                stage = train(recipe, task, models=model, C=chosen["C"], gamma=chosen["gamma"], **settings)
                result = recipe.evaluate(f"{task}, {model}, {solver}", stage)
                pair = (recipe.evaluations[f"{task}, {model}, {name}"].trial.utterances for name in (solver, "exact"))
                gap = paired_difference("mean_recall", *pair)
                change = "{:+.1f} ({:+.1f} to {:+.1f})".format(*(100 * gap[key] for key in ("value", "low", "high")))
                sizes = (
                    stage.model.provenance.log[model]["points"],
                    len(stage.model.recogniser.experts[0].machine.centres),
                )
                rows.append(
                    [task, model, solver, *sizes, recall(result), change * (solver != "exact"), baseline(result)]
                )
    recipe.publish(
        "The kernel approximation",
        f"The solvers of a model share its C and gamma. {METHOD} Against exact: the paired difference, in points.",
        ["task", "model", "solver", "points", "support vectors", "mean recall", "against exact", "baseline"],
        rows,
    )
