"""The paper's six ages, 7 to 12, from the vowels found in children's sentences."""

from common.recipe import run_recipe
from paper import OPTIONS, publish_tables

from gmmrec.corpus.targets import read_targets, resolve_task
from gmmrec.corpus.utterance import GivenLabels

with run_recipe(__file__, __doc__, tested=False, **OPTIONS) as recipe:
    ages = read_targets(resolve_task("age", recipe.train), recipe.train).ages
    years = {u.id: str(int(age)) for u, age in zip(recipe.train, ages, strict=True) if 7 <= age < 13}
    labels = GivenLabels({"years": years})  # As a label of its own, each age is spread evenly over the folds.
    children = [utterance._replace(labels=labels) for utterance in recipe.train if utterance.id in years]
    publish_tables(recipe, "Ages 7 to 12", children, "years")
