"""HTK script files: lists of recordings or parameter files."""

import os
import re
from pathlib import Path

from gmmrec.audio.sources import Recording
from gmmrec.corpus.datadir.roots import choose_root
from gmmrec.corpus.paths import AUDIO_SUFFIXES, PathFinder
from gmmrec.corpus.utterance import Utterance
from gmmrec.errors import raise_problems
from gmmrec.formats.htk.parameters import has_parameter_header
from gmmrec.formats.htk.strings import STRING, unquote
from gmmrec.formats.text import numbered_lines

# HTK fixes no extension. A file with one of these is taken for features even if it is missing or damaged.
_FEATURE_SUFFIXES = {".mfc", ".mfcc", ".fbk", ".fbank", ".plp", ".fea", ".feat"}
_WORD = re.compile(STRING)
_RANGE = re.compile(r"\[[0-9]+,[0-9]+\]$")


def holds_parameters(path: str) -> bool:
    suffix = os.path.splitext(path)[1].lower()  # noqa: PTH122
    if suffix in _FEATURE_SUFFIXES or (suffix in AUDIO_SUFFIXES and suffix != ".htk"):
        return suffix in _FEATURE_SUFFIXES
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):  # noqa: PTH113 - a pipe cannot be read twice
        return False
    with open(path, "rb") as stream:  # noqa: PTH123
        return has_parameter_header(stream.read(12))


def script_finder(script: Path) -> PathFinder:
    """Both toolkits' paths start where their tools were run, which is usually above the script, or here."""
    paths: list[str] = []
    for _, line in numbered_lines(script):
        first = next((unquote(word) if word[0] in "\"'" else word for word in _WORD.findall(line)), "")
        paths += [line, _RANGE.sub("", first).rpartition("=")[2]]
    return PathFinder(choose_root(script, paths, depth=None))


def read_script(path: Path) -> list[tuple[Utterance, str]]:
    """Each line's utterance, with the name that HTK would seek its labels by as its id, and where the line is.

    A line is FILE, or NAME=FILE[FIRST,LAST], or HCopy's pair of a recording and its features. Raises DataError.
    """
    finder, problems, found = script_finder(path), [], []
    for number, line in numbered_lines(path):
        try:
            found.append((_parse(line, finder), f"{path}:{number}"))
        except ValueError as error:
            problems.append(f"{path}:{number}: {error}")
    raise_problems(problems or [f"{path}: the list is empty"] * (not found))
    return found


def _parse(line: str, finder: PathFinder) -> Utterance:
    words = [unquote(word) if word[0] in "\"'" else word for word in _WORD.findall(line)]
    if len(words) != 1 and finder.find(line):  # A path with spaces that lacks its quotes.
        words = [line]
    if len(words) == 2 and (audio := finder.find(words[0])) and not holds_parameters(audio):
        features = finder.find(words[1])  # HCopy may not have run yet.
        name = words[1].replace("\\", "/")
        return Utterance(
            name, name, Recording(audio), features=features if features and holds_parameters(features) else None
        )
    if len(words) != 1:
        raise ValueError(f"expected a file, or a recording and its features; found neither in {line[:200]!r}")
    span = match[0] if (match := _RANGE.search(words[0])) else ""
    text = words[0].removesuffix(span)
    name, _, physical = text.partition("=")
    if not (file := physical and finder.find(physical)):
        name, file = text, finder.find(text)
    if not file:
        raise ValueError(f"no such file: {physical or text}")
    name = name.replace("\\", "/")
    if holds_parameters(file):
        return Utterance(name, name, None, features=file + span)
    if span:
        raise ValueError(f"the range {span} is supported on parameter files only; for audio, write a segments list")
    return Utterance(name, name, Recording(file))
