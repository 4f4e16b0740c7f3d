"""Thirteen age groups of about 5 years, with 30 Gaussians per class."""

from common.recipe import run_recipe
from paper import COLUMNS, CONTEXT, METHOD, both_stages, cells

with run_recipe(__file__, __doc__) as recipe:
    results = both_stages(recipe, "5-year groups", "age5")
    rows = [
        ["accuracy", *cells(results), "22.43 %", "23.85 %"],
        ["mean deviation of the group's middle", *cells(results, "mean_deviation"), "13.71 years", "11.38 years"],
        ["error of the posterior-median age", *cells(results, "age_mae"), "", ""],
        ["the same per speaker", *cells(results, "age_mae", "per_speaker"), "", ""],
        ["speakers inside the 90 % interval", *cells(results, "interval_coverage", "per_speaker"), "", ""],
        ["mean recall", *cells(results, "mean_recall"), "", ""],
    ]
    recipe.publish("5-year groups", METHOD, ["", *COLUMNS, "paper, ML", "paper, MMI"], rows, CONTEXT)
