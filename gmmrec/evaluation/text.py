"""An evaluation as a person reads it in a terminal."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from gmmrec.formats.tables import plain_table, printable

# Each figure's title, and whether it is a share. The others are in years.
METRICS = {
    "accuracy": ("accuracy", True),
    "mean_recall": ("mean recall", True),
    "one_level_deviation": ("one-level deviation", True),
    "two_level_deviation": ("two-level deviation or more", True),
    "mean_deviation": ("mean deviation of the group's middle", False),
    "gender_accuracy": ("gender accuracy", True),
    "age_mae": ("mean absolute error of the age", False),
    "age_bias": ("bias of the age (estimate minus truth)", False),
    "range_distance": ("mean distance to the age range", False),
    "range_middle_mae": ("mean absolute error against the range's middle", False),
    "interval_coverage": ("ages inside the 90 % interval", True),
    "range_coverage": ("years of the range inside the 90 % interval", True),
    "interval_width": ("mean width of the interval", False),
}
_LEVELS = {"per_utterance": "utterance", "per_speaker": "speaker"}
FIGURE_TITLES = ("per utterance", "baseline", "per speaker", "baseline")
DECISION_NOTE = (
    "A decision says yes where the probability is at least the threshold. A false alarm is a wrong yes, and a miss a "
    "wrong no. The baseline's equal error rate and area are 50 %."
)


class Table(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


def amount(value: float | None, share: bool) -> str:
    return "" if value is None else f"{100 * value:.1f} %" if share else f"{value:.1f} years"


def with_interval(figure: Mapping[str, Any] | None, share: bool) -> str:
    if figure is None:
        return ""
    if figure["low"] is None:
        return amount(figure["value"], share)
    scale = 100 if share else 1
    between = " to " if figure["low"] < 0 else "-"
    return f"{amount(figure['value'], share)} ({scale * figure['low']:.1f}{between}{scale * figure['high']:.1f})"


def figure_cells(result: Mapping[str, Any]) -> dict[str, list[str]]:
    """By each figure's title, its cells under FIGURE_TITLES. `result` is a whole evaluation, or one group of it."""
    levels = [result[level] or {} for level in _LEVELS]
    rows = [(name, share, [level.get(key) for level in levels]) for key, (name, share) in METRICS.items()]
    recalls = levels[0].get("recall", ())
    rows += [(f"recall of {name}", True, [level.get("recall", {}).get(name) for level in levels]) for name in recalls]
    return {
        name: [cell for each in pair for cell in (with_interval(each, share), amount(each and each["baseline"], share))]
        for name, share, pair in rows
        if pair[0]
    }


def group_tables(key: str, groups: Mapping[str, Mapping[str, Any]]) -> Iterator[Table]:
    """One for each figure, with a row for each group that has it."""
    cells = {name: figure_cells(group) for name, group in groups.items()}
    width = len(FIGURE_TITLES) if all(group["per_speaker"] for group in groups.values()) else 2
    for title in dict.fromkeys(title for figures in cells.values() for title in figures):
        rows = [
            [name, str(group["per_utterance"]["count"]), str(group["speakers"]), *cells[name][title][:width]]
            for name, group in groups.items()
            if title in cells[name]
        ]
        yield Table(f"{title}, by {key}", [key, "utterances", "speakers", *FIGURE_TITLES[:width]], rows)
    for title, header, _ in decision_tables({level: {} for level in _LEVELS}):
        rows = [
            [name, *row]
            for name, group in groups.items()
            for table in decision_tables(group)
            if table.title == title
            for row in table.rows
        ]
        if rows:
            yield Table(f"{title}, by {key}", [key, *header], rows)


