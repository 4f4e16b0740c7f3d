"""Systems x tasks x test sets x noise levels, from one call."""

import contextlib
import logging
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Unpack

import gmmrec
from gmmrec.audio.noise import AddedNoise
from gmmrec.corpus.inputs.resolving import Channel
from gmmrec.corpus.targets import resolve_task
from gmmrec.corpus.task import Task
from gmmrec.errors import GmmrecError, UsageError
from gmmrec.evaluation.ages import deciding_errors
from gmmrec.evaluation.benchmark.plan import (
    Corpora,
    Entrant,
    Fused,
    joined,
    noise_conditions,
    require_distinct,
    several,
)
from gmmrec.evaluation.benchmark.ranking import Cell, overall_ranking, rank_contest
from gmmrec.evaluation.benchmark.runs import TaskRuns
from gmmrec.evaluation.benchmark.text import benchmark_text, noise_name, write_results
from gmmrec.evaluation.predictions import Row
from gmmrec.evaluation.stages import Stages
from gmmrec.evaluation.summary import Evaluation
from gmmrec.features.channels.selection import select_voices
from gmmrec.runtime.keywords import public
from gmmrec.runtime.options import Runtime, RuntimeOptions
from gmmrec.runtime.storage.files import PathLike, Paths
from gmmrec.systems.names import SYSTEMS

DEFAULT_SYSTEMS = tuple(name for name in SYSTEMS if name != "encoder")  # That one needs an extra, and a download.

logger = logging.getLogger(__name__)


@dataclass(frozen=True, repr=False)
class Benchmark:
    """`print` it for the tables, or look figures up: `benchmark.cell("svm", "gender")["per_speaker"]["accuracy"]`."""

    result: dict[str, Any]  # As in benchmark.json.
    _rows: Sequence[Callable[[], list[Row]]] = ()  # For each cell; they are made only when asked for.

    @property
    def failed(self) -> list[Cell]:
        return [cell for cell in self.result["cells"] if "error" in cell]

    def cell(self, system: str, task: str, test: str | None = None, snr: float | None = None) -> Cell:
        """By default on the first test set, and clean. Raises KeyError if there is no such cell."""
        cells = {(cell["system"], cell["task"], cell["test"], cell["snr_db"]): cell for cell in self.result["cells"]}
        return cells[system, task, test or self.result["tests"][0], snr]

    def predictions(self) -> list[Row]:
        """A dict for each utterance of each cell, from the model that did not train on it: for `pandas.DataFrame`."""
        return [
            {key: cell[key] for key in ("system", "task", "test", "snr_db")} | row
            for cell, rows in zip(self.result["cells"], self._rows, strict=True)
            if "error" not in cell
            for row in rows()
        ]

    def __repr__(self) -> str:
        return benchmark_text(self.result)


