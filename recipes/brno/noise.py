"""Gender from clean against disturbed data, as in the paper's section 5.1."""

from common.recipe import run_recipe
from common.selection import disturb, labelled
from paper import COLUMNS, CONTEXT, METHOD, both_stages, cells

from gmmrec.audio.noise import seeded

OPTIONS = {
    "list": ("noise", "the X of the utt2X list that marks disturbed utterances"),
    "clean": ("clean", "the label of undisturbed utterances in that list"),
    "snr": (10.0, "dB of the white noise that is added where there is no such list"),
    "disturbed": (0.75, "the share of utterances that then get it"),
}

with run_recipe(__file__, __doc__, **OPTIONS) as recipe:
    options = recipe.arguments
    parts = recipe.train, recipe.test
    if any(utterance.label(options.list) for part in parts for utterance in part):
        train, test = parts
        clean_train, clean_test = (labelled(part, options.list, options.clean.__eq__) for part in parts)
        source = f"Clean means labelled `{options.clean}` in `utt2{options.list}`."
    else:
        train, test = (disturb(part, options.disturbed, options.snr) for part in parts)
        clean_train, clean_test = ([utterance for utterance in part if not utterance.effect] for part in (train, test))
        source = f"A seeded {100 * options.disturbed:.0f} % of utterances get white noise at {options.snr:g} dB."
    recipe.dev = []  # Dev data would be clean or disturbed itself, and so favour one side.
    sample = [train[row] for row in sorted(seeded("sample").permutation(len(train))[: len(clean_train)])]
    conditions = [
        ("clean", clean_train, "clean", clean_test, "100 %"),
        ("all", train, "clean", clean_test, "99.67 %"),
        ("clean", clean_train, "all", test, "96.08 %"),
        ("as many from all", sample, "all", test, "95.05 %"),
        ("all", train, "all", test, "96.16 %"),
    ]
    rows = [
        [
            f"{a} ({len(data)})",
            f"{b} ({len(held)})",
            *cells(both_stages(recipe, f"{a} to {b}", "gender", data, held)),
            paper,
        ]
        for a, data, b, held, paper in conditions
    ]
    header = ["training utterances", "test utterances", *COLUMNS, "paper, ML"]
    recipe.publish(
        "Clean against disturbed data", f"Gender accuracy; dev is not used. {source} {METHOD}", header, rows, CONTEXT
    )
