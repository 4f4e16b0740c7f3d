"""What an importer is asked, and what it gives back."""

import logging
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from gmmrec.audio.sources import Source
from gmmrec.corpus.importers.matching import AudioFolder
from gmmrec.corpus.importers.sheets.reading import Row
from gmmrec.corpus.paths import folded

logger = logging.getLogger(__name__)


class Entry(NamedTuple):
    """An utterance as its source describes it. Nothing in it is checked yet."""

    where: str
    audio: Source
    speaker: str | None  # None if the source does not say.
    name: str  # The utterance's id, if no other has the same.
    labels: dict[str, str]
    start: float = 0.0
    end: float | None = None
    speaker_named: bool = True  # False once the file's name has been put in for a missing speaker.
    age_is_own: bool = False  # The age belongs to the recording's date, so no other row may fill in a blank.


class Findings:
    """Oddities that stop nothing, counted by kind."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self._examples: dict[str, dict[str, str]] = {}

    def add(self, kind: str, where: str, value: str = "", shown: int = 3) -> None:
        self.counts[kind] += 1
        if len(examples := self._examples.setdefault(kind, {})) < shown:
            examples.setdefault(value or where, f"{value[:80]!r} at {where}" if value else where)

    def log(self) -> None:
        for kind, count in self.counts.items():
            examples = list(self._examples[kind].values())
            logger.warning("%s: %d (%s%s)", kind, count, "such as " * (count > len(examples)), "; ".join(examples))


@dataclass(frozen=True)
class Request:
    source: Path  # A sheet, or a corpus's folder.
    audio: Path | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    encoding: str | None = None
    worksheet: str | None = None
    speaker_pattern: re.Pattern[str] | None = None
    findings: Findings = field(default_factory=Findings)
    further: set[str] = field(default_factory=set)  # The labels that an importer kept unasked. Their gaps are no fault.

    @property
    def folder(self) -> Path:
        return self.source if self.source.is_dir() else self.source.parent

    def sheet(self, name: str) -> Path:
        """The sheet that was given, or else the corpus's own."""
        return (child(self.source, name) or self.source / name) if self.source.is_dir() else self.source

    def recordings(self, *names: str) -> AudioFolder:
        """The audio in the first of these folders that the corpus has, or else all of its audio."""
        home = self.audio or self.folder
        return AudioFolder(next(filter(None, (child(home, name) for name in names)), home))


def described(
    request: Request, audio: AudioFolder, rows: Mapping[str, Row], speaker_of: Callable[[Path], str]
) -> Iterator[tuple[Path, str, Row]]:
    """Each file with its speaker and that speaker's row, for a corpus whose table also covers parts not downloaded."""
    for path in audio.files:
        if row := rows.get(speaker := speaker_of(path)):
            yield path, speaker, row
        else:
            request.findings.add(NO_ROW, str(path))


NO_AUDIO = "rows left out because their audio is not there"
NO_ROW = "audio files left out because nothing describes them"


def child(folder: Path, *names: str) -> Path | None:
    """folder/name/..., in any letter case, since discs and archives differ in that."""
    for name in names:
        paths = sorted(folder.iterdir()) if folder.is_dir() and os.access(folder, os.R_OK) else ()
        if (found := next((path for path in paths if folded(path.name) == folded(name)), None)) is None:
            return None
        folder = found
    return folder
