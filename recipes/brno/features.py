"""Gender from the three feature sets of the paper's table 1."""

from common.recipe import run_recipe
from paper import COLUMNS, CONTEXT, METHOD, both_stages, cells

PAPER = {"MFCC_E_D_A": "95.99 %", "MFCC_0_D_A": "96.16 %", "MFCC_E_D_A_N": "95.70 %"}

with run_recipe(__file__, __doc__) as recipe:
    rows = [[kind, *cells(both_stages(recipe, kind, "gender", kind=kind)), paper] for kind, paper in PAPER.items()]
    notes = f"MFCC_E_D_A_N, without the static energy, is the set that the paper calls USER. {CONTEXT}"
    recipe.publish("Feature sets", f"Gender accuracy. {METHOD}", ["", *COLUMNS, "paper, ML"], rows, notes)
