"""What each step of the thesis's front end does for the MFCC model, clean and in noise."""

from common.recipe import run_recipe
from common.selection import disturb
from thesis import METHOD, baseline, few_speakers, recall, train

FRONT_ENDS = {
    "the default": {},
    "no voice activity": {"vad": False},
    "no spectral subtraction": {"denoise": False},
    "no mean normalisation": {"kind": "MFCC"},
    "RASTA in its place": {"kind": "MFCC", "rasta": True},
}

with run_recipe(__file__, __doc__, snr=(5.0, "dB of white noise"), speakers=(50, "for each class")) as recipe:
    options, rows = recipe.arguments, []
    data, noisy = few_speakers(recipe.train, options.speakers), disturb(recipe.test, 1, options.snr)
    for name, settings in FRONT_ENDS.items():
        stage = train(recipe, "gender", data, models="mfcc", **settings)
        results = recipe.evaluate(name, stage), recipe.evaluate(f"{name}, in noise", stage, noisy)
        rows.append([name, *map(recall, results), baseline(results[0])])
    recipe.publish(
        "The front end",
        f"Gender by the MFCC model, trained on the clean speech of {len({u.speaker for u in data})} speakers. {METHOD}",
        ["front end", "clean", f"white noise at {options.snr:g} dB", "baseline"],
        rows,
    )
