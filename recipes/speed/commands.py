"""Every command, system and interface: on one short file, on a corpus, and on ten times the corpus."""

import shutil
import sys
from pathlib import Path
from typing import Any

import soundfile
from material import RATE, hours_in, read_arguments, repeated
from timing import GMMREC, fastest, median_run, publish, run

import gmmrec
from gmmrec.formats.tables import csv_line

given = read_arguments(
    __doc__,
    parts=(["start", "commands", "systems"], "the tables to measure"),
    systems=(["gmm:gender", "gmm:age5", "ubm:age", "svm:agegender4", "snmf:age25", "vowel-elm:age25"], "SYSTEM:TASK"),
    large=(["gmm:gender"], "those of them to train on ten times the corpus too"),
)
work, clip = given.work, given.work / "clip.wav"
trains = given.train, repeated(given.train, 10, work / "train10")
tests = given.test, repeated(given.test, 10, work / "test10")
hours = hours_in(given.test)
samples = soundfile.read(str(gmmrec.read_data([given.test])[0].audio))[0][: 5 * RATE]
soundfile.write(clip, samples, RATE, "PCM_16")


def seconds(*arguments: Any) -> float:
    return run([*GMMREC, *arguments]).seconds


def sheet(data: Path) -> Path:
    rows = [[str(u.audio), u.speaker, u.label("gender").text, u.label("age").text] for u in gmmrec.read_data([data])]
    (work / "sheet.csv").write_text("\n".join(map(csv_line, [["file", "speaker", "gender", "age"], *rows])))
    return work / "sheet.csv"


def vacant() -> Path:
    shutil.rmtree(work / "output", ignore_errors=True)
    return work / "output"


def start_up() -> None:
    model, exported = work / "start.gmmrec", vacant()
    seconds("train", given.test, "--task", "gender", "--passes", 1, "--mmi", 0, "-o", model)
    commands = {
        'python -c "import numpy, numba"': [sys.executable, "-c", "import numpy, numba"],
        "--help": [*GMMREC, "--help"],
        "predict": [*GMMREC, "predict", clip, "--no-cache"],
        "predict with a gmm": [*GMMREC, "predict", clip, "--no-cache", "--model", model],
        "Python: import gmmrec, predict": [sys.executable, "-c", f"import gmmrec; gmmrec.predict({str(clip)!r})"],
        "segment": [*GMMREC, "segment", clip],
        "features": [*GMMREC, "features", clip, "-o", work / "one", "--force"],
        "info": [*GMMREC, "info"],
        "export": [*GMMREC, "export", model, "--to", "htk", "-o", exported],
        "import": [*GMMREC, "import", exported, "-o", work / "imported.gmmrec"],
    }
    times = {name: median_run(command, 7).seconds for name, command in commands.items()}
    floor, loaded = next(iter(times.values())), gmmrec.load()
    rows = [[name, f"{taken:.2f}", f"{taken / floor:.1f}x"] for name, taken in times.items()]
    publish(
        "One short file",
        f"Whole processes on {len(samples) / RATE:.1f} s of speech, with the bundled model; the median of seven runs.",
        ["", "seconds", "against the first row"],
        [*rows, ["demo, one run", f"{seconds('demo'):.1f}", ""]],
        "In a running Python with the model loaded, `gmmrec.predict` on these samples takes "
        f"{1000 * fastest(lambda: gmmrec.predict(samples, loaded, rate=RATE), 20):.1f} ms.",
    )


def commands() -> None:
    model, loaded = work / "commands.gmmrec", gmmrec.load()
    seconds("train", given.train, "--task", "age5", "--passes", 1, "--mmi", 0, "-o", model)
    report = ["--report", work / "report.html"]
    jobs = {
        "prepare": lambda data: seconds("prepare", sheet(data), "--audio", data, "-o", vacant()),
        "validate": lambda data: run([*GMMREC, "validate", data], (0, 1)).seconds,  # It finds the copies.
        "split": lambda data: seconds("split", data, "-o", vacant()),
        "features --to htk": lambda data: seconds("features", data, "-o", vacant()),
        "predict, bundled model": lambda data: seconds("predict", data, "--no-cache"),
        "the same in Python": lambda data: fastest(lambda: gmmrec.predict(data, loaded, cache=False), 1),
        "evaluate, bundled model": lambda data: seconds("evaluate", "default", data, "--no-cache"),
        "evaluate --report, 13 classes, 5 noise levels, cached": lambda data: seconds("evaluate", model, data, *report),
        "benchmark of an ML gmm, 3 noise levels": lambda data: seconds(
            "benchmark", given.train, "--test", data, "--task", "gender", "--system", "ml: gmm mmi=0 passes=4",
            "-o", vacant(), "--no-cache",
        ),
    }  # fmt: skip
    times = {name: [job(data) for data in tests] for name, job in jobs.items()}
    original = seconds("predict", given.corpus / "test", "--no-cache")
    publish(
        "Commands",
        f"Seconds for whole processes on `{given.corpus.name}/test` as WAV files, and on ten times that.",
        ["", f"{hours:.1f} hours", f"{10 * hours:.0f} hours", "x real time on the larger"],
        [
            [name, f"{small:.1f}", f"{large:.1f}", f"{36000 * hours / large:,.0f}"]
            for name, (small, large) in times.items()
        ],
        f"From the corpus's own compressed files, `predict` takes {original:.1f} s: "
        f"{3600 * hours / original:,.0f} x real time.",
    )


def systems() -> None:
    rows, model = [], work / "system.gmmrec"
    for system, task in (name.split(":") for name in given.systems):
        command = ["train", "--system", system, "--task", task, "--no-cache", "-o", model]
        large = run([*GMMREC, *command, trains[1]]) if f"{system}:{task}" in given.large else None
        small = run([*GMMREC, *command, trains[0]])
        predict = [*GMMREC, "predict", "--model", model, "--no-cache"]
        one, speeds = median_run([*predict, clip]).seconds, [run([*predict, data]).seconds for data in tests]
        trained = [
            f"{done.seconds:.0f} s, {done.megabytes:,.0f} MB" if done else "not timed" for done in (small, large)
        ]
        labelled = [f"{3600 * hours * times / taken:,.0f}" for times, taken in zip((1, 10), speeds, strict=True)]
        rows.append([system, task, *trained, f"{one:.2f} s", *labelled])
        print(rows[-1], file=sys.stderr)
    learnt = hours_in(given.train)
    publish(
        "Systems",
        f"Whole processes with default settings and no cache, on `{given.corpus.name}` as WAV files and on ten times "
        "that. Memory is the peak of the process's own, mapped files apart. The last two columns are x real time.",
        ["system", "task", f"train, {learnt:.0f} h", f"train, {10 * learnt:.0f} h", "predict, one file",
         f"predict, {hours:.1f} h", f"predict, {10 * hours:.0f} h"],
        rows,
    )  # fmt: skip


for part in given.parts:
    {"start": start_up, "commands": commands, "systems": systems}[part]()
