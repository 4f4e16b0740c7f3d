"""Three age groups of about 25 years, with 30 Gaussians per class."""

from common.recipe import run_recipe
from paper import COLUMNS, CONTEXT, METHOD, both_stages, cells

PAPER_RECALL = {"young": "56.62 %", "middle": "47.56 %", "old": "28.26 %"}

with run_recipe(__file__, __doc__) as recipe:
    results = both_stages(recipe, "25-year groups", "age25")
    equal = both_stages(recipe, "25-year groups, equal priors", "age25", priors="equal")
    rows = [
        ["accuracy", *cells(results), "49.60 %", "60.13 %"],
        ["one-level deviation", *cells(results, "one_level_deviation"), "40.84 %", "35.18 %"],
        ["two-level deviation", *cells(results, "two_level_deviation"), "9.56 %", "4.70 %"],
        ["mean recall", *cells(results, "mean_recall"), "", ""],
        *([f"recall of {label}", *cells(results, label=label), paper, ""] for label, paper in PAPER_RECALL.items()),
        ["accuracy per speaker", *cells(results, level="per_speaker"), "", ""],
        ["error of the posterior-median age", *cells(results, "age_mae"), "", ""],
        ["accuracy, MMI with equal priors", *cells(equal), "", ""],
        ["mean recall, MMI with equal priors", *cells(equal, "mean_recall"), "", ""],
    ]
    recipe.publish("25-year groups", METHOD, ["", *COLUMNS, "paper, ML", "paper, MMI"], rows, CONTEXT)
