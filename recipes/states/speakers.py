"""Gender and age from one state and from three, with as many Gaussians in all."""

from common.recipe import run_recipe
from grid import KINDS, cells, shape_name

SHAPES = [(1, "chain", 24), (3, "chain", 8), (3, "ergodic", 8)]
TASKS = {"gender": ("Gender", "accuracy", "Accuracy"), "age": ("Age", "age_mae", "Mean absolute error in years")}

with run_recipe(__file__, __doc__) as recipe:
    for task, (title, metric, meaning) in TASKS.items():
        rows = []
        for states, topology, mixtures in SHAPES:
            name, settings = shape_name(states, topology, mixtures), {"states": states, "topology": topology}
            stages = {
                kind: recipe.stages.train(
                    recipe.train, task, dev=recipe.dev, kind=kind, mixtures=mixtures, passes=4, mmi=0, **settings
                )
                for kind in KINDS
            }
            results = [recipe.evaluate(f"{task}, {name}, {kind}", stage) for kind, stage in stages.items()]
            rows.append([name, *cells(results, metric)])
        method = (
            f"{meaning} per utterance after ML training, with 4 passes before the first split and after each, and "
            "95 % intervals from resampling speakers."
        )
        recipe.publish(title, method, ["states x Gaussians", *KINDS, "baseline"], rows)
