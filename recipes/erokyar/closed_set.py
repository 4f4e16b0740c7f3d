"""What the thesis gains from testing on the speakers that it trained on."""

from common.recipe import run_recipe
from thesis import METHOD, TASK, baseline, few_speakers, recall, train

import gmmrec

with run_recipe(__file__, __doc__, speakers=(6, "for each class")) as recipe:
    few = few_speakers(recipe.train, recipe.arguments.speakers)
    last = list({utterance.speaker: utterance for utterance in few}.values())
    rest = [utterance for utterance in few if utterance not in last]
    rows = []
    for models in ("pitch", "mfcc", "pitch,mfcc"):
        stage = train(recipe, data=rest, models=models)
        seen = gmmrec.evaluate(stage.model, last, allow_seen_speakers=True, jobs=recipe.arguments.jobs).as_json()
        unseen = recipe.evaluate(models, stage)
        rows.append([models, recall(seen), recall(unseen), baseline(unseen)])
    recipe.publish(
        "Seen against unseen speakers",
        f"`{TASK}`, from only {len(last)} training speakers. Seen: the last utterance of each, kept out of training. "
        f"Unseen: the test data. {METHOD}",
        ["models", "seen", "unseen", "baseline"],
        rows,
    )
