"""Kaldi-style lists: an id, then its value, on each line."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from gmmrec.errors import DataError


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, stripped, with their numbers."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise DataError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise DataError(f"{path}:{line}: not UTF-8 text; save the file as UTF-8") from None
    return ((number, text) for number, line in enumerate(text.split("\n"), 1) if (text := line.strip()))


@dataclass
class KeyedList:
    path: Path | str
    values: dict[str, str] = field(default_factory=dict)
    lines: dict[str, int] = field(default_factory=dict)

    def where(self, key: str) -> str:
        return f"{self.path}:{self.lines[key]}" if key in self.lines else str(self.path)


def read_list(path: Path, problems: list[str]) -> KeyedList:
    """An id alone on its line has the value "". A repeated id adds to `problems`."""
    result = KeyedList(path)
    values, lines = result.values, result.lines
    for number, line in numbered_lines(path):
        key, *rest = line.split(None, 1)
        if key in values:
            problems.append(f"{path}:{number}: duplicate id {key}, first given on line {lines[key]}")
        else:
            values[key], lines[key] = rest[0] if rest else "", number
    return result
