"""The learning curve of adaptation for age, beside the unadapted parent and training from nothing.

For each new corpus, a parent that has never met it is adapted to random speakers of its train part.
"""

import argparse
import logging
import sys
from pathlib import Path
from typing import Any

import numpy as np
from common.recipe import output_options, output_path, write_section

import gmmrec
from gmmrec.audio.noise import seeded
from gmmrec.corpus.utterance import Utterance
from gmmrec.evaluation.metrics import Bootstrap
from gmmrec.evaluation.outcomes import Outcomes
from gmmrec.evaluation.stages import Stages
from gmmrec.formats.tables import markdown_table, plain_table
from gmmrec.model.model import Model
from gmmrec.model.provenance import Baseline
from gmmrec.runtime.options import Runtime, available_cores
from gmmrec.systems.examples import in_task

HEADER = (
    "Corpus", "Speakers", "Draws", "Changed", "Worse beyond chance", "Parent", "Adapted", "Best to worst draw",
    "From nothing", "Baseline", "Inside the interval",
)  # fmt: skip
METHOD = (
    "Mean absolute error in years per speaker of each corpus's {part} part, averaged over draws of speakers from its "
    "train part that share nobody. Changed counts the draws in which `adapt` changed any age; the others count with "
    "the parent's error. Worse beyond chance counts those whose loss against the parent has a 95 % bootstrap interval "
    "above 0. From nothing is `{system}` trained on the draw alone, where it can be, and the baseline answers "
    "the draw's median age. The last column is the share of ages inside the 90 % interval, for the parent "
    "and then for the adapted model. The aims: with 30 speakers, an error a fifth under the parent's and under that "
    "from nothing; and no draw worse beyond chance."
)

parser = argparse.ArgumentParser(description=__doc__, parents=[output_options("adaptation")])
parser.add_argument("corpora", type=Path, help="a folder with NAME/train and NAME/test for each corpus")
parser.add_argument("--new", nargs="+", default=["pvqd", "svd"], metavar="NAME", help="the corpora to adapt to")
parser.add_argument(
    "--old", nargs="+", default=["commonvoice", "speechocean762", "cremad"], metavar="NAME",
    help="a parent is trained on these and on the other new corpora",
)  # fmt: skip
parser.add_argument("--parent", action="append", default=[], metavar="NAME=MODEL", help="one trained without NAME")
parser.add_argument("--system", choices=["encoder", "ubm", "gmm"], default="encoder")
parser.add_argument("--speakers", nargs="+", type=int, default=[5, 30, 200], metavar="N", help="the sizes of a draw")
parser.add_argument("--draws", type=int, default=5, help="of each size, as far as the speakers last")
parser.add_argument("--part", choices=["dev", "test"], default="test", help="the part to score")
parser.add_argument("--jobs", type=int, default=available_cores())
given = parser.parse_args()
stages = Stages(given.work, Runtime(given.jobs))


def parent_for(corpus: str) -> Model:
    if ready := [pair.partition("=")[2] for pair in given.parent if pair.partition("=")[0] == corpus]:
        return gmmrec.load(ready[-1])
    others = [given.corpora / name / "train" for name in (*given.old, *given.new) if name != corpus]
    return stages.train(gmmrec.read_data(others), "age", given.system).model


def draws(corpus: str, size: int) -> list[list[Utterance]]:
    utterances = gmmrec.read_data(given.corpora / corpus / "train")
    speakers = seeded(corpus, size).permutation(sorted({utterance.speaker for utterance in utterances})).tolist()
    starts = range(0, max(len(speakers) - size, 0) + 1, size)[: given.draws]
    return [[each for each in utterances if each.speaker in speakers[start : start + size]] for start in starts]


def scored(model: Model, corpus: str) -> Outcomes:
    return gmmrec.evaluate(model, given.corpora / corpus / given.part, jobs=given.jobs).trial.speakers


def errors(outcomes: Outcomes) -> np.ndarray:
    return abs(np.asarray(outcomes.ages)[:, 1] - outcomes.targets.ages)


def coverage(outcomes: Outcomes) -> float:
    low, _, high = np.asarray(outcomes.ages).T
    return float(np.mean((low <= outcomes.targets.ages) & (outcomes.targets.ages <= high)))


def measure(parent: Model, before: Outcomes, corpus: str, draw: list[Utterance]) -> list[float]:
    adapted = gmmrec.adapt(parent, draw, jobs=given.jobs)
    try:
        fresh = errors(scored(stages.train(draw, "age", parent.recogniser.tag).model, corpus)).mean()
    except gmmrec.DataError as error:  # Training is less forgiving of a bad recording among a few.
        logging.warning("no model from nothing for this draw: %s", error)
        fresh = np.nan
    after = scored(adapted, corpus)
    loss = Bootstrap(after.targets.speakers).mean(errors(after) - errors(before))
    baseline = abs(after.targets.ages - Baseline.of(in_task(parent.task, draw)[1]).age).mean()
    changed, worse = loss.value != 0, (loss.low or 0) > 0
    return [changed, worse, errors(after).mean(), fresh, baseline, coverage(after)]


def curve(corpus: str, parent: Model) -> list[list[Any]]:
    before, rows = scored(parent, corpus), []
    for size in given.speakers:
        drawn = draws(corpus, size)
        changed, worse, adapted, fresh, baseline, inside = np.array(
            [measure(parent, before, corpus, d) for d in drawn]
        ).T
        old, speakers = errors(before).mean(), len({utterance.speaker for utterance in drawn[0]})
        rows.append([
            corpus, speakers, len(drawn), int(changed.sum()), int(worse.sum()),
            f"{old:.1f}", f"{adapted.mean():.1f} ({round(100 * (adapted.mean() / old - 1)):+d} %)",
            f"{adapted.min():.1f} to {adapted.max():.1f}", f"{np.nanmean(fresh):.1f}", f"{baseline.mean():.1f}",
            f"{100 * coverage(before):.0f} %, {100 * inside.mean():.0f} %",
        ])  # fmt: skip
    return rows


logging.basicConfig(format="%(message)s")
try:
    parents = {corpus: parent_for(corpus) for corpus in given.new}
    rows = [row for corpus, parent in parents.items() for row in curve(corpus, parent)]
except (gmmrec.GmmrecError, OSError) as error:
    sys.exit(f"Error: {error}")
print(plain_table(HEADER, rows))
system = " and ".join(sorted({parent.recogniser.tag for parent in parents.values()}))
origins = [f"The parent for {name} learnt from {', '.join(each.provenance.data)}." for name, each in parents.items()]
write_section(
    output_path(given, Path(__file__).with_name("RESULTS.md")),
    f"Adapting {system}",
    f"{METHOD.format(part=given.part, system=system)} {' '.join(origins)}\n\n{markdown_table(HEADER, rows)}",
)
