"""The ages of a population, as a user gives them."""

import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from gmmrec.corpus.labels import Age, parse_age
from gmmrec.errors import DataError, UsageError, raise_problems
from gmmrec.formats.text import numbered_lines
from gmmrec.runtime.storage.files import PathLike

AgePrior = PathLike | float | Iterable[str | float]


def read_ages(given: AgePrior) -> np.ndarray:
    """(N, 2) ranges, from ages or ranges, a file with one on each line, a spk2age list, or its data directory."""
    if isinstance(given, os.PathLike) or (isinstance(given, str) and os.path.exists(given)):  # noqa: PTH110
        ages = _read_file(Path(given) / "spk2age" if Path(given).is_dir() else Path(given))
    else:
        texts = given.split(",") if isinstance(given, str) else given if isinstance(given, Iterable) else [given]
        try:
            ages = [parse_age(str(text).strip()) for text in texts]
        except ValueError as error:
            raise UsageError(f"the age prior is not a file, and {error}") from None
    if not ages:
        raise UsageError("the age prior holds no ages")
    return np.array(ages, float)


def _read_file(path: Path) -> list[Age]:
    ages, problems = [], []
    keyed = path.name.endswith("2age")
    for number, line in numbered_lines(path):
        try:
            ages.append(parse_age(line.split(None, 1)[-1] if keyed else line))
        except ValueError as error:
            problems.append(f"{path}:{number}: {error}")
    raise_problems(problems)
    if not ages:
        raise DataError(f"{path}: no ages")
    return ages
