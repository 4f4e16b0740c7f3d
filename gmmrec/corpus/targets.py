"""The right answers for a task, read from the utterances' labels."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import cache
from typing import Any

import numpy as np

from gmmrec.corpus.identity.speakers import numbered, person_names
from gmmrec.corpus.labels import GENDERS, parse_age, parse_gender
from gmmrec.corpus.task import Group, Task, builtin_groupings, find_grouping
from gmmrec.corpus.utterance import GivenLabels, Label, Utterance
from gmmrec.errors import DataError, UsageError, raise_problems
from gmmrec.runtime.storage.files import PathLike

MAX_CLASSES = 1000

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Targets:
    """One value per utterance."""

    classes: np.ndarray  # -1 outside every group
    ages: np.ndarray  # NaN if the task has no use for them; the middle of a range
    age_ranges: np.ndarray  # (N, 2) the least and the most, in completed years; equal if the age is exact
    genders: np.ndarray  # 0 for f, 1 for m, -1 if unknown
    speakers: np.ndarray  # People, numbered from 0.

    def __len__(self) -> int:
        return len(self.classes)

    @property
    def exact(self) -> np.ndarray:
        """Whether the age is a number, not a range."""
        return self.age_ranges[:, 0] == self.age_ranges[:, 1]

    def __getitem__(self, rows: np.ndarray) -> Targets:
        return Targets(*(getattr(self, field.name)[rows] for field in fields(self)))

    @classmethod
    def join(cls, parts: Sequence[Targets]) -> Targets:
        """Speakers keep their numbers."""
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def by_speaker(self) -> tuple[np.ndarray, Targets]:
        """Each utterance's pool, and the pools' targets. A speaker whose label varies has one pool per label."""
        keys = np.column_stack([self.speakers, self.classes, np.nan_to_num(self.ages)])
        _, first, pools = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        return pools.ravel(), self[first]


def resolve_task(name: PathLike, utterances: Sequence[Utterance]) -> Task:
    """The task that `--task NAME` means for this data."""
    if name == "age":
        genders = set(read_labels(utterances, "gender", parse_gender, None))
        return Task("age", tuple(Group(gender, gender) for gender in GENDERS) if genders >= set(GENDERS) else (), True)
    if task := find_grouping(name):
        return task
    key = str(name)
    if not any(utterance.label(key) for utterance in utterances):
        known = ", ".join(["age", *builtin_groupings()])
        raise UsageError(f"unknown task {key}: give {known}, a grouping file, or X where the data has spk2X or utt2X")
    problems: list[str] = []
    values = sorted(set(filter(None, read_labels(utterances, key, str, problems))))
    raise_problems(problems)
    if not 2 <= len(values) <= MAX_CLASSES:
        raise DataError(f"task {key}: expected 2 to {MAX_CLASSES} different labels, got {len(values)}")
    for value in values:
        if value != value.lower() and value.lower() in values:
            raise DataError(f"task {key}: the labels {value} and {value.lower()} differ only in case; spell them alike")
    return Task(key, tuple(Group(value, values={key: (value,)}) for value in values))


def read_targets(task: Task, utterances: Sequence[Utterance]) -> Targets:
    """Raise DataError, naming each file and line, if labels that the task needs are missing or wrong."""
    problems: list[str] = []
    needed = task.keys
    genders = read_labels(utterances, "gender", parse_gender, problems if "gender" in needed else None)
    ages = read_labels(utterances, "age", parse_age, problems) if "age" in needed else [None] * len(utterances)
    keys = [key for key in needed if key not in ("age", "gender")]
    others = [read_labels(utterances, key, str, problems) for key in keys]
    raise_problems(problems)

    @cache
    def classify(gender: str | None, age: Any, *values: str) -> int:
        return task.classify(gender, age, dict(zip(keys, values, strict=True)))

    classes = np.array([classify(*labels) for labels in zip(genders, ages, *others, strict=True)], np.int64)
    if task.groups and (outside := np.flatnonzero(classes < 0)).size:
        state = "have no usable gender label" if task.years else f"belong to no class of {task.name} and are left out"
        logger.warning("%d utterances, such as %s, %s", len(outside), utterances[outside[0]].id, state)
    return Targets(
        classes=classes,
        ages=np.array([age.middle if age else np.nan for age in ages]),
        age_ranges=np.array([age or (np.nan, np.nan) for age in ages], float).reshape(-1, 2),
        genders=np.array([GENDERS.index(gender) if gender else -1 for gender in genders], np.int64),
        speakers=numbered(person_names(utterances, one_in_doubt=True)),
    )


def read_labels(
    utterances: Sequence[Utterance], key: str, parse: Callable[[str], Any], problems: list[str] | None
) -> list[Any]:
    """Each utterance's label, parsed, or None. Each fault is added once to `problems`, if that is given."""
    faults: dict[str, None] = {}

    @cache
    def read(label: Label) -> Any:
        try:
            return parse(label.text)
        except ValueError as error:
            faults[f"{label.where}: {label.owner}: {error}"] = None
            return None

    values, unlabelled = [], set()
    for utterance in utterances:
        label = utterance.label(key)
        values.append(read(label) if label and label.text else None)
        if label is None:
            lists = f"labels called {key}" if isinstance(utterance.labels, GivenLabels) else f"spk2{key} or utt2{key}"
            faults[f"{utterance.labels or 'the input'} has no {lists}"] = None
        elif not (label.text or label.unknown) and label.owner not in unlabelled:
            unlabelled.add(label.owner)
            faults[f"{label.where}: no {key} for {label.owner}"] = None
    if problems is not None:
        problems += faults
    return values
