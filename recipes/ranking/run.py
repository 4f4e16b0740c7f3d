"""Rank the systems on gender and age, with the table of docs/systems.md. `encoder` needs the accurate extra."""

import runpy
import sys
from pathlib import Path

from common.recipe import output_path, run_recipe, write_section

from gmmrec.evaluation.benchmark import benchmark
from gmmrec.evaluation.benchmark.text import benchmark_markdown, ranking_table
from gmmrec.formats.tables import markdown_table
from gmmrec.systems.names import SYSTEMS

ROOT, TASKS = Path(__file__).resolve().parents[2], ("gender", "age")
OPTIONS = {
    "systems": (",".join(SYSTEMS), "which ones"),
    "snr": ("clean", "noise levels, such as clean,5,0"),
    "page": ("", "a page whose section Ranking gets the table, in place of systems.md"),
}
machine = runpy.run_path(str(ROOT / "recipes/speed/timing.py"))["machine"]

with run_recipe(__file__, __doc__, **OPTIONS) as recipe:
    given = recipe.arguments
    done = benchmark(
        given.train, TASKS, given.systems.split(","), test=given.test, dev=given.dev, snrs=given.snr.split(","),
        output=given.work, jobs=given.jobs,
    )  # fmt: skip
    print(done)
    if done.failed:
        sys.exit(f"{len(done.failed)} cells failed, so nothing is published; a rerun tries them again")
    result = done.result
    words = [*result["train"], *(f"--dev {name}" for name in result["dev"])]
    words += [f"--{key} {name}" for key in ("test", "task", "system") for name in result[f"{key}s"]]
    command = f"```sh\ngmmrec benchmark {' '.join(words)} --snr {given.snr} -o exp/ranking\n```"
    method = f"`recipes/ranking/run.py` on {machine()}."
    write_section(
        given.results, "Gender and age", f"{method} It runs:\n\n{command}\n\n{benchmark_markdown(result, '###')}"
    )
    title, *table = ranking_table(result)
    legend = (
        f"{title}. {result['notes'][0]} In brackets: 95 % intervals from resampling speakers. Training starts from "
        f"cached features; scoring is in times real time, from the audio files, on one thread. Written by {method} "
        "[Its results](../recipes/ranking/RESULTS.md) add figures per speaker and paired comparisons."
    )
    page = Path(given.page) if given.page else output_path(given, ROOT / "docs/systems.md")
    write_section(page, "Ranking", f"{markdown_table(*table)}\n\n{legend}")
