"""Pitch, MFCC, SDC and fused models: the thesis's tables 1 to 7, and its gender recogniser."""

from common.recipe import run_recipe
from thesis import CONTEXT, METHOD, baseline, few_speakers, recall, train

from gmmrec.evaluation.text import amount

BY_HAND, SDC = {"C": 0.5, "gamma": 0.125}, {"models": "sdc", "rasta": True}
MODELS = {  # Each with its settings, and the thesis's mean recall and recall of each class.
    "pitch, one speaker per class": ({"models": "pitch"}, "50.0 % (40, 100, 50, 10)"),
    "pitch": ({"models": "pitch"}, ""),
    "pitch within 100-300 Hz": ({"models": "pitch", "pitch_hz": "100,300"}, "65.0 % (95, 80, 25, 60)"),
    "MFCC, C = 0.5, gamma = 0.125": ({"models": "mfcc", **BY_HAND}, "57.9 % (87, 53, 26, 66)"),
    "MFCC": ({"models": "mfcc"}, "57.8 % (87, 53, 26, 65)"),
    "SDC, C = 0.5, gamma = 0.125": (SDC | BY_HAND, "39.0 % (89, 31, 2, 35)"),
    "SDC": (SDC, "39.2 % (89, 37, 2, 30)"),
    "0.6 pitch + 0.4 MFCC": ({}, "64.2 % (92, 68, 24, 73)"),
}
GENDER = {"pitch": ("pitch", "97.72 %"), "MFCC": ("mfcc", ""), "0.6 pitch + 0.4 MFCC": ("pitch,mfcc", "")}

with run_recipe(__file__, __doc__) as recipe:
    rows = []
    for name, (settings, thesis) in MODELS.items():
        stage = train(recipe, data=few_speakers(recipe.train, 1) if "one speaker" in name else None, **settings)
        result, log = recipe.evaluate(name, stage), stage.model.provenance.log
        classes = ", ".join(f"{100 * figure['value']:.0f}" for figure in result["per_utterance"]["recall"].values())
        frames = amount(log.get(settings.get("models"), {}).get("cross_validated_mean_recall"), True)
        frames = "" if "pitch" in name else frames
        rows.append([name, recall(result), classes, recall(result, "per_speaker"), frames, baseline(result), thesis])
    recipe.publish(
        "Four classes of age and gender",
        f"{METHOD} The classes are {', '.join(result['labels'])}. Per frame: cross-validated on the balanced subset.",
        ["model", "mean recall", "each class, %", "per speaker", "per frame", "baseline", "thesis (each class)"],
        rows,
        CONTEXT,
    )

    rows = []
    for name, (models, thesis) in GENDER.items():
        result = recipe.evaluate(f"gender, {name}", train(recipe, "gender", models=models))
        rows.append([name, recall(result), recall(result, "per_speaker"), baseline(result), thesis])
    recipe.publish("Gender", METHOD, ["model", "mean recall", "per speaker", "baseline", "thesis"], rows, CONTEXT)
