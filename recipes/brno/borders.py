"""Stable against border ages in the 25-year groups, as in the paper's section 6.3."""

from common.recipe import run_recipe
from common.selection import labelled
from paper import COLUMNS, CONTEXT, METHOD, both_stages, cells

from gmmrec.corpus.labels import parse_age

BOUNDARIES = (31, 56)  # Where the middle and the old group begin.

with run_recipe(
    __file__, __doc__, years=(5, "on each side of a boundary, the years that count as border ages")
) as recipe:
    years = recipe.arguments.years

    def on_border(text: str) -> bool:
        return any(boundary - years <= parse_age(text).middle < boundary + years for boundary in BOUNDARIES)

    train, recipe.dev, stable = (
        labelled(part, "age", lambda text: not on_border(text)) for part in (recipe.train, recipe.dev, recipe.test)
    )
    tests = [("stable", stable, "52.92 %"), ("border", labelled(recipe.test, "age", on_border), "40.56 %")]
    rows = [
        [f"{name} ({len(test)})", *cells(both_stages(recipe, f"{name} ages", "age25", train, test)), paper]
        for name, test, paper in tests
    ]
    method = (
        f"Accuracy of models trained without the border ages: the {years} years on each side of a boundary. {METHOD}"
    )
    recipe.publish("Stable against border ages", method, ["test utterances", *COLUMNS, "paper, ML"], rows, CONTEXT)
