"""An evaluation as a person reads it in a terminal."""

from collections.abc import Mapping
from typing import Any

from gmmrec.formats.tables import plain_table

# Each figure's title, and whether it is a share. The others are in years.
METRICS = {
    "accuracy": ("accuracy", True),
    "mean_recall": ("mean recall", True),
    "one_level_deviation": ("one-level deviation", True),
    "two_level_deviation": ("two-level deviation or more", True),
    "mean_deviation": ("mean deviation of the group's middle", False),
    "gender_accuracy": ("gender accuracy", True),
    "age_mae": ("mean absolute error of the age", False),
    "range_distance": ("mean distance to the age range", False),
    "range_middle_mae": ("mean absolute error against the range's middle", False),
    "interval_coverage": ("ages inside the 90 % interval", True),
    "range_coverage": ("years of the range inside the 90 % interval", True),
    "interval_width": ("mean width of the interval", False),
}


def amount(value: float | None, share: bool) -> str:
    return "" if value is None else f"{100 * value:.1f} %" if share else f"{value:.1f} years"


def with_interval(figure: Mapping[str, Any], share: bool) -> str:
    if figure["low"] is None:
        return amount(figure["value"], share)
    scale = 100 if share else 1
    return f"{amount(figure['value'], share)} ({scale * figure['low']:.1f}-{scale * figure['high']:.1f})"


def figure_rows(result: Mapping[str, Any]) -> list[tuple[str, bool, list[Any]]]:
    """Each figure's title, whether it is a share, and its values per utterance and per speaker."""
    levels = result["per_utterance"], result["per_speaker"]
    rows = [
        (name, share, [level[key] for level in levels]) for key, (name, share) in METRICS.items() if key in levels[0]
    ]
    recalls = levels[0].get("recall", ())
    return rows + [(f"recall of {label}", True, [level["recall"][label] for level in levels]) for label in recalls]


def evaluation_text(result: Mapping[str, Any]) -> str:
    """From `Evaluation.as_json()`."""
    counts, levels = result["counts"], (result["per_utterance"], result["per_speaker"])
    noise = "" if result["snr_db"] is None else f", with noise added at {result['snr_db']:g} dB"
    size = f"{counts['utterances']} utterances of {counts['speakers']} speakers"
    title = f"{result['system']} for {result['task']}: {size}{noise}"

    cells = [
        [name, *(cell for figure in pair for cell in (with_interval(figure, share), amount(figure["baseline"], share)))]
        for name, share, pair in figure_rows(result)
    ]
    parts = [title, plain_table(["", "per utterance", "baseline", "per speaker", "baseline"], cells)]
    for name, level in zip(("utterances", "speakers"), levels, strict=True):
        if "confusion" in level:
            lines = [[label, *row] for label, row in zip(result["labels"], level["confusion"], strict=True)]
            parts.append(plain_table([f"{name}: true \\ answer", *result["labels"]], lines))
    return "\n\n".join([*parts, "\n".join(footnotes(counts))])


def footnotes(counts: Mapping[str, int]) -> list[str]:
    notes = [
        "In brackets: 95 % intervals from resampling speakers.",
        "Baseline: always answering the commonest class, or the median age, of the training data.",
    ]
    if refused := counts["no_speech"] + counts["too_short"]:
        notes.append(
            f"predict would give no answer for {refused} utterances ({counts['no_speech']} no_speech, "
            f"{counts['too_short']} too_short). They all count here: {counts['given_baseline_answer']} with the "
            "baseline's answer, as they have no frames, and the rest with the model's."
        )
    if counts["unreadable"]:
        notes.append(f"{counts['unreadable']} unreadable utterances are left out.")
    if counts["age_is_a_range"]:
        notes.append(
            f"{counts['age_is_a_range']} utterances have only a range for their age, and figures of their own. The "
            "distance is 0 inside the range. For the interval, each year of the range counts as equally likely."
        )
    return notes
