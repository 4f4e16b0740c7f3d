"""Kaldi-style lists: an id, then its value, on each line."""

from dataclasses import dataclass, field
from pathlib import Path

from gmmrec.formats.text import read_text


@dataclass
class KeyedList:
    path: Path | str
    values: dict[str, str] = field(default_factory=dict)
    lines: dict[str, int] = field(default_factory=dict)

    def where(self, key: str) -> str:
        return f"{self.path}:{self.lines[key]}" if key in self.lines else str(self.path)


def read_list(path: Path, problems: list[str]) -> KeyedList:
    """An id alone on its line has the value "". A repeated id adds to `problems`."""
    result = KeyedList(str(path))
    values, lines = result.values, result.lines
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if not (words := line.rstrip().split(None, 1)):
            continue
        key = words[0]
        if key in values:
            problems.append(f"{path}:{number}: duplicate id {key}, first given on line {lines[key]}")
        else:
            values[key], lines[key] = words[1] if len(words) > 1 else "", number
    return result
