"""What the names of another toolkit's models mean: female, male, age20_29, or just a label."""

import logging
import re
from collections.abc import Sequence
from itertools import combinations

from gmmrec.corpus.labels import parse_age, parse_gender
from gmmrec.corpus.targets import MAX_CLASSES
from gmmrec.corpus.task import Group, Task, builtin_groupings, find_grouping
from gmmrec.errors import DataError, UsageError
from gmmrec.interop.htk.names import legal_names
from gmmrec.runtime.storage.files import PathLike

CLASS_LIST = "class"  # Names that mean nothing to gmmrec are compared with utt2class or spk2class.
_NAME = re.compile(r"(?P<before>[a-z]*?)[_-]?(?:age|a|c|g)?[_-]?(?P<low>\d+)(?:[_-]|_?to_?)(?P<high>\d+)[_-]?([a-z]*)")

logger = logging.getLogger(__name__)


def meaning(name: str) -> Group | None:
    """The class that a name spells out: a gender, a range of ages such as age20_29, or both, as in f20-29."""
    try:
        if not (match := _NAME.fullmatch(name.lower())):
            return Group(name, parse_gender(name))
        gender = match["before"] + match[4]
        ages = parse_age(f"{match['low']}-{match['high']}")
        return Group(name, parse_gender(gender) if gender else None, (ages.low, ages.high))
    except ValueError:
        return None


def task_for(
    names: Sequence[str], given: Task | PathLike | None = None, partial: bool = False
) -> tuple[Task, list[str]]:
    """The task of models with these names, and the name for each of its classes in turn.

    `given` is a grouping, or X for labels in spk2X or utt2X. Without it the names must speak for themselves.
    With `partial`, a class of the grouping may have no name, and gets "".
    """
    if len(names) > MAX_CLASSES:
        raise DataError(f"{len(names)} classes, such as {names[0]} and {names[1]}, are over the limit of {MAX_CLASSES}")
    if given is None:
        return _infer(names)
    task = given if isinstance(given, Task) else find_grouping(given)
    if task is None:
        if given == "age":
            raise UsageError("models per class give no age in years by themselves: name their grouping, such as age25")
        return _by_label(sorted(names), str(given))
    if (ordered := _match(task, names, by_meaning=True, partial=partial)) is None:
        raise UsageError(
            f"the names ({', '.join(names)}) are not the classes of {task.name} ({', '.join(task.labels)}): "
            "write a grouping file with a line for each name"
        )
    return task, ordered


def _infer(names: Sequence[str]) -> tuple[Task, list[str]]:
    for grouping in builtin_groupings():
        if (task := find_grouping(grouping)) and (ordered := _match(task, names, by_meaning=False)):
            if not all(map(meaning, names)):
                logger.warning("the names are taken as the classes of %s; if they mean others, give --task", grouping)
            return task, ordered
    groups = sorted(filter(None, map(meaning, names)), key=lambda group: (group.gender or "", group.ages or ()))
    if len(groups) < len(names) or any(first.overlaps(second) for first, second in combinations(groups, 2)):
        return _by_label(sorted(names), CLASS_LIST)
    name = "age groups" if any(group.ages for group in groups) else "gender"
    return Task(name, tuple(groups)), [group.name for group in groups]


def _by_label(names: list[str], key: str) -> tuple[Task, list[str]]:
    return Task(key, tuple(Group(name, values={key: (name,)}) for name in names)), names


def _match(task: Task, names: Sequence[str], by_meaning: bool, partial: bool = False) -> list[str] | None:
    if len(names) != len(task.groups) and not partial:
        return None
    spelt = {name.lower(): name for name in names} | {name: name for name in names}
    meant = {(group.gender, group.ages): group.name for group in map(meaning, names) if group and by_meaning}
    ordered = [
        spelt.get(group.name) or spelt.get(group.name.lower()) or spelt.get(legal.lower())
        or meant.get((group.gender, group.ages), "")
        for group, legal in zip(task.groups, legal_names(task.labels), strict=True)
    ]  # fmt: skip
    return ordered if sorted(filter(None, ordered)) == sorted(names) else None
