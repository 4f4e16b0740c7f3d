"""Measure the encoder system, and rebuild the bundled head `accurate`. Needs the torch extra."""

import argparse
import logging
from pathlib import Path

import gmmrec
from gmmrec.corpus.selection import labelled
from gmmrec.evaluation.recipe import write_section
from gmmrec.evaluation.text import amount, with_interval
from gmmrec.runtime.tables import markdown_table, plain_table
from gmmrec.systems.model import BUNDLED

CORPORA = ("saa", "speechocean762", "cremad")
HEADER = ["tested on", "per", "count", "age error", "no audio", "in the 90 % interval", "gender", "no audio"]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("corpora", type=Path, help=f"a folder with {', '.join(CORPORA)}, each with train, dev and test")
parser.add_argument("--model", type=Path, default=BUNDLED / "accurate.gmmrec", help="where to write the head")
parser.add_argument("--results", type=Path, default=Path(__file__).parent / "RESULTS.md")
arguments = parser.parse_args()
logging.basicConfig(format="%(message)s")
logging.getLogger("gmmrec").setLevel(logging.INFO)


def data(corpora, *parts):
    return gmmrec.read_data(arguments.corpora / corpus / part for corpus in corpora for part in parts)


def rows(model, name, utterances):
    result = gmmrec.evaluate(model, utterances).as_json()
    for level in ("speaker", "utterance"):
        figures = result[f"per_{level}"]
        age, gender = figures["age_mae"], figures["gender_accuracy"]
        yield [
            *(name, level, result["counts"][f"{level}s"]),
            f"{age['value']:.2f} ({age['low']:.1f}-{age['high']:.1f})",
            *(f"{age['baseline']:.2f}", amount(figures["interval_coverage"]["value"], True)),
            *(with_interval(gender, True), amount(gender["baseline"], True)),
        ]


def measure(title, method, training, tests):
    model = gmmrec.train(training, "age", system="encoder")
    table = [row for name, utterances in tests.items() for row in rows(model, name, utterances)]
    print(f"\n{title}\n\n{plain_table(HEADER, table)}")
    legend = (
        "The age error is the mean absolute error in years. In brackets: 95 % intervals from resampling speakers. "
        "No audio: always answering the training data's median age, or its commoner gender."
    )
    write_section(arguments.results, title, f"{method}\n\n{markdown_table(HEADER, table)}\n\n{legend}")
    return model


tests = {f"{corpus}/test": data([corpus], "test") for corpus in CORPORA}
measure("One corpus", "Trained on saa/train.", data(["saa"], "train"), {"saa/test": tests["saa/test"]})
measure(
    "A corpus left out of training",
    "Trained on train and dev of saa and speechocean762.",
    data(CORPORA[:2], "train", "dev"),
    {"cremad/test": tests["cremad/test"], "cremad, all parts": data(["cremad"], "train", "dev", "test")},
)
mixed = tests.pop("speechocean762/test")
tests["speechocean762/test, children"] = labelled(mixed, "age", lambda age: float(age) < 16)
tests["speechocean762/test, adults"] = labelled(mixed, "age", lambda age: float(age) >= 16)
method = "Trained on train and dev of saa, speechocean762 and cremad."
measure("The bundled head `accurate`", method, data(CORPORA, "train", "dev"), tests).save(arguments.model)
