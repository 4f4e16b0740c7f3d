"""The recipe behind a bundled model: measure its system, train it, and write the tables of its model card."""

import argparse
import itertools
import logging
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from gmmrec.corpus.datadir.reading import read_data
from gmmrec.corpus.utterance import Utterance
from gmmrec.errors import GmmrecError
from gmmrec.evaluation.outcomes import Outcomes, run_trial
from gmmrec.evaluation.stages import Stages
from gmmrec.evaluation.summary import summarise
from gmmrec.evaluation.text import amount
from gmmrec.formats.tables import markdown_table, plain_table
from gmmrec.model.model import BUNDLED, Model
from gmmrec.runtime.options import Runtime, available_cores

from .recipe import write_section

CORPORA = ("saa", "speechocean762", "cremad")
_CHILD_UNDER = 16
_DURATION_EDGES = (0, 2, 3, 4, 6, np.inf)
_HEADER = ["", "Count", "Age error", "No audio", "Bias", "In interval", "Width", "Gender", "No audio"]
_LEGEND = (
    "Age error: the mean absolute error in years, with its 95 % interval from resampling speakers. Bias: the mean of "
    "estimate minus age. In interval, width: of the 90 % interval. No audio: always answering the training data's "
    "median age, or its commoner gender."
)

Rows = Iterator[list[Any]]


def rebuild(script: str, description: str | None, system: str, name: str) -> argparse.Namespace:
    """Write RESULTS.md beside `script`, the bundled model `name` and its card's tables. Return the command line."""
    folder = Path(script).resolve().parent
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("corpora", type=Path, help=f"a folder with {', '.join(CORPORA)}, each with train, dev and test")
    for option, default in {
        "model": BUNDLED / f"{name}.gmmrec",
        "card": folder.parents[1] / "docs" / ("model-card.md" if name == "default" else f"model-card-{name}.md"),
        "results": folder / "RESULTS.md",
        "work": Path("exp") / folder.name,
    }.items():
        parser.add_argument(f"--{option}", type=Path, default=default, help="default: %(default)s")
    parser.add_argument("--jobs", type=int, default=available_cores())
    given = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("gmmrec").setLevel(logging.INFO)
    try:
        run = _Run(
            given.corpora, system, Stages(given.work, Runtime(given.jobs)), f"recipes/{folder.name}/{Path(script).name}"
        )
        run.bundle(given.model, given.card)
        run.measure(given.results)
    except (GmmrecError, OSError) as error:
        sys.exit(f"Error: {error}")
    return given


@dataclass(frozen=True)
class _Run:
    corpora: Path
    system: str
    stages: Stages
    script: str

    def bundle(self, path: Path, card: Path) -> None:
        model = self._train(CORPORA, "train", "dev")
        model.save(path)
        tests = {f"{corpus}/test": self._read([corpus], "test") for corpus in CORPORA}
        method = "Test speakers, none of whom is in the training data."
        self._publish(card, "Errors by corpus", method, self._by_corpus(model, tests))
        trial = run_trial(model, self._read(CORPORA, "test"), self.stages.runtime)
        self._publish(
            card,
            "Errors by gender, age and duration",
            "Single utterances of the three test sets together. Corpus, age and duration go hand in hand here.",
            _rows(model, trial.utterances, _strata(trial.utterances)),
        )
        people = {name: rows for name, rows in _strata(trial.speakers).items() if not name[0].isdigit()}
        method = "The same, with each speaker's utterances pooled."
        self._publish(card, "Errors by gender and age, per speaker", method, _rows(model, trial.speakers, people))

    def measure(self, results: Path) -> None:
        rows = self._by_corpus(self._train(["saa"], "train"), {"saa/test": self._read(["saa"], "test")})
        self._publish(results, "One corpus", "Trained on saa/train.", rows)
        *known, new = CORPORA
        tests = {f"{new}/test": self._read([new], "test"), f"all of {new}": self._read([new], "train", "dev", "test")}
        rows = self._by_corpus(self._train(known, "train", "dev"), tests)
        self._publish(
            results, "A corpus left out of training", f"Trained on train and dev of {' and '.join(known)}.", rows
        )

    def _read(self, corpora: Sequence[str], *parts: str) -> list[Utterance]:
        return read_data(self.corpora / corpus / part for corpus in corpora for part in parts)

    def _train(self, corpora: Sequence[str], *parts: str) -> Model:
        return self.stages.train(self._read(corpora, *parts), "age", self.system).model

    def _by_corpus(self, model: Model, tests: Mapping[str, list[Utterance]]) -> Rows:
        for name, utterances in tests.items():
            trial = run_trial(model, utterances, self.stages.runtime)
            for level, outcomes in (("speakers", trial.speakers), ("utterances", trial.utterances)):
                children = outcomes.targets.ages < _CHILD_UNDER
                groups = {f"{name}, {level}": np.ones_like(children)}
                if children.mean() > 0.25:
                    groups = {f"{name}, child {level}": children, f"{name}, adult {level}": ~children}
                yield from _rows(model, outcomes, groups)

    def _publish(self, path: Path, title: str, method: str, rows: Rows) -> None:
        table = list(rows)
        print(f"\n{title}\n\n{plain_table(_HEADER, table)}", flush=True)
        body = f"{method} Written by `python {self.script} CORPORA`.\n\n{markdown_table(_HEADER, table)}\n\n{_LEGEND}"
        write_section(path, title, body)


def _strata(outcomes: Outcomes) -> dict[str, np.ndarray]:
    ages, genders = outcomes.targets.ages, outcomes.targets.genders
    people = itertools.product((ages >= _CHILD_UNDER, ages < _CHILD_UNDER), (genders == 0, genders == 1))
    groups = {name: a & b for name, (a, b) in zip(("women", "men", "girls", "boys"), people, strict=True)}
    groups |= {f"aged {10 * n}-{10 * n + 9}": ages // 10 == n for n in range(7)} | {"aged 70 or more": ages >= 70}
    for low, high in itertools.pairwise(_DURATION_EDGES):
        name = f"{low}-{high} s" if high < np.inf else f"{low} s or more"
        groups[name] = (low <= outcomes.seconds) & (outcomes.seconds < high)
    return groups


def _rows(model: Model, outcomes: Outcomes, groups: Mapping[str, np.ndarray]) -> Rows:
    errors = np.asarray(outcomes.ages)[:, 1] - outcomes.targets.ages
    for name, among in groups.items():
        if among.any():
            summary = summarise(model.task, outcomes, model.provenance.baseline, among)
            age, gender = summary["age_mae"], summary["gender_accuracy"]
            yield [
                *(name, summary.count, f"{age.value:.2f} ({age.low:.1f}-{age.high:.1f})", f"{age.baseline:.2f}"),
                *(f"{errors[among].mean():+.1f}", amount(summary["interval_coverage"].value, True)),
                *(f"{summary['interval_width'].value:.1f}", amount(gender.value, True), amount(gender.baseline, True)),
            ]
