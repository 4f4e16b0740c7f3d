"""A row for each utterance of a test set: its file, speaker and labels beside the answer that was counted."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from gmmrec.corpus.columns import label_columns
from gmmrec.corpus.identity.speakers import person_names
from gmmrec.corpus.labels import GENDERS
from gmmrec.corpus.task import Task
from gmmrec.corpus.utterance import Utterance
from gmmrec.evaluation.outcomes import Outcomes, Trial
from gmmrec.formats.tables import csv_lines
from gmmrec.inference.scoring import ERROR
from gmmrec.runtime.storage.files import write_text

Row = dict[str, Any]
_UNHEARD = "no frames to score: this is the baseline's answer"


def prediction_rows(task: Task, trial: Trial) -> list[Row]:
    """All rows have the same keys. Those of unreadable utterances come last, with no answer."""
    utterances = [*trial.listed, *trial.unreadable]
    rows = list(map(_origin, utterances, person_names(utterances, one_in_doubt=False), strict=True))
    for key, values in label_columns(utterances).items():
        for row, value in zip(rows, values, strict=True):
            row[f"true_{key}"] = value
    answers = list(_answers(task, trial.utterances, trial.at_least))
    blank = dict.fromkeys(answers[0]) | {"status": ERROR}
    answers += [blank | {"message": trial.failures[utterance.id]} for utterance in trial.unreadable]
    return [row | answer for row, answer in zip(rows, answers, strict=True)]


def write_predictions(path: Path, rows: Sequence[Row]) -> None:
    write_text(path, "".join(f"{line}\n" for line in csv_lines(rows)))


def _origin(utterance: Utterance, speaker: str) -> Row:
    return {
        "id": utterance.id,
        "file": str(utterance.audio or utterance.features),
        "channel": utterance.audio and utterance.audio.channel,
        "start": utterance.start,
        "end": utterance.end,
        "speaker": speaker,
        "directory": str(utterance.labels),
    }


def _answers(task: Task, outcomes: Outcomes, at_least: Sequence[float]) -> Iterator[Row]:
    """Under the names that `predict` uses. Probabilities are not rounded, since thresholds lie between them."""
    labels = task.labels
    for row, status in enumerate(outcomes.statuses):
        answer: Row = {"status": status, "seconds": round(float(outcomes.seconds[row]), 3)}
        if outcomes.probabilities is not None and not task.years:
            shares = outcomes.probabilities[row]
            answer |= {"true_label": labels[outcomes.targets.classes[row]], "label": labels[shares.argmax()]}
            answer |= {f"probability_{label}": share for label, share in zip(labels, shares.tolist(), strict=True)}
        if outcomes.genders is not None:
            shares = outcomes.genders[row]
            answer |= {"gender": GENDERS[shares.argmax()], "gender_probability": float(shares.max())}
        if outcomes.ages is not None:
            low, age, high = outcomes.ages[row].round(3).tolist()
            answer |= {"age": age, "age_low": low, "age_high": high}
        if outcomes.at_least is not None:
            answer |= zip((f"at_least_{years:g}" for years in at_least), outcomes.at_least[row].tolist(), strict=True)
        yield answer | {"message": None if outcomes.has_frames[row] else _UNHEARD}
