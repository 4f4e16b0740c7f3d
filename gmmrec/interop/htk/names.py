"""Names that other toolkits and file systems accept."""

import collections
import re
import unicodedata
from collections.abc import Sequence

from gmmrec.corpus.datadir.writing import as_id
from gmmrec.corpus.utterance import Utterance
from gmmrec.formats.kaldi.matrices import ENTRY_ENDING

_EXTENSION = re.compile(r"\.\w+(#\w+@\d+)?(?=(-ch\d+)?$)")  # It may have a coding, and a channel's mark after it.


def legal_names(labels: Sequence[str]) -> list[str]:
    """A distinct name for each class that HTK's tools and any file system accept: 9-15 becomes c9_15.

    HTK reads a leading digit as a time, and - or + as a phone's context.
    """
    names: dict[str, str] = {}
    for label in labels:
        plain = unicodedata.normalize("NFKD", label).encode("ascii", "ignore").decode()
        stem = re.sub(r"\W", "_", plain)[:64]
        name = stem if stem[:1].isalpha() else f"c{stem}"
        while name.lower() in names:
            name += f"_{len(names) + 1}"
        names[name.lower()] = name
    return list(names.values())


def short_ids(utterances: Sequence[Utterance]) -> list[str]:
    """A distinct id without white space for each.

    One that goes by its file's path gets the file's stem, with as many folders before it as tell it from the others.
    """
    parts = [_path_parts(utterance) for utterance in utterances]
    depths = [1] * len(parts)
    while True:
        ids = [as_id("-".join(own[-depth:])) for own, depth in zip(parts, depths, strict=True)]
        counts = collections.Counter(ids)
        if not (deeper := [n for n, name in enumerate(ids) if counts[name] > 1 and depths[n] < len(parts[n])]):
            break
        for number in deeper:
            depths[number] += 1
    return _distinct(ids)


def file_stems(ids: Sequence[str]) -> list[str]:
    """For each id, a distinct name that is safe for a file and literal in a label file's pattern."""
    return _distinct([re.sub(r"""^\.|[/\\*?%"'\[\]=]""", "_", name) for name in ids])


def _distinct(names: list[str]) -> list[str]:
    counts, taken, result = collections.Counter(names), set(names), []
    for number, name in enumerate(names, 1):
        if counts[name] > 1:
            while name in taken:
                name += f"-{number}"
            taken.add(name)
        result.append(name)
    return result


def _path_parts(utterance: Utterance) -> list[str]:
    """An id from a data directory or an archive is no path, whatever it looks like."""
    if utterance.labels or ENTRY_ENDING.search(utterance.features or ""):
        return [utterance.id]
    stem = _EXTENSION.sub("", utterance.id)
    return [part for part in stem.split("/") if part.strip(".")] or ["_"]
