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

    def within(self, text: str) -> list[str]:
        """The files of the folder that a sheet names, if it names one below ours."""
        folder = Path(os.path.normpath(self.folder / text.replace("\\", "/")))
        is_below = folder != self.folder and folder.is_relative_to(self.folder) and os.path.isdir(folder)  # noqa: PTH112
        return list(map(str, audio_files(folder))) if is_below else []

    def folder_names(self, path: Path) -> frozenset[str]:
        """The folders that a file lies in, to compare with `folder_names_in`."""
        return frozenset(map(_loose, self._folders(path)))

    def by_speaker(self, speakers: Iterable[str], pattern: re.Pattern[str] | None = None) -> dict[Path, list[str]]:
        """The speakers that files may belong to: by `pattern`, or by the part of their paths that names most of them.

        One rule holds for all the files, or the 1.wav of a speaker who is not in the sheet would go to speaker 1.
        """
        exact: dict[str, list[str]] = {}
        loose: dict[str, list[str]] = {}
        for speaker in speakers:
            exact[speaker] = [speaker]
            loose.setdefault(_loose(speaker), []).append(speaker)
        rules: dict[object, dict[Path, list[str]]] = {}
        for path in self.files:
            for rule, name in [("pattern", speaker_in(path, pattern))] if pattern else self._names(path):
                if owners := exact.get(name) or loose.get(_loose(name)):
                    rules.setdefault(rule, {}).setdefault(path, owners)
        best = max(rules.values(), key=len, default={})
        for rival in rules.values():
            if 2 * len(rival) >= len(best):
                best |= {path: best[path] + rival[path] for path in best if rival.get(path, best[path]) != best[path]}
        return best

    def _names(self, path: Path) -> Iterator[tuple[object, str]]:
        """Each folder's name under its depth, from above and below; then the file name's starts, longest first."""
        folders = self._folders(path)
        for depth, name in enumerate(folders):
            yield from ((depth, name), (depth - len(folders), name))
        yield from reversed([("start", path.stem[: match.start()]) for match in re.finditer(r"[-_. ]|$", path.stem)])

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


def speaker_in(path: Path, pattern: re.Pattern[str]) -> str:
    """The first group, or the match, in the file's stem; in its whole path if the pattern has a slash. "" if none."""
    match = pattern.search(path.as_posix() if "/" in pattern.pattern else path.stem)
    return (match[min(1, pattern.groups)] or "") if match else ""


def folder_names_in(text: str) -> frozenset[str]:
    """A blank cell gives a name that no folder has."""
    return frozenset(_loose(name) for name in re.split(r"[/\\]", text) if name) or frozenset("/")


def is_called(path: str, name: str) -> bool:
    return _loose(name) in (_loose(Path(path).stem), _loose(Path(path).name))


def _loose(name: str) -> str:
    """Also without the zeros that a spreadsheet drops from a number, or adds to it."""
    return match[1] if (match := _NUMBER.fullmatch(name)) else folded(name)
