"""Whether one speaker id in several data directories is one person.

It is two where the directories give it different labels, or name different corpora. It is one where they are parts of
one corpus. Otherwise it cannot be told: answers then keep the two apart, and leak checks take them for one.
"""

import contextlib
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gmmrec.audio.sources import Recording
from gmmrec.corpus.labels import Age, parse_age, parse_gender
from gmmrec.corpus.utterance import Utterance
from gmmrec.errors import DataError

CORPUS = "corpus"  # A data directory's file with the name of the corpus that its ids belong to.
HOW_TO_SETTLE = (
    "If the ids only coincide, give each corpus a name of its own (echo NAME > DATA/corpus), "
    "or ids of its own (prepare --prefix)"
)
_PART = re.compile(r"(?<![a-z])(?:train(?:ing)?|dev(?:el)?|val(?:id(?:ation)?)?|test(?:ing)?|eval|fold[0-9]+)(?![a-z])")


@dataclass(frozen=True, eq=False)
class Speaker:
    """An id as one data directory, or one list in memory, has it."""

    id: str
    utterances: list[Utterance]

    @property
    def origin(self) -> str:
        return str(self.utterances[0].labels or "the input")

    @property
    def corpus(self) -> str:
        """Its name, or "" if the directory gives none."""
        return getattr(self.utterances[0].labels, "corpus", "")

    @cached_property
    def _gender(self) -> str | None:
        return self._label("gender", parse_gender)

    @cached_property
    def _age(self) -> Age | None:
        return self._label("age", parse_age)

    def conflicts_with(self, other: Speaker) -> bool:
        """Whether the two must be different people."""
        if self._gender and other._gender and self._gender != other._gender:
            return True
        if self.corpus and other.corpus:  # Within one corpus, another age is a later visit.
            return self.corpus != other.corpus
        mine, theirs = self._age, other._age
        return bool(mine and theirs and int(min(mine.high, theirs.high)) < int(max(mine.low, theirs.low)))

    def _label(self, key: str, parse: Callable[[str], Any]) -> Any:
        with contextlib.suppress(DataError, ValueError):  # Whoever needs the label reports its fault.
            label = self.utterances[0].label(key)
            # An utterance's age says nothing of the speaker's in another year's recording.
            return parse(label.text) if label and (key == "gender" or label.owner == self.id) else None
        return None

    @cached_property
    def _places(self) -> set[str]:
        """Where the audio lies, but for words such as train and dev. Lists beside their audio count as a place."""
        home = os.path.abspath(self.origin)  # noqa: PTH100 - unlike pathlib, it resolves ".."
        paths = (utterance.audio.path for utterance in self.utterances if isinstance(utterance.audio, Recording))
        folders = {os.path.dirname(os.path.abspath(path)) for path in paths}  # noqa: PTH100, PTH120
        is_beside = all(f"{folder}/".startswith(home.rpartition("/")[0] + "/") for folder in folders)
        return {_PART.sub("*", place.lower()) for place in [*folders, *[home] * is_beside]}

    def is_of_same_corpus(self, other: Speaker) -> bool:
        is_named = self.corpus and other.corpus
        return self.corpus == other.corpus if is_named else not self._places.isdisjoint(other._places)


def speakers_of(utterances: Iterable[Utterance]) -> list[Speaker]:
    found: dict[tuple[int, str], list[Utterance]] = {}
    for utterance in utterances:
        found.setdefault((id(utterance.labels), utterance.speaker), []).append(utterance)
    return [Speaker(key, own) for (_, key), own in found.items()]


def people(speakers: Sequence[Speaker], one_in_doubt: bool) -> list[list[Speaker]]:
    """The speakers, grouped by person."""
    namesakes: dict[str, list[list[Speaker]]] = {}
    for speaker in speakers:
        known = namesakes.setdefault(speaker.id, [])
        for person in known:
            if not any(map(speaker.conflicts_with, person)) and (
                one_in_doubt or any(map(speaker.is_of_same_corpus, person))
            ):
                person.append(speaker)
                break
        else:
            known.append([speaker])
    return [person for known in namesakes.values() for person in known]


def person_names(utterances: Sequence[Utterance], one_in_doubt: bool) -> list[str]:
    """Who speaks in each utterance: the speaker's id, or DIRECTORY/ID where that id stands for several people."""
    if len({id(utterance.labels) for utterance in utterances}) < 2:
        return [utterance.speaker for utterance in utterances]
    everyone = people(speakers_of(utterances), one_in_doubt)
    counts, taken, names = Counter(person[0].id for person in everyone), Counter[str](), {}
    for person in everyone:
        name = person[0].id if counts[person[0].id] == 1 else f"{person[0].origin}/{person[0].id}"
        taken[name] += 1
        for speaker in person:
            names[id(speaker.utterances[0].labels), speaker.id] = name + f" ({taken[name]})" * (taken[name] > 1)
    return [names[id(utterance.labels), utterance.speaker] for utterance in utterances]


def numbered(names: Sequence[str]) -> np.ndarray:
    """(N,) from 0, in the order of the names, so that the order of the lists does not matter."""
    numbers = {name: number for number, name in enumerate(sorted(set(names)))}
    return np.array([numbers[name] for name in names], np.int64)


class Shared(NamedTuple):
    ids: list[str]  # Sorted.
    in_doubt: bool  # Whether some may be different people.

    def __bool__(self) -> bool:
        return bool(self.ids)

    @property
    def advice(self) -> str:
        return f". {HOW_TO_SETTLE}" if self.in_doubt else ""


def shared_speakers(first: Iterable[Utterance], second: Iterable[Utterance]) -> Shared:
    """The ids in `second` of people who are, or may be, also in `first`."""
    known: dict[str, list[Speaker]] = {}
    for speaker in speakers_of(first):
        known.setdefault(speaker.id, []).append(speaker)
    pairs = [
        (speaker, other)
        for speaker in speakers_of(second)
        for other in known.get(speaker.id, ())
        if not speaker.conflicts_with(other)
    ]
    return Shared(sorted({speaker.id for speaker, _ in pairs}), not all(a.is_of_same_corpus(b) for a, b in pairs))