def decision_tables(result: Mapping[str, Any]) -> tuple[Table, Table]:
    """How well each decision's probability tells its two sides apart, and the errors at each threshold."""
    separation, thresholds = [], []
    for name in result["per_utterance"].get("decisions", ()):
        for level, unit in _LEVELS.items():
            if not (result[level] and (decision := result[level]["decisions"][name])):
                continue
            if decision["equal_error_rate"]:
                counts = (str(decision[side]) for side in ("targets", "non_targets"))
                figures = (with_interval(decision[key], True) for key in ("equal_error_rate", "area_under_roc"))
                separation.append([name, unit, *counts, *figures])
            for point in decision["operating_points"]:
                limit = "" if point["false_alarm_limit"] is None else f"{100 * point['false_alarm_limit']:g} %"
                errors = (with_interval(point[key], True) for key in ("false_alarms", "misses"))
                thresholds.append([name, unit, limit, _threshold(point["threshold"]), *errors])
    return (
        Table("decisions", ["yes for", "per", "targets", "others", "equal error rate", "area under ROC"], separation),
        Table("thresholds", ["yes for", "per", "false-alarm limit", "threshold", "false alarms", "misses"], thresholds),
    )


def _threshold(figure: Mapping[str, Any]) -> str:
    def digits(value: float, significant: int) -> str:
        """Close to 1, what counts is the distance from 1."""
        distance = min(value, abs(1 - value))
        if not distance or value < 0.5:
            return f"{value:.{significant}g}"
        return f"{value:.{significant - 1 - math.floor(math.log10(distance))}f}".rstrip("0")

    interval = "" if figure["low"] is None else f" ({digits(figure['low'], 2)} to {digits(figure['high'], 2)})"
    return digits(figure["value"], 4) + interval


def evaluation_text(result: Mapping[str, Any]) -> str:
    """From `Evaluation.as_json()`."""
    counts, levels = result["counts"], (result["per_utterance"], result["per_speaker"])
    noise = "" if result["snr_db"] is None else f", with noise added at {result['snr_db']:g} dB"
    size = f"{counts['utterances']} utterances of {counts['speakers']} speakers"
    title = f"{result['system']} for {result['task']}: {size}{noise}"

    cells = [[name, *row] for name, row in figure_cells(result).items()]
    parts = [title, plain_table(["", *FIGURE_TITLES], cells)]
    for name, level in zip(("utterances", "speakers"), levels, strict=True):
        if "confusion" in level:
            lines = [[label, *row] for label, row in zip(result["labels"], level["confusion"], strict=True)]
            parts.append(plain_table([f"{name}: true \\ answer", *result["labels"]], lines))
    parts += [plain_table(header, rows) for _, header, rows in decision_tables(result) if rows]
    for key, groups in result["by"].items():
        parts += [f"{printable(name)}\n{plain_table(header, rows)}" for name, header, rows in group_tables(key, groups)]
    return "\n\n".join([*parts, "\n".join(map(printable, footnotes(result)))])


def footnotes(result: Mapping[str, Any]) -> list[str]:
    counts = result["counts"]
    notes = [
        "In brackets: 95 % intervals from resampling speakers.",
        "Baseline: always answering the commonest class, or the median age, of the training data.",
    ]
    if "decisions" in result["per_utterance"]:
        notes.append(DECISION_NOTE)
    for key, groups in result["by"].items():
        if not all(group["per_speaker"] for group in groups.values()):
            notes.append(f"There are no figures per speaker by {key}, which varies within a speaker.")
    if refused := counts["no_speech"] + counts["too_short"]:
        notes.append(
            f"predict would give no answer for {refused} utterances ({counts['no_speech']} no_speech, "
            f"{counts['too_short']} too_short). They all count here: {counts['given_baseline_answer']} with the "
            "baseline's answer, as they have no frames or too few for the states, and the rest with the model's."
        )
    if several := counts["several_speakers"]:
        notes.append(f"predict would find several speakers in {several} utterances. They are scored as labelled.")
    if counts["unreadable"]:
        notes.append(f"{counts['unreadable']} unreadable utterances are left out.")
    if counts["age_is_a_range"]:
        notes.append(
            f"{counts['age_is_a_range']} utterances have only a range for their age, and figures of their own. The "
            "distance is 0 inside the range. For the interval, each year of the range counts as equally likely."
        )
    return notes
