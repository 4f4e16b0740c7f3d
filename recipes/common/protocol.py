"""The protocol behind the bundled models: each corpus is left out of training in turn, and saa always is.

Choices are made on the train and dev speakers of the corpora left out. Test speakers are scored only with --test.
"""

import argparse
import contextlib
import logging
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from gmmrec.corpus.datadir.reading import read_data
from gmmrec.corpus.utterance import Utterance
from gmmrec.errors import GmmrecError
from gmmrec.evaluation.outcomes import Trial, run_trial
from gmmrec.evaluation.stages import Stages
from gmmrec.model.model import Model
from gmmrec.runtime.options import Runtime, available_cores
from gmmrec.systems.names import BUNDLED

from .protocol_tables import describe
from .recipe import output_options, output_path, write_section

TRAINING = ("commonvoice", "svd", "pvqd", "speechocean762", "cremad")
NEVER_MET = "saa"  # Its terms are non-commercial.
DEVELOPMENT = ("train", "dev")


@dataclass(frozen=True)
class Protocol:
    arguments: argparse.Namespace
    stages: Stages
    settings: dict[str, str]
    command: str

    def read(self, corpora: Sequence[str], parts: Sequence[str] = DEVELOPMENT) -> list[Utterance]:
        return read_data(self.arguments.corpora / corpus / part for corpus in corpora for part in parts)

    def measure(self, train: Callable[[Sequence[str]], Model]) -> Model:
        """`train` makes a model from the corpora that it is given. Write all the tables, and return the full model."""
        given, model = self.arguments, train(TRAINING)
        model.save(given.model)
        unmet = {NEVER_MET: model} | {
            corpus: train([other for other in TRAINING if other != corpus]) for corpus in given.leave_out
        }
        method = f"Each corpus is scored by a model trained without it; {NEVER_MET} by the bundled model itself."
        self._tabulate(given.results, "Corpora left out: train and dev speakers", method, unmet, DEVELOPMENT)
        if given.test:
            self._tabulate(given.results, "Corpora left out: test speakers", method, unmet, ["test"])
            method = f"Test speakers. The model has met no one of {NEVER_MET}, and other people of the other corpora."
            self._tabulate(given.card, "Errors", method, dict.fromkeys((NEVER_MET, *TRAINING), model), ["test"])
        return model

    def write(self, path: Path, title: str, method: str, tables: str) -> None:
        print(f"\n## {title}\n\n{tables}", flush=True)
        write_section(path, title, f"{method} Written by `{self.command}`.\n\n{tables}")

    def _tabulate(self, path: Path, title: str, method: str, models: Mapping[str, Model], parts: Sequence[str]) -> None:
        trials: dict[str, Trial] = {
            corpus: run_trial(model, self.read([corpus], parts), self.stages.runtime)
            for corpus, model in models.items()
        }
        self.write(path, title, method, describe(trials))


@contextlib.contextmanager
def run_protocol(script: str, description: str | None, name: str, leave_out: Sequence[str]) -> Iterator[Protocol]:
    """Read the command line of the recipe for the bundled model `name`."""
    folder = Path(script).resolve().parent
    parser = argparse.ArgumentParser(description=description, parents=[output_options(folder.name)])
    parser.add_argument("corpora", type=Path, help=f"a folder with {', '.join(TRAINING)} and {NEVER_MET}")
    parser.add_argument("--leave-out", nargs="*", choices=TRAINING, default=leave_out, help="default: %(default)s")
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help="a setting of the system")
    parser.add_argument("--test", action="store_true", help="also score the test speakers, to report; --publish does")
    parser.add_argument("--jobs", type=int, default=available_cores())
    published = {
        "model": BUNDLED / f"{name}.gmmrec",
        "card": folder.parents[1] / "docs" / ("model-card.md" if name == "default" else f"model-card-{name}.md"),
        "results": folder / "RESULTS.md",
    }
    for option, path in published.items():
        parser.add_argument(f"--{option}", type=Path, help=f"default: {path.name} in --work")
    given = parser.parse_args()
    given.test |= given.publish
    for option, path in published.items():
        setattr(given, option, getattr(given, option) or output_path(given, path))
    logging.basicConfig(format="%(message)s")
    logging.getLogger("gmmrec").setLevel(logging.INFO)
    settings = dict(pair.partition("=")[::2] for pair in given.set)
    command = f"python recipes/{folder.name}/{Path(script).name} CORPORA --publish"
    try:
        yield Protocol(given, Stages(given.work, Runtime(given.jobs)), settings, command)
    except (GmmrecError, OSError) as error:
        sys.exit(f"Error: {error}")
