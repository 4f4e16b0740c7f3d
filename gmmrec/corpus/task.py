"""What is to be recognised: classes defined by gender, age or any other label, and perhaps the age in years."""

import math
import re
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path

from gmmrec.corpus.labels import GENDERS, Age, parse_age, parse_gender
from gmmrec.errors import DataError, UsageError
from gmmrec.formats.text import numbered_lines
from gmmrec.runtime.storage.files import PathLike

GROUPINGS = Path(__file__).parent / "groupings"


@dataclass(frozen=True)
class Group:
    """A class: the utterances that meet all of its conditions."""

    name: str
    gender: str | None = None
    ages: tuple[float, float] | None = None  # Completed years, both ends included.
    values: dict[str, tuple[str, ...]] = field(default_factory=dict)  # For other lists: the labels that belong.

    def overlaps(self, other: Group) -> bool:
        if self.gender and other.gender and self.gender != other.gender:
            return False
        if self.ages and other.ages and (self.ages[1] < other.ages[0] or other.ages[1] < self.ages[0]):
            return False
        return all(set(self.values[key]) & set(other.values[key]) for key in self.values.keys() & other.values.keys())


@dataclass(frozen=True)
class Task:
    name: str
    groups: tuple[Group, ...]
    years: bool = False  # The answer is an age in years, and the groups only serve it or give the gender.

    @property
    def labels(self) -> list[str]:
        return [group.name for group in self.groups]

    @property
    def middle_ages(self) -> list[float]:
        """The middle of each group's ages, where `groups_have_ages`."""
        return [Age(*group.ages).middle for group in self.groups if group.ages]

    @property
    def groups_have_ages(self) -> bool:
        return bool(self.groups) and all(group.ages for group in self.groups)

    @property
    def knows_age(self) -> bool:
        return self.years or self.groups_have_ages

    @property
    def knows_gender(self) -> bool:
        return {group.gender for group in self.groups} == set(GENDERS)

    @property
    def keys(self) -> list[str]:
        """The labels that every utterance needs."""
        age = self.years or any(group.ages for group in self.groups)
        gender = not self.years and any(group.gender for group in self.groups)
        return ["age"] * age + ["gender"] * gender + sorted({key for group in self.groups for key in group.values})

    def classify(self, gender: str | None, age: Age | None, values: dict[str, str]) -> int:
        """The number of the group for these labels, or -1. An age beyond either end joins the nearest group."""
        if self.years and age:  # The bands only serve the estimate, so a range counts by its middle.
            age = Age(age.middle, age.middle)
        candidates = {
            number: group.ages
            for number, group in enumerate(self.groups)
            if group.gender in (None, gender) and all(values[key] in group.values[key] for key in group.values)
        }
        ends = [end for group in self.groups for end in group.ages or ()]
        for number, ages in candidates.items():
            if ages is None:
                return number
            if age and all(ages[0] <= min(max(math.floor(years), min(ends)), max(ends)) <= ages[1] for years in age):
                return number
        return -1


def builtin_groupings() -> list[str]:
    return sorted(path.stem for path in GROUPINGS.glob("*.txt"))


def find_grouping(name: PathLike) -> Task | None:
    """A grouping of gmmrec's own, or one in a file."""
    if str(name) in builtin_groupings():
        return read_grouping(GROUPINGS / f"{name}.txt")
    if Path(name).is_file():
        return read_grouping(Path(name))
    if Path(name).name != str(name):
        raise UsageError(f"{name}: no such grouping file")
    return None


def read_grouping(path: Path) -> Task:
    """Each line is a class name and its conditions, such as `young-women gender=f age=18-30`."""
    groups: dict[int, Group] = {}
    for number, line in numbered_lines(path):
        if words := line.partition("#")[0].split():
            try:
                groups[number] = _parse_group(*words)
            except ValueError as error:
                raise DataError(f"{path}:{number}: {error}") from None
    if len(groups) < 2:
        raise DataError(f"{path}: a grouping needs at least two classes, got {len(groups)}")
    for (line_number, first), (number, second) in combinations(groups.items(), 2):
        if first.name == second.name or first.overlaps(second):
            raise DataError(
                f"{path}:{number}: class {second.name} repeats or overlaps {first.name} on line {line_number}"
            )
    return Task(path.stem, tuple(groups.values()))


def _parse_group(name: str, *words: str) -> Group:
    # age>=60 is age=>=60, which is age=60+.
    pairs = [re.sub(r"(?i)^age(?=[<>\u2264\u2265])", "age=", word).partition("=") for word in words]
    conditions = {key.lower() if key.lower() in ("age", "gender") else key: value for key, _, value in pairs}
    if not conditions or len(conditions) < len(words) or not all(key and value for key, value in conditions.items()):
        raise ValueError("expected a class name, then conditions such as age=18-30, gender=f or accent=irish,scottish")
    gender, age = conditions.pop("gender", None), conditions.pop("age", None)
    ages = parse_age(age) if age else None
    if ages and not all(end.is_integer() for end in ages):
        raise ValueError(f"a class's ages are whole years, got {age}")
    values = {key: tuple(value.split(",")) for key, value in conditions.items()}
    return Group(name, parse_gender(gender) if gender else None, (ages.low, ages.high) if ages else None, values)