@public
def benchmark(
    data: Paths,
    tasks: PathLike | Task | Iterable[PathLike | Task],
    systems: str | Iterable[str] = DEFAULT_SYSTEMS,
    *,
    test: Paths | Mapping[str, Paths] = (),
    folds: int | None = None,
    leave_one_out: bool = False,
    dev: Paths = (),
    snrs: float | Iterable[float | str | None] | None = (None, 5, 0),
    noise: Paths = (),
    fuse: str | Iterable[str] = (),
    settings: Mapping[str, Any] | None = None,
    rank_by: str = "mean_recall",
    allow_seen_speakers: bool = False,
    channel: Channel = None,
    use_feats: bool = False,
    output: PathLike | None = None,
    plots: str | None = None,
    **runtime: Unpack[RuntimeOptions],
) -> Benchmark:
    """Train every system for every task on `data`, and score it on every test set at every noise level.

    A system is `[NAME:] SYSTEM [SETTING=VALUE]...`; `settings` go to all of them. A fusion is `NAME+NAME`, or `all`.
    Each directory of `test` is a test set, unless a mapping names and pools them. The folder `output` gets the tables
    and the models, and a rerun does only what is missing from it or has changed. With `plots` (pdf, png or
    svg) it also gets the report's plots as files.

    Raises UsageError or DataError before any training if the plan cannot work. After that nothing is raised for a
    cell that fails: it holds an `error`, and is listed in `Benchmark.failed`.
    """
    options = Runtime.of(runtime)
    if rank_by not in ("mean_recall", "accuracy"):
        raise UsageError(f"rank by mean_recall or accuracy, got {rank_by!r}")
    if plots and (output is None or plots not in ("pdf", "png", "svg")):
        raise UsageError(f"plots are saved in an output folder, as pdf, png or svg; got {plots!r} and {output}")
    conditions = noise_conditions(several(snrs), several(noise))
    corpora = Corpora.read(data, dev, test, folds, leave_one_out)
    corpora = corpora.changed(lambda utterances: select_voices(utterances, channel, use_feats, options))
    entrants = [Entrant.parse(text, settings or {}, joined(corpora.train), options) for text in several(systems)]
    field: list[Entrant | Fused] = [*entrants, *(Fused.parse(text, entrants) for text in several(fuse))]
    names = [system.name for system in field]
    require_distinct("system", names)
    resolved = [
        task if isinstance(task, Task) else resolve_task(task, joined(corpora.train)) for task in several(tasks)
    ]
    require_distinct("task", [task.name for task in resolved])
    plans = [corpora.splits(task) for task in resolved]
    corpora.require_apart(plans[0], allow_seen_speakers, options.jobs)

    cells: list[Cell] = []
    rows: list[Callable[[], list[Row]]] = []
    with tempfile.TemporaryDirectory() if output is None else contextlib.nullcontext(output) as folder:
        stages = Stages(Path(folder) / "work", options)
        stages.folder.mkdir(parents=True, exist_ok=True)
        for task, splits in zip(resolved, plans, strict=True):
            runs = TaskRuns(task, splits, joined(corpora.dev), stages, allow_seen_speakers)
            for name in corpora.test_names:
                for effect in conditions.values():
                    cells += _contest(runs, field, name, effect, rank_by)
                    rows += [partial(runs.predictions, system, name, effect) for system in field]
    source = ", ".join(Path(path).name for path in several(noise)) or "white"
    result = {
        "version": gmmrec.__version__,
        "train": list(corpora.train),
        "dev": list(corpora.dev),
        "protocol": corpora.protocol,
        "noise": source,
        "systems": names,
        "tasks": [task.name for task in resolved],
        "tests": corpora.test_names,
        "snrs_db": list(conditions),
        "ranking": overall_ranking(names, cells),
        "cells": cells,
    }
    result["notes"] = list(_notes(result, options, fused=len(field) > len(entrants), seen=allow_seen_speakers))
    if output is not None:
        write_results(result, Path(output), plots)
    return Benchmark(result, rows)


def _contest(
    runs: TaskRuns, systems: Sequence[Entrant | Fused], test: str, noise: AddedNoise | None, rank_by: str
) -> list[Cell]:
    """Every system on one task, test set and noise level, ranked by `rank_by`, or for years by the error."""
    cells, answered = [], []
    snr = noise.snr_db if noise else None
    for system in systems:
        place = {"system": system.name, "task": runs.task.name, "test": test, "snr_db": snr}
        title = f"{system.name} for {runs.task.name} on {test}, {noise_name(snr)}"
        logger.info("%s", title)
        try:
            answers = runs.answers(system, test, noise)
            figures = Evaluation(runs.model(system, test), answers.trial).as_json()
            metrics = deciding_errors(figures["counts"]) if runs.task.years else (rank_by,)
            metric = next(name for name in metrics if name in figures["per_utterance"])
            cells.append(figures | place | {"metric": metric} | runs.facts(system, test))
            answered.append(answers)
        except Exception as error:  # Hours of other cells are worth more than this one's traceback.
            expected = isinstance(error, GmmrecError | OSError)
            reason = str(error) if expected else f"{type(error).__name__}: {error}"
            logger.warning("%s failed: %s", title, reason, exc_info=not expected)
            cells.append(place | {"error": reason})
    rank_contest([cell for cell in cells if "error" not in cell], answered)
    return cells


def _notes(result: Mapping[str, Any], runtime: Runtime, fused: bool, seen: bool) -> Iterator[str]:
    data = ", ".join(result["train"]) + (f"; dev: {', '.join(result['dev'])}" if result["dev"] else "")
    yield f"Data: {data}. Tested on {', '.join(result['tests'])}, with {result['protocol']}."
    if seen:
        yield "Test speakers were allowed to be in the training data."
    if result["snrs_db"] != [None]:
        yield f"Noise: {result['noise']}, seeded, added to the test speech only."
    yield "In brackets: 95 % intervals from resampling speakers. Baseline: always the commonest class or median age."
    yield "Against the best: the paired difference, in points or years; worse means that its interval excludes 0."
    yield "Mean rank: per utterance, over all tasks, test sets and noise levels."
    if fused:
        yield f"Fusion weights were learnt on {'dev' if result['dev'] else 'held-out training'} speakers."
    features = "from cached features" if runtime.caching().cache else "from the audio files"
    yield (
        f"Training: one model, {features}, with --jobs {runtime.jobs}. Scoring: times real time, from the audio files, "
        "with --jobs 1. Model: its file, without a pretrained encoder."
    )
    if unread := {name for cell in result["cells"] for name in cell.get("failures", ())}:
        yield f"{len(unread)} unreadable test utterances, such as {min(unread)}, are left out."
