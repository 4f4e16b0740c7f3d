"""Isolated vowels, from HMMs of one, three and five states."""

from common.recipe import run_recipe
from grid import KINDS, cells, shape_name

from gmmrec import DataError

SHAPES = [(1, "chain", 2), (1, "chain", 6), (3, "chain", 2), (3, "ergodic", 2), (5, "chain", 2)]

with run_recipe(__file__, __doc__, tested=False, task=("vowel", "what to recognise")) as recipe:
    held_out = set(sorted({utterance.speaker for utterance in recipe.train})[::3])
    train, test = ([u for u in recipe.train if (u.speaker in held_out) == side] for side in (False, True))
    if not train:
        raise DataError("one speaker is too few: some must be held out")
    rows = []
    for states, topology, mixtures in SHAPES:
        name, settings = shape_name(states, topology, mixtures), {"states": states, "topology": topology}
        results = [
            recipe.evaluate(
                f"{name}, {kind}",
                recipe.stages.train(
                    train, recipe.arguments.task, kind=kind, mixtures=mixtures, passes=4, mmi=0, **settings
                ),
                test,
            )
            for kind in KINDS
        ]
        rows.append([name, *cells(results, "accuracy")])
    method = (
        f"Every third speaker, from the first, is held out: {len(test)} utterances of {len(held_out)} speakers. "
        "Accuracy at 8 kHz after ML training, with 4 passes before the first split and after each, and 95 % intervals "
        "from resampling speakers."
    )
    recipe.publish("Vowels", method, ["states x Gaussians", *KINDS, "baseline"], rows)
