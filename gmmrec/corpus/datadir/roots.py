"""The one folder at which all the relative paths of a list start."""

import os
import re
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path

from gmmrec.corpus.paths import PathFinder
from gmmrec.errors import DataError

_SAMPLED_PATHS = 64
_PATH_IN_COMMAND = re.compile(r"(?<![^\s'\"<:])[\w.][^\s'\"|;&<>():]*[./][^\s'\"|;&<>():]+")


def choose_root(where: Path, paths: Iterable[str], depth: int | None = 2) -> Path:
    """For the list at `where`: its folder, one of the `depth` above that, or failing those the working directory.

    Raises DataError if two fit with different files, and there is reason to think either of them meant.
    """
    home, here = Path(os.path.normpath(where.absolute())).parent, Path.cwd()
    homes = [home.resolve(), home]  # A link to another corpus's lists must not give them this one's audio.
    own = list(dict.fromkeys(root for each in homes for root in (each, *each.parents[:depth])))
    # Kaldi's recipes are run from their own folder, however deep their lists lie.
    own += [root for root in home.parents if root.is_relative_to(here) and root not in own]
    relative = [path for path in dict.fromkeys(paths) if path and not path.startswith(("/", "~"))]
    for tried in (relative[:: len(relative) // _SAMPLED_PATHS + 1], relative):
        found = {root: files for root in own if (files := _files(root, tried))}
        if found:
            return _best(where, found, here)
        if _may_serve(here, own, tried) and (files := _files(here, tried)):
            # A list that lies deep in another recipe has its own files further up.
            above = {root: theirs for root in homes[0].parents if (theirs := _files(root, tried))}
            _best(where, above | {here: files}, here)
            return here
    return home


def _files(root: Path, paths: Sequence[str]) -> dict[str, str]:
    finder, found = PathFinder(root), {}
    for path in paths:
        try:
            if file := finder.find(path):
                found[path] = file
        except ValueError:  # It fits several files, which the list's reader reports.
            found[path] = str(root)
    return found


def _best(where: Path, found: dict[Path, dict[str, str]], here: Path) -> Path:
    """The nearest of the roots that have the most files."""
    roots = list(found)
    best = max(roots, key=lambda root: len(found[root]))
    for rival in (root for root in roots if root == here or roots.index(root) < roots.index(best)):
        for path, file in found[rival].items():
            if path in found[best] and not Path(file).samefile(found[best][path]):
                raise DataError(
                    f"{where}: {path} could be {found[best][path]} or {file}. Make the list's paths absolute, "
                    "or move one of the two"
                )
    return best


def _may_serve(here: Path, own: Sequence[Path], paths: Sequence[str]) -> bool:
    """Not if the list has lost its audio, and the working directory is another corpus with the same layout."""
    folders = {folder for path in paths[:_SAMPLED_PATHS] if (folder := path.rpartition("/")[0]).strip("./")}
    has_own_folder = any(os.path.isdir(root / folder) for root in own for folder in folders)  # noqa: PTH112
    return not has_own_folder and not (here / "wav.scp").exists()


def paths_in_command(command: str) -> list[str]:
    """The words that may be relative paths."""
    return _PATH_IN_COMMAND.findall(command)


def run_from(root: Path, command: str) -> str:
    """The command, made to find its files whichever the working directory is."""
    is_anchored = root != Path.cwd() and any(os.access(root / path, os.F_OK) for path in paths_in_command(command))
    return f"cd {shlex.quote(str(root))} && {command}" if is_anchored else command
