"""The ML gender recipe in gmmrec, Kaldi and scikit-learn. Kaldi's programs must be on PATH."""

import json
import shutil
import sys
import tempfile

import kaldiio
import numpy as np
from kaldi_recipe import CLASSES, KaldiRecipe
from material import hours_in, read_arguments
from sklearn.mixture import GaussianMixture
from timing import GMMREC, fastest, median_run, publish, run

MIXTURES, PASSES = 20, 4

given = read_arguments(__doc__)
if not shutil.which("gmm-global-acc-stats"):
    sys.exit("Kaldi's programs are not on PATH; conda-forge has them as `kaldi`")
model, kaldi = given.work / "peers.gmmrec", KaldiRecipe(given.train, given.test, given.work / "kaldi")
truth = np.array([utterance.label("gender").text for utterance in kaldi.parts["test"]])
answers = {}


def scikit_learn() -> None:
    mixtures = [GaussianMixture(MIXTURES, covariance_type="diag", random_state=0).fit(frames) for frames in by_class]
    answers["scikit-learn"] = [CLASSES[np.argmax([own.score(frames) for own in mixtures])] for frames in test_frames]


def accuracy(name: str) -> str:
    return f"{100 * np.mean(truth == answers[name]):.1f} %"


train = [*GMMREC, "train", given.train, "--task", "gender", "--mixtures", MIXTURES, "--passes", PASSES, "--mmi", 0]
steps = [[*train, "-o", model], [*GMMREC, "predict", given.test, "--model", model, "--format", "jsonl"]]
with tempfile.TemporaryDirectory() as empty:
    first_time = sum(run([*step, "--no-cache"], NUMBA_CACHE_DIR=empty).seconds for step in steps)
trained, scored = (median_run([*step, "--no-cache"], 5) for step in steps)
ours = trained.seconds + scored.seconds
answers["gmmrec"] = [json.loads(line).get("label") for line in scored.output.splitlines()]
extract = [*GMMREC, "features", given.train, given.test, "--to", "kaldi", "-o", given.work / "features", "--force"]
our_features = median_run(extract, 5).seconds
one_thread = sum(median_run([*step, "--no-cache", "--jobs", 1]).seconds for step in steps)
run([*GMMREC, "train", given.test, "--task", "gender", "--mmi", 1, "-o", model, "--no-cache"])  # Compiles MMI's kernel.
tasks = [
    run([*GMMREC, "train", given.train, "--task", task, "-o", model, "--no-cache"])
    for task in ("gender", "age25", "age5")
]

kaldi_features = fastest(kaldi.features)
kaldi_all = kaldi_features + fastest(lambda: kaldi.train(MIXTURES, PASSES), 1)
kaldi_all += fastest(lambda: answers.update(Kaldi=kaldi.answers()), 1)

features = dict(kaldiio.load_scp_sequential(str(given.work / "features" / "feats.scp")))
by_class = [np.vstack([features[u.id] for u in kaldi.parts["train"] if u.label("gender").text == c]) for c in CLASSES]
test_frames = [features[utterance.id] for utterance in kaldi.parts["test"]]
scikit = fastest(scikit_learn, 1)

all_tasks = sum(done.seconds for done in tasks)
commonest = max(np.mean(truth == label) for label in CLASSES)
publish(
    "The ML gender recipe against Kaldi and scikit-learn",
    f"`{given.corpus.name}`: {hours_in(given.train):.1f} hours to train on and {hours_in(given.test):.1f} to label, "
    f"one WAV file per utterance, no cache. {MIXTURES} Gaussians, {PASSES} passes after each doubling. gmmrec is two "
    "whole processes, `train` and `predict`, the median of five runs; it also calibrates, and detects voice activity.",
    ["", "seconds", "gmmrec is faster by", f"accuracy ({100 * commonest:.1f} % without audio)"],
    [
        ["gmmrec", f"{ours:.2f}", "", accuracy("gmmrec")],
        ["gmmrec, one thread", f"{one_thread:.2f}", f"{one_thread / ours:.2f}x", ""],
        ["Kaldi, one job per core", f"{kaldi_all:.1f}", f"{kaldi_all / ours:.1f}x", accuracy("Kaldi")],
        [
            "scikit-learn's defaults, given the features",
            f"{scikit:.1f}",
            f"{scikit / ours:.1f}x",
            accuracy("scikit-learn"),
        ],
        ["features alone, to an archive: gmmrec", f"{our_features:.2f}", "", ""],
        ["features alone, to an archive: Kaldi", f"{kaldi_features:.2f}", f"{kaldi_features / our_features:.1f}x", ""],
    ],
    f"The very first run compiles the kernels, which adds {first_time - ours:.0f} s once. Training all three tasks to "
    f"convergence and then by MMI takes {all_tasks:.1f} s in all, {all_tasks / kaldi_all:.2f} of Kaldi's one ML run, "
    f"and at most {max(done.megabytes for done in tasks):.0f} MB.",
)
