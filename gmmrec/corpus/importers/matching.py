"""Matching a sheet's file names and speaker ids with the audio in a folder."""

import os
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from gmmrec.corpus.paths import AUDIO_SUFFIXES, audio_files, folded

_NUMBER = re.compile(r"0*([0-9]+?)(?:\.0)?")


class AudioFolder:
    """The audio in a folder and below it. Paths are also tried as they stand, from there and from `others`."""

    def __init__(self, folder: Path, *others: Path) -> None:
        self.folder = Path(os.path.abspath(folder))  # noqa: PTH100 - links keep their names
        self._roots = [os.path.abspath(root) for root in (folder, *others)]  # noqa: PTH100

    @cached_property
    def files(self) -> list[Path]:
        return audio_files(self.folder)

    def find(self, text: str, speaker: str = "") -> str | None:
        """The file that a sheet means, whatever its case and suffix. Raises ValueError if several fit equally well."""
        for root in self._roots:
            if os.path.isfile(path := os.path.join(root, text)):  # noqa: PTH113, PTH118 - pathlib would cost more
                return os.path.normpath(path)
        *folders, name = [part for part in re.split(r"[/\\]", text.strip("\"'")) if part not in ("", ".", "..")] or [""]
        stem, suffix = os.path.splitext(name)  # noqa: PTH122
        stem = stem if suffix.lower() in AUDIO_SUFFIXES else name
        wanted = [_loose(folder) for folder in reversed(folders)]
        # Only the files in the sheet's folder or the speaker's, if there are any: every speaker may have a 001.wav.
        homes = self._by_stem.get(_loose(stem), {})
        near = homes.get(wanted[0], []) + homes.get("", []) if wanted else homes.get(_loose(speaker or "/"))
        found = [path for path in near or ([] if wanted else homes.get("/", [])) if self._lies_in(path, wanted)]
        for test in (
            lambda path: folded(path.stem) == folded(stem),
            lambda path: folded(path.name) == folded(name),
            lambda path: path.stem == stem,
        ):
            found = list(filter(test, found)) or found
        if len(found) > 1:
            names = " or ".join(str(path.relative_to(self.folder)) for path in found[:3])
            raise ValueError(f"{text} could be {names}; give the exact path")
        return str(found[0]) if found else None

    def by_speaker(self, speakers: Iterable[str]) -> Iterator[tuple[Path, list[str]]]:
        """Each file with the speakers that it may belong to: by a folder's name, or else by the start of its own."""
        exact: dict[str, list[str]] = {}
        loose: dict[str, list[str]] = {}
        for speaker in speakers:
            exact[speaker] = [speaker]
            loose.setdefault(_loose(speaker), []).append(speaker)
        for path in self.files:
            starts = [path.stem[: match.start()] for match in re.finditer(r"[-_. ]|$", path.stem)]
            names = [*self._folders(path), *reversed(starts)]
            yield path, next(filter(None, (exact.get(name) or loose.get(_loose(name)) for name in names)), [])

    @cached_property
    def _by_stem(self) -> dict[str, dict[str, list[Path]]]:
        """For each stem its files: all of them under "/", those at the top under "", and the rest by each folder."""
        index: dict[str, dict[str, list[Path]]] = {}
        for path in self.files:
            homes = index.setdefault(_loose(path.stem), {})
            for home in {"/", *map(_loose, self._folders(path) or [""])}:
                homes.setdefault(home, []).append(path)
        return index

    def _folders(self, path: Path) -> tuple[str, ...]:
        return path.parts[len(self.folder.parts) : -1]

    def _lies_in(self, path: Path, wanted: list[str]) -> bool:
        """A path from another machine starts differently, but as far as both name folders, they must agree."""
        return all(_loose(real) == folder for real, folder in zip(reversed(self._folders(path)), wanted, strict=False))


def _loose(name: str) -> str:
    """Also without the zeros that a spreadsheet drops from a number, or adds to it."""
    return match[1] if (match := _NUMBER.fullmatch(name)) else folded(name)
