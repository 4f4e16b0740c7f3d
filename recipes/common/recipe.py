"""What every recipe script shares: its command line, its stages, and its part of RESULTS.md."""

import argparse
import contextlib
import logging
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gmmrec.corpus.datadir.reading import read_data
from gmmrec.corpus.utterance import Utterance
from gmmrec.errors import GmmrecError
from gmmrec.evaluation.outcomes import run_trial
from gmmrec.evaluation.stages import Stage, Stages
from gmmrec.evaluation.summary import Evaluation
from gmmrec.formats.tables import markdown_table, plain_table
from gmmrec.model.provenance import short_name
from gmmrec.runtime.options import Runtime, available_cores
from gmmrec.runtime.storage.files import write_text


def write_section(path: Path, title: str, body: str) -> None:
    """Replace the section `## title` of a Markdown file, or add it, and leave the rest as it is."""
    text = path.read_text(encoding="utf-8") if path.exists() else "# Results\n"
    section = f"## {title}\n\n{body.strip()}\n\n"
    pattern = re.compile(rf"^## {re.escape(title)}\n.*?(?=^## |\Z)", re.MULTILINE | re.DOTALL)
    text = pattern.sub(lambda _: section, text, count=1) if pattern.search(text) else f"{text.rstrip()}\n\n{section}"
    write_text(path, text.rstrip() + "\n")


def output_options(name: str) -> argparse.ArgumentParser:
    """A parent for the command line of a script in the folder `name`: only --publish changes the repository."""
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument(
        "--work", type=Path, default=Path("exp") / name, help="for all that the run writes (default: %(default)s)"
    )
    parser.add_argument("--publish", action="store_true", help="replace the repository's results with this run's")
    return parser


def output_path(arguments: argparse.Namespace, published: Path) -> Path:
    """With --publish the repository's file, and otherwise one of that name in the run's own folder."""
    return published if arguments.publish else arguments.work / published.name


@dataclass
class Recipe:
    name: str
    arguments: argparse.Namespace
    train: list[Utterance]
    dev: list[Utterance]
    test: list[Utterance]
    stages: Stages
    evaluations: dict[str, Evaluation] = field(default_factory=dict)

    def evaluate(self, name: str, stage: Stage, test: Sequence[Utterance] | None = None) -> dict[str, Any]:
        """The figures, as in `evaluate --json`. The evaluation goes into the report under `name`."""
        trial = run_trial(stage.model, self.test if test is None else test, self.stages.runtime)
        self.evaluations[name] = Evaluation(stage.model, trial)
        return self.evaluations[name].as_json()

    def publish(
        self, title: str, method: str, header: Sequence[str], rows: Sequence[Sequence[Any]], notes: str = ""
    ) -> None:
        """Print the table, and write it as this recipe's section of the results."""
        parts = {"Trained on": self.arguments.train, "dev": self.arguments.dev, "tested on": self.arguments.test}
        data = "; ".join(f"{role} {', '.join(map(short_name, paths))}" for role, paths in parts.items() if paths)
        print(f"\n{title}\n\n{plain_table(header, rows)}\n\n{notes}".rstrip())
        write_section(self.arguments.results, title, f"{data}. {method}\n\n{markdown_table(header, rows)}\n\n{notes}")


@contextlib.contextmanager
def run_recipe(
    script: str, description: str | None, tested: bool = True, **options: tuple[Any, str]
) -> Iterator[Recipe]:
    """Read the command line, with further `options` as name=(default, help), and write a report at the end.

    A recipe that is not `tested` cross-validates its training data, and takes no other.
    """
    path = Path(script).resolve()
    parser = argparse.ArgumentParser(description=description, parents=[output_options(path.parent.name)])
    parser.set_defaults(dev=[], test=[])
    for part in ("train", "dev", "test") if tested else ("train",):
        parser.add_argument(f"--{part}", nargs="+", action="extend", required=part != "dev", default=[], metavar="DATA")
    parser.add_argument("--results", type=Path, help="a file for the tables (default: RESULTS.md in --work)")
    parser.add_argument("--jobs", type=int, default=available_cores())
    for name, (default, text) in options.items():
        parser.add_argument(
            f"--{name.replace('_', '-')}", type=type(default), default=default, help=f"{text} (default: {default})"
        )
    arguments = parser.parse_args()
    arguments.results = arguments.results or output_path(arguments, path.with_name("RESULTS.md"))
    logging.basicConfig(format="%(message)s")
    logging.getLogger("gmmrec").setLevel(logging.INFO)
    try:
        data = (read_data(paths) for paths in (arguments.train, arguments.dev, arguments.test))
        recipe = Recipe(
            path.stem, arguments, next(data), next(data), next(data), Stages(arguments.work, Runtime(arguments.jobs))
        )
        yield recipe
        if recipe.evaluations:
            from gmmrec.evaluation.report.evaluations import write_report

            report = arguments.work / f"{recipe.name}.html"
            write_report(report, recipe.evaluations, title=(description or recipe.name).partition("\n")[0].rstrip("."))
            print(f"wrote {arguments.results} and {report}", file=sys.stderr)
    except (GmmrecError, OSError) as error:
        sys.exit(f"Error: {error}")
