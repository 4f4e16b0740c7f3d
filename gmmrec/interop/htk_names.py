"""Names that other toolkits and file systems accept."""

import collections
import os
import re
import unicodedata
from collections.abc import Sequence

from gmmrec.corpus.utterance import Utterance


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
        ids = [re.sub(r"\s", "_", "-".join(own[-depth:])) for own, depth in zip(parts, depths, strict=True)]
        counts = collections.Counter(ids)
        if not (deeper := [n for n, name in enumerate(ids) if counts[name] > 1 and depths[n] < len(parts[n])]):
            break
        for number in deeper:
            depths[number] += 1
    taken = set(ids)
    for number, name in enumerate(ids):
        if counts[name] > 1:
            while ids[number] in taken:
                ids[number] += f"-{number + 1}"
            taken.add(ids[number])
    return ids


def _path_parts(utterance: Utterance) -> list[str]:
    is_path = not utterance.labels and (utterance.id in (str(utterance.audio), utterance.features) or "/" in utterance.id)
    stem = os.path.splitext(utterance.id)[0]  # noqa: PTH122
    return [part for part in stem.split("/") if part.strip(".")] or ["_"] if is_path else [utterance.id]
