"""Men, women, boys and girls from isolated vowels that utt2vowel names."""

from common.recipe import run_recipe
from paper import OPTIONS, publish_tables

with run_recipe(__file__, __doc__, tested=False, task=("group", "what to recognise"), **OPTIONS) as recipe:
    publish_tables(recipe, "Isolated vowels", recipe.train, recipe.arguments.task)
