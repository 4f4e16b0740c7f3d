"""The utterances that a report lists: the worst errors, and those that could not be read."""

from collections.abc import Callable, Mapping, Sequence
from xml.etree.ElementTree import Element

import numpy as np

from gmmrec.corpus.labels import Age
from gmmrec.corpus.task import Task
from gmmrec.evaluation.meanings import GENDER_NAMES
from gmmrec.evaluation.outcomes import Outcomes
from gmmrec.evaluation.report.page import table, tag
from gmmrec.evaluation.text import amount

LISTED_UTTERANCES = 20


def worst_errors(task: Task, outcomes: Outcomes) -> list[Element]:
    """Of the task's own answer, and of gender where the model tells more than that."""
    targets = outcomes.targets
    if task.years:
        lists = _largest_in_years(outcomes)
    else:
        lists = _surest_mistakes(outcomes, "class", task.labels, np.asarray(outcomes.probabilities), targets.classes)
    if outcomes.genders is not None and (task.years or len(task.groups) > 2):
        lists += _surest_mistakes(outcomes, "gender", list(GENDER_NAMES.values()), outcomes.genders, targets.genders)
    return lists or [tag("p.note", "There are none to list.")]


def _largest_in_years(outcomes: Outcomes) -> list[Element]:
    """Against a range, the error is the distance to its nearer end."""
    ages, ranges = np.asarray(outcomes.ages), outcomes.targets.age_ranges
    errors = ages[:, 1] - np.clip(ages[:, 1], *ranges.T)

    def cells(row: int) -> list[str]:
        low, age, high = ages[row]
        return [str(Age(*ranges[row])), f"{age:.1f}", f"{low:.0f}-{high:.0f}", f"{errors[row]:+.1f}"]

    header = ["True age", "Estimate", "90 % interval", "Error (years)"]
    return _listing("The largest errors in years", header, cells, outcomes, abs(errors), abs(errors) > 0)


def _surest_mistakes(
    outcomes: Outcomes, subject: str, labels: Sequence[str], probabilities: np.ndarray, truth: np.ndarray
) -> list[Element]:
    answers, on_truth = probabilities.argmax(axis=1), probabilities[np.arange(len(truth)), truth]

    def cells(row: int) -> list[str]:
        shares = amount(on_truth[row], True), amount(probabilities[row].max(), True)
        return [labels[truth[row]], labels[answers[row]], *shares]

    header = [f"True {subject}", "Answer", f"Probability of the true {subject}", "Of the answer"]
    wrong = (truth >= 0) & (answers != truth)
    return _listing(f"The wrong {subject}, surest first", header, cells, outcomes, -on_truth, wrong)


def _listing(
    title: str, header: Sequence[str], cells: Callable[[int], list[str]], outcomes: Outcomes, badness: np.ndarray,
    among: np.ndarray,
) -> list[Element]:  # fmt: skip
    rows = np.flatnonzero(among & outcomes.has_frames)
    lines = [
        [outcomes.ids[row], *cells(row), f"{outcomes.seconds[row]:.1f} s", outcomes.statuses[row]]
        for row in rows[np.argsort(-badness[rows], kind="stable")[:LISTED_UTTERANCES]].tolist()
    ]
    listed = table(["Utterance", *header, "Duration", "Status"], lines)
    return [tag("div", tag("p.caption", title), listed)] if lines else []


def unreadable(failures: Mapping[str, str]) -> list[Element]:
    if not failures:
        return []
    listed, more = list(failures.items())[:LISTED_UTTERANCES], len(failures) - LISTED_UTTERANCES
    return [table(["Utterance", "Reason"], listed, "text"), *([tag("p.note", f"And {more} more.")] if more > 0 else [])]
