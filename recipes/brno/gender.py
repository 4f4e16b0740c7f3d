"""Gender, with 20 Gaussians per class."""

from common.recipe import run_recipe
from paper import COLUMNS, CONTEXT, METHOD, both_stages, cells

with run_recipe(__file__, __doc__) as recipe:
    results = both_stages(recipe, "gender", "gender")
    rows = [
        ["accuracy", *cells(results), "96.16 %", "97.41 %"],
        *([f"recall of {label}", *cells(results, label=label), "", ""] for label in results[0]["labels"]),
        ["accuracy per speaker", *cells(results, level="per_speaker"), "", ""],
    ]
    recipe.publish("Gender", METHOD, ["", *COLUMNS, "paper, ML", "paper, MMI"], rows, CONTEXT)
