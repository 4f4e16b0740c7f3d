"""A benchmark's result as tables: for the terminal, Markdown, CSV and the HTML report."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from gmmrec.evaluation.ages import AGE_ERRORS
from gmmrec.evaluation.benchmark.ranking import COSTS, LEVELS
from gmmrec.evaluation.text import METRICS, Table, amount, with_interval
from gmmrec.evaluation.verdicts import gap_text, verdict
from gmmrec.formats.tables import csv_line, markdown_table, markdown_text, plain_table, printable
from gmmrec.runtime.storage.files import write_text

COST_TITLES = ("training", "scoring", "model")

Result = Mapping[str, Any]


def ranking_table(result: Result) -> Table:
    """Every system, with its figure per utterance for each task and test set at the mildest noise level."""
    mildest = result["snrs_db"][0]
    contests = [cells for (_, _, snr), cells in _contests(result).items() if snr == mildest]
    titles, baselines, figures = [], [], []
    for cells in contests:
        first, (name, share) = cells[0], METRICS[cells[0]["metric"]]
        place = f" on {first['test']}" if len(result["tests"]) > 1 else ""
        titles.append(f"{first['task']}{place}, {'error' if first['metric'] == 'age_mae' else name}")
        baselines.append(amount(_figure(first)["baseline"], share))
        figures.append({cell["system"]: with_interval(_figure(cell), share) for cell in cells})
    rows = [
        [
            row["system"],
            "" if row["mean_rank"] is None else f"{row['mean_rank']:.1f}",
            *(column.get(row["system"], "failed") for column in figures),
            *_costs(row),
        ]
        for row in result["ranking"]
    ]
    rows.append(["baseline", "", *baselines, *[""] * len(COSTS)])
    return Table(
        f"Mean rank over all conditions; figures per utterance, {noise_name(mildest)}",
        ["system", "mean rank", *titles, *COST_TITLES],
        rows,
    )


def verdicts(result: Result) -> list[str]:
    """A sentence or two for each task, test set and noise level that at least two systems answered."""
    several = len(result["tasks"]) * len(result["tests"]) > 1
    return [
        f"{task} on {test}. " * several + verdict(cells)
        for (task, test, _), cells in _contests(result).items()
        if len(cells) > 1
    ]


def contest_tables(result: Result) -> Iterator[Table]:
    for (task, test, snr), cells in _contests(result).items():
        first, (name, share) = cells[0], METRICS[cells[0]["metric"]]
        others = [key for key in ("accuracy", "mean_recall", "gender_accuracy") if key != first["metric"]]
        others = [key for key in others if all(key in cell["per_utterance"] for cell in cells)]
        rows = [
            [
                cell["system"],
                *(
                    text
                    for level in LEVELS
                    for text in (with_interval(_figure(cell, level), share), gap_text(cell, level))
                ),
                *(amount(cell["per_utterance"][key]["value"], True) for key in others),
            ]
            for cell in cells
        ]
        baselines = [text for level in LEVELS for text in (amount(_figure(first, level)["baseline"], share), "")]
        rows.append(
            ["baseline", *baselines, *(amount(first["per_utterance"][key]["baseline"], True) for key in others)]
        )
        header = ["system", "per utterance", "against the best", "per speaker", "against the best"]
        size = f"{first['counts']['utterances']} utterances of {first['counts']['speakers']} speakers"
        ranges = first["counts"]["age_is_a_range"]
        if first["metric"] in AGE_ERRORS and 0 < ranges < first["counts"]["utterances"]:
            left_out = f"{ranges} ranges" if first["metric"] == "age_mae" else "exact ages"
            size += f"; the {left_out} do not count in it"
        title = f"{task} on {test}, {noise_name(snr)}: {name} ({size})"
        yield Table(title, [*header, *(METRICS[key][0] for key in others)], rows)


def failure_tables(result: Result) -> list[Table]:
    levels: dict[tuple[str, ...], list[str]] = {}
    for cell in result["cells"]:
        if "error" in cell:
            key = (cell["system"], cell["task"], cell["test"], " ".join(cell["error"].split()))
            levels.setdefault(key, []).append(noise_name(cell["snr_db"]))
    rows = [[*key[:3], ", ".join(names), key[3]] for key, names in levels.items()]
    return [Table("Failed", ["system", "task", "test", "noise", "reason"], rows)] if rows else []


def noise_name(snr_db: float | None) -> str:
    return "clean" if snr_db is None else f"noise at {snr_db:g} dB"


def _contests(result: Result) -> dict[tuple[str, str, float | None], list[Result]]:
    """The cells that did not fail, best first."""
    contests: dict[tuple[str, str, float | None], list[Result]] = {}
    for cell in result["cells"]:
        if "error" not in cell:
            contests.setdefault((cell["task"], cell["test"], cell["snr_db"]), []).append(cell)
    return {key: sorted(cells, key=lambda cell: cell["per_utterance"]["rank"]) for key, cells in contests.items()}


def _figure(cell: Result, level: str = "per_utterance") -> Result:
    return cell[level][cell["metric"]]


def _costs(facts: Result) -> list[str]:
    if facts["train_seconds"] is None:
        return [""] * len(COSTS)
    seconds, speed, size = (facts[name] for name in COSTS)
    return [f"{seconds:.1f} s", f"{float(f'{speed:.2g}'):g} x", f"{size / 1e6:.2f} MB"]


def _tables(result: Result) -> list[Table]:
    return [ranking_table(result), *failure_tables(result), *contest_tables(result)]


def benchmark_text(result: Result) -> str:
    parts = [f"{printable(title)}\n\n{plain_table(header, rows)}" for title, header, rows in _tables(result)]
    words = ("\n".join(map(printable, lines)) for lines in (verdicts(result), result["notes"]) if lines)
    return "\n\n".join([*parts, *words])


def benchmark_markdown(result: Result, heading: str = "##") -> str:
    notes = "\n".join(f"- {markdown_text(note)}" for note in (*verdicts(result), *result["notes"]))
    parts = [
        f"{heading} {markdown_text(title)}\n\n{markdown_table(header, rows)}" for title, header, rows in _tables(result)
    ]
    return "\n\n".join([notes, *parts]) + "\n"


def benchmark_csv(result: Result) -> str:
    """Two rows for each cell: per utterance, and per speaker."""
    place, plain = ("system", "task", "test", "snr_db"), ("accuracy", "mean_recall", "age_mae", "gender_accuracy")
    header = [*place, "level", "count", "metric", "value", "low", "high", "no_audio", "rank", "best"]
    header += ["difference", "difference_low", "difference_high", *plain, *COSTS, "error"]
    rows: list[list[Any]] = [header]
    for cell in result["cells"]:
        for level in LEVELS:
            row = [*(cell[key] for key in place), level]
            if figures := cell.get(level):
                row += [figures["count"], cell["metric"]]
                row += [*(_figure(cell, level)[key] for key in ("value", "low", "high", "baseline")), figures["rank"]]
                row += [figures["against_best"][key] for key in ("system", "value", "low", "high")]
                row += [*(figures.get(key, {}).get("value") for key in plain), *(cell[key] for key in COSTS)]
            rows.append([*row, *[None] * (len(header) - len(row) - 1), cell.get("error")])
    return "".join(f"{csv_line(row)}\n" for row in rows)


def write_results(result: Result, folder: Path, plots: str | None = None) -> None:
    from gmmrec.evaluation.report.comparison import write_comparison

    write_text(folder / "benchmark.json", json.dumps(result, indent=2) + "\n")
    write_text(folder / "benchmark.csv", benchmark_csv(result))
    write_text(folder / "benchmark.md", f"# Benchmark\n\n{benchmark_markdown(result)}")
    cells = [
        {
            **cell,
            "columns": {
                "against the best": gap_text(cell),
                **dict(zip(COST_TITLES, _costs(cell), strict=True)),
            },
        }
        for cells in _contests(result).values()
        for cell in cells
    ]
    overview = [ranking_table(result), *failure_tables(result)]
    saved: dict[str, Any] = {"plots": folder / "plots", "plot_format": plots} if plots else {}
    write_comparison(
        folder / "benchmark.html", cells, notes=result["notes"], overview=overview, verdicts=verdicts(result), **saved
    )
