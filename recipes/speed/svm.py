"""Training and scoring with the svm system, and its two solvers."""

from material import hours_in, read_arguments
from timing import GMMREC, median_run, publish, run

VARIANTS = {
    "the default: every frame, approximate": [],
    "exact, on 8000 frames": ["--set", "subset_only=true", "--set", "exact_limit=8000"],
}

arguments = read_arguments(__doc__)
model, seconds, rows = arguments.work / "svm.gmmrec", 3600 * hours_in(arguments.test), []
for name, settings in VARIANTS.items():
    options = ["--task", "agegender4", "--system", "svm", *settings, "--no-cache"]
    training = run([*GMMREC, "train", arguments.train, *options, "-o", model])
    scoring = median_run([*GMMREC, "predict", arguments.test, "--model", model, "--no-cache", "--jobs", 1])
    rows.append([name, f"{training.seconds:.0f}", f"{training.megabytes:.0f}", f"{seconds / scoring.seconds:.0f}"])
publish(
    "The svm system",
    f"`agegender4` on the {hours_in(arguments.train):.1f} hours of `{arguments.corpus.name}/train`, from WAV files, as "
    "whole processes. Training is one run on all cores; scoring is the median of three on one thread.",
    ["MFCC model", "training, seconds", "peak MB", "scoring, x real time"],
    rows,
)
