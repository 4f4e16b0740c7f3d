"""Feature files among the inputs of `predict`, as utterances."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from gmmrec.corpus.datadir.reading import feature_entries, is_data_directory
from gmmrec.corpus.inputs.htk_scripts import holds_parameters, read_script, script_finder
from gmmrec.corpus.paths import AUDIO_SUFFIXES, all_files
from gmmrec.corpus.utterance import Utterance
from gmmrec.errors import DataError, raise_problems
from gmmrec.formats.kaldi.lists import read_list
from gmmrec.formats.kaldi.matrices import ENTRY_ENDING, index_archive
from gmmrec.formats.text import numbered_lines


def expand(item: Any) -> Iterable[Any]:
    """The utterances of a feature file, folder, archive or script. Any other input comes back as it is."""
    if not isinstance(item, str | os.PathLike):
        return [item]
    name = os.fspath(item)
    if os.path.isdir(name):  # noqa: PTH112
        return [item] if is_data_directory(Path(name)) else _folder(Path(name)) or [item]
    if name.lower().endswith(".ark"):
        return _archive(name)
    if name.lower().endswith(".scp"):
        return _script(Path(name))
    return [_utterance(name, name) if holds_parameters(name) else item]


def _utterance(name: str, entry: str) -> Utterance:
    return Utterance(name, name, None, features=entry)


def _folder(folder: Path) -> list[Any]:
    """Features count only in a folder without audio: beside their recordings they would be labelled twice."""
    names = []
    for path in all_files(folder):
        if holds_parameters(str(path)):
            names.append(str(path))
        elif path.suffix.lower() in AUDIO_SUFFIXES:
            return []
    return [_utterance(name, name) for name in sorted(names)]


def _archive(name: str) -> list[Utterance]:
    try:
        with Path(name).open("rb") as stream:
            utterances = [_utterance(key, f"{name}:{offset}") for key, offset in index_archive(stream)]
    except OSError as error:
        raise DataError(f"{name}: {error.strerror}") from None
    except ValueError as error:
        raise DataError(f"{name}: {error}") from None
    if not utterances:
        raise DataError(f"{name}: the archive is empty")
    return utterances


def _script(path: Path) -> list[Utterance]:
    if path.name == "wav.scp":
        raise DataError(f"{path}: give its folder, which is a data directory")
    if not _is_kaldi_script(path):
        return [utterance for utterance, _ in read_script(path)]
    problems: list[str] = []
    entries = read_list(path, problems)
    if any(os.path.splitext(text)[1].lower() in AUDIO_SUFFIXES - {".htk"} for text in entries.values.values()):  # noqa: PTH122
        raise DataError(
            f"{path}: ids with audio belong in a data directory: name the list wav.scp, and give its folder"
        )
    utterances = [_utterance(key, entry) for key, entry in feature_entries(entries, problems, depth=None)]
    raise_problems(problems)
    return utterances


def _is_kaldi_script(path: Path) -> bool:
    """A line of Kaldi's starts with an id, one of HTK's with a file."""
    line = next(numbered_lines(path), (0, ""))[1]
    first, *rest = line.split() or [""]
    if not rest or line[0] in "\"'":
        return False
    if path.name == "feats.scp" or ENTRY_ENDING.search(line):
        return True
    finder = script_finder(path)
    try:
        return not (finder.find(line) or "/" in first or "\\" in first or Path(first).suffix.lower() in AUDIO_SUFFIXES)
    except ValueError:  # Several files fit, which HTK's reader reports.
        return False
