"""HTK master label files."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from gmmrec.errors import DataError
from gmmrec.formats.htk.strings import STRING, quote, unquote
from gmmrec.formats.text import numbered_lines
from gmmrec.runtime.storage.files import PathLike

HEADER = "#!MLF!#"
_WORD = re.compile(STRING)
_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?")


class Mark(NamedTuple):
    """One line of a transcription. Times are in units of 100 ns."""

    label: str
    start: int | None = None
    end: int | None = None
    score: float | None = None
    parent: str | None = None  # The label of the next level up that begins here, as a word does with its first state.


class Transcription(NamedTuple):
    pattern: str  # Such as */f01.lab
    alternatives: list[list[Mark]]  # Best first.
    line: int = 0

    @property
    def name(self) -> str:
        """The pattern without its folder and extension."""
        return without_extension(self.pattern.rpartition("/")[2])


class LabelIndex:
    """Finds a file's transcription by the patterns of some MLFs. Extensions do not count: .lab and .rec serve alike."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._files = ", ".join(map(str, paths))
        self._literal: dict[str, list[tuple[Transcription, Path]]] = {}
        self._wild: list[tuple[re.Pattern[str], Transcription, Path]] = []
        for path in paths:
            for entry in read_mlf(path):
                name, dot, extension = entry.pattern.rpartition(".")
                pattern = name if dot and "/" not in extension else entry.pattern
                if pattern == "*" or re.search(r"[*?%]", pattern.removeprefix("*")):
                    self._wild.append((compile_pattern(pattern), entry, path))
                else:
                    self._literal.setdefault(pattern, []).append((entry, path))
        self._ending_lengths = sorted({len(key) - 1 for key in self._literal if key.startswith("*")}, reverse=True)

    def only_label(self, file: str) -> str:
        """Raises ValueError unless the file's transcription is one label, however often repeated."""
        stem = without_extension(file)
        rooted = f"./{stem}"
        # The longest literal pattern wins, and failing one the first with wildcards.
        keys = [stem, *(f"*{rooted[-length:]}" for length in self._ending_lengths), stem.rpartition("/")[2]]
        found = next(filter(None, map(self._literal.get, keys)), None) or next(
            ([(entry, path)] for wild, entry, path in self._wild if wild.fullmatch(stem) or wild.fullmatch(rooted)), []
        )
        if not found:
            raise ValueError(f"{self._files} has no transcription for {file}")
        labels = list(dict.fromkeys(mark.label for entry, _ in found for mark in entry.alternatives[0]))
        if len(labels) != 1:
            places = " and ".join(f"{path}:{entry.line}" for entry, path in found[:2])
            given = ", ".join(labels[:5]) or "no label"
            raise ValueError(f"{places} gives {file} {given}; only one class for a whole file is supported")
        return labels[0]


def without_extension(path: str) -> str:
    return os.path.splitext(path)[0]  # noqa: PTH122


@lru_cache(16)
def compile_pattern(pattern: str) -> re.Pattern[str]:
    """? is any character, % one that is captured, and * any run of them.

    What lies between two stars takes its first fit for good, which keeps matching linear in the number of stars.
    """
    first, *others = (
        "".join({"%": "(.)", "?": "."}.get(char) or re.escape(char) for char in part) for part in pattern.split("*")
    )
    return re.compile(
        first + "".join(f"(?>.*?{part})" for part in others[:-1]) + "".join(f".*{p}" for p in others[-1:])
    )


def read_mlf(path: PathLike) -> list[Transcription]:
    """Raises DataError."""
    lines = numbered_lines(Path(path))
    if next(lines, (0, ""))[1].upper() != HEADER:
        raise DataError(f"{path}:1: a master label file starts with {HEADER}")
    transcriptions: list[Transcription] = []
    current = None
    for number, line in lines:
        if current is None and line == HEADER:  # Several files joined into one.
            continue
        words = _WORD.findall(line)
        if current is None:
            if len(words) != 1 or line == ".":
                fault = f"search paths ({words[1]}) are not supported" if words[1:2] in (["->"], ["=>"]) else None
                raise DataError(f"{path}:{number}: {fault or f'expected a file name in quotes, got {line!r}'}")
            current = Transcription(unquote(words[0]), [[]], number)
        elif line == ".":
            transcriptions.append(current)
            current = None
        elif line == "///":
            current.alternatives.append([])
        elif not words or re.fullmatch(r'".*\.(lab|rec)"', line):
            raise DataError(f"{path}:{number}: expected a label, or the full stop that ends {current.pattern}")
        else:
            current.alternatives[-1].append(_mark(words))
    if current:
        raise DataError(f"{path}:{current.line}: {current.pattern} does not end with a full stop on its own line")
    return transcriptions


def format_mlf(transcriptions: Iterable[Transcription]) -> Iterator[str]:
    """The lines, as HVite writes them."""
    yield HEADER
    for transcription in transcriptions:
        yield quote(transcription.pattern)
        for number, marks in enumerate(transcription.alternatives):
            yield from ["///"] * (number > 0)
            for label, start, end, score, parent in marks:
                fields = start, end, _spelt(label), None if score is None else f"{score:f}", parent and _spelt(parent)
                yield " ".join(str(field) for field in fields if field is not None)
        yield "."


def _spelt(label: str) -> str:
    return label if re.fullmatch(r"[A-Za-z][\w+-]*(\[\d+\])?", label, re.ASCII) else quote(label)


def _mark(words: list[str]) -> Mark:
    """[start [end]] label [score] [parent], then other levels, which are passed over."""
    times: list[int | None] = []
    while len(times) < 2 and len(words) > 1 and re.fullmatch(r"\d{1,18}(\.\d*)?", words[0]):
        times.append(int(words.pop(0).partition(".")[0]))
    start, end = [*times, None, None][:2]
    score = float(words.pop(1)) if words[1:] and _NUMBER.fullmatch(words[1]) else None
    return Mark(unquote(words[0]), start, end, score, unquote(words[1]) if words[1:] else None)
