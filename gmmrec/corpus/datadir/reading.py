"""Reading Kaldi data directories."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import chain
from pathlib import Path

from gmmrec.audio.sources import Command, Recording
from gmmrec.corpus.datadir.pipes import parse_entry
from gmmrec.corpus.datadir.roots import choose_root, paths_in_command, run_from
from gmmrec.corpus.identity.speakers import CORPUS
from gmmrec.corpus.paths import PathFinder
from gmmrec.corpus.utterance import Label, Utterance
from gmmrec.errors import DataError, raise_problems
from gmmrec.formats.kaldi.lists import KeyedList, read_list
from gmmrec.formats.text import numbered_lines
from gmmrec.runtime.storage.files import Paths, as_paths

UNLABELLED = "unlabelled"
SPEAKER = "speaker"  # In that list: nobody said who speaks.
LABEL_LIST = re.compile(r"(spk|utt)2(?!utt$|spk$)([\w-]+)")
FEATURES_ENTRY = re.compile(r"(.+?)((?::[0-9]+)?(?:\[[0-9:, ]*\])?)")  # A path; then an offset and a range.

_LATEST = 1e9  # Seconds.
_SEGMENT_CHANNELS = {"a": 1, "b": 2} | {str(number): number + 1 for number in range(64)}  # Kaldi counts from 0.


def is_data_directory(path: Path) -> bool:
    return (path / "wav.scp").is_file() or (path / "feats.scp").is_file()


def read_data(directories: Paths) -> list[Utterance]:
    """The utterances of all the directories, each directory's sorted by id."""
    problems: list[str] = []
    utterances = read_directories([DataDirectory(path) for path in as_paths(directories)], problems)
    raise_problems(problems)
    return utterances


def read_directories(directories: list[DataDirectory], problems: list[str]) -> list[Utterance]:
    utterances: list[Utterance] = []
    homes: dict[str, DataDirectory] = {}
    for directory in directories:
        found = directory.read(problems)
        for utterance in found if len(directories) > 1 else ():
            if (home := homes.setdefault(utterance.id, directory)) is not directory:
                problems.append(
                    f"{directory.where(utterance)}: duplicate id {utterance.id}, also in {home.where(utterance)}"
                )
        utterances += found
    return utterances


class DataDirectory:
    """Label lists are read when first asked for, so a fault in one that the task does not use stops nothing."""

    def __init__(self, path: Path) -> None:
        if not is_data_directory(path):
            reason = "it has no wav.scp or feats.scp (see `gmmrec prepare`)" if path.exists() else "no such directory"
            raise DataError(f"{path} is not a data directory: {reason}")
        self.path = path
        self.recordings = self.features = self._index = KeyedList(path)
        self.strays: dict[str, str] = {}  # Where utt2spk or spk2utt names an utterance with no audio or features.
        self.missing: set[str] = set()  # Ids in wav.scp whose file is not there.
        self._lists: dict[str, list[tuple[KeyedList, bool]]] = {}
        self._speaker_labels: dict[tuple[str, str], Label] = {}

    def __str__(self) -> str:
        return str(self.path)

    def where(self, utterance: Utterance) -> str:
        key = utterance.as_listed().id if utterance.side else utterance.id
        return (self.features if key in self.features.lines and key not in self._index.lines else self._index).where(
            key
        )

    def read(self, problems: list[str]) -> list[Utterance]:
        self.recordings, self.features = self._list("wav.scp", problems), self._list("feats.scp", problems)
        sources = dict(_sources(self.recordings, problems, self.missing))
        features = dict(feature_entries(self.features, problems))
        segmented = bool(self.recordings.values) and (self.path / "segments").is_file()
        self._index = self._list("segments", problems) if segmented else self.recordings
        index, (speakers, place) = self._index.values, self._speakers(problems)
        unnamed = {owner for owner, key in self._unlabelled if key == SPEAKER}
        utterances = []
        for key in sorted([*index, *(key for key in self.features.values if key not in index)]):
            try:
                recording, start, end, audio = None, 0.0, None, None if segmented else sources.get(key)
                if segmented and key in index:
                    recording, start, end, channel = _parse_segment(index[key])
                    if recording not in self.recordings.values:
                        raise ValueError(f"recording {recording} is not in wav.scp")
                    if (audio := sources.get(recording)) and channel:
                        audio = replace(audio, channel=channel)
                if not (speaker := (recording or key) if speakers is None else speakers.pop(key, "")):
                    raise ValueError(f"utterance {key} has no speaker in utt2spk or spk2utt")
                named = speakers is not None and speaker not in unnamed
                utterances.append(
                    Utterance(key, speaker, audio, start, end, self, features.get(key), None, recording, named)
                )
            except ValueError as error:
                problems.append(f"{self.where(Utterance(key, key, None))}: {error}")
        self.strays = {key: place(key) for key in speakers or () if key not in index}
        if not index and not self.features.values:
            problems.append(
                f"{(self._index if (self.path / 'wav.scp').exists() else self.features).path}: the list is empty"
            )
        return utterances

    @cached_property
    def corpus(self) -> str:
        """The name of the corpus that the ids belong to, if the directory gives one."""
        path = self.path / CORPUS
        return next((line for _, line in numbered_lines(path)), "") if path.is_file() else ""

    @cached_property
    def label_keys(self) -> dict[str, bool]:
        """Each X of spk2X and utt2X, and whether there is a list by speaker."""
        matches = sorted(match.groups() for path in self.path.iterdir() if (match := LABEL_LIST.fullmatch(path.name)))
        return {key: ("spk", key) in matches for _, key in matches}

    def label_lists(self, key: str, problems: list[str] | None = None) -> list[tuple[KeyedList, bool]]:
        """utt2X and spk2X, if there, each with whether it is by speaker. Without `problems`, faults raise."""
        if key not in self._lists:
            faults: list[str] = [] if problems is None else problems
            paths = ((self.path / f"utt2{key}", False), (self.path / f"spk2{key}", True))
            found = [(read_list(path, faults), by_speaker) for path, by_speaker in paths if path.is_file()]
            if problems is None:
                raise_problems(faults)
            self._lists[key] = found
        return self._lists[key]

    def label(self, key: str, utterance: Utterance) -> Label | None:
        if not (lists := self.label_lists(key)):
            return None
        for entries, by_speaker in lists:
            owner = utterance.speaker if by_speaker else utterance.id
            if by_speaker and (label := self._speaker_labels.get((key, owner))):
                return label
            if text := entries.values.get(owner):
                label = Label(text, entries.where(owner), owner)
                return self._speaker_labels.setdefault((key, owner), label) if by_speaker else label
        where = (
            entries.where(owner) if owner in entries.lines else f"{entries.path} (wanted by {self.where(utterance)})"
        )
        return Label("", where, owner, not self._unlabelled.isdisjoint([(utterance.id, key), (utterance.speaker, key)]))

    @cached_property
    def _unlabelled(self) -> set[tuple[str, str]]:
        """Each line of the list is a speaker or an utterance, then the labels that it is known to lack."""
        path = self.path / UNLABELLED
        rows = (line.split() for _, line in numbered_lines(path)) if path.is_file() else ()
        return {(owner, key) for owner, *keys in rows for key in keys}

    def _list(self, name: str, problems: list[str]) -> KeyedList:
        path = self.path / name
        return read_list(path, problems) if path.is_file() else KeyedList(path)

    def _speakers(self, problems: list[str]) -> tuple[dict[str, str] | None, Callable[[str], str]]:
        """Utterance to speaker, and where that is said. Without either list, each recording counts as a speaker."""
        if not (self.path / "utt2spk").is_file() and not (self.path / "spk2utt").is_file():
            return None, str
        forward = self._list("utt2spk", problems)
        names: dict[str, str] = {}
        speakers = forward.values
        for key, speaker in speakers.items():
            if speaker not in names:
                names[speaker] = speaker
                if len(speaker.split()) > 1:
                    problems.append(f"{forward.where(key)}: expected an utterance and one speaker id, got {speaker!r}")
            speakers[key] = names[speaker]  # One string for all of a speaker's utterances.
        inverse = self._list("spk2utt", problems)
        for speaker, keys in inverse.values.items():
            for key in keys.split():
                if (other := speakers.setdefault(key, speaker)) != speaker:
                    problems.append(f"{inverse.where(speaker)}: {key} is given to {speaker} here, but also to {other}")
        return speakers, lambda key: forward.where(key) if key in forward.lines else inverse.where(speakers[key])


def _sources(entries: KeyedList, problems: list[str], missing: set[str]) -> Iterator[tuple[str, Recording | Command]]:
    sources = list(map(parse_entry, entries.values.values()))
    paths = (paths_in_command(each.text) if isinstance(each, Command) else [each.path] for each in sources)
    finder = PathFinder(choose_root(Path(entries.path), chain.from_iterable(paths)))
    for key, given in zip(entries.values, sources, strict=True):
        if isinstance(given, Command):
            yield key, replace(given, text=run_from(finder.root, given.text))
        elif not given.path:
            problems.append(f"{entries.where(key)}: {key} has no audio path")
        else:
            try:
                if not (path := finder.find(given.path)):
                    missing.add(key)
                yield key, Recording(path or finder.anchor(given.path), given.channel, given.headerless)
            except ValueError as error:
                problems.append(f"{entries.where(key)}: {error}")


def feature_entries(entries: KeyedList, problems: list[str], depth: int | None = 2) -> Iterator[tuple[str, str]]:
    """The lines of a feats.scp, with their archives found up to `depth` folders above it."""
    matches = filter(None, map(FEATURES_ENTRY.fullmatch, entries.values.values()))
    paths = (paths_in_command(match[0]) if match[0].endswith("|") else [match[1]] for match in matches)
    finder = PathFinder(choose_root(Path(entries.path), chain.from_iterable(paths), depth))
    archives: dict[str, str] = {}
    for key, text in entries.values.items():
        if text.endswith("|"):
            yield key, run_from(finder.root, text)
        elif not (match := FEATURES_ENTRY.fullmatch(text)):
            problems.append(f"{entries.where(key)}: {key} has no path to its features")
        else:
            path, place = match.groups()
            try:
                if path not in archives:
                    archives[path] = finder.find(path) or finder.anchor(path)
                yield key, archives[path] + place
            except ValueError as error:
                problems.append(f"{entries.where(key)}: {error}")


def _parse_segment(text: str) -> tuple[str, float, float | None, int | None]:
    """The recording, the start, the end and the channel."""
    try:
        recording, first, second, *rest = text.split()
        start, end = float(first.replace(",", ".")), float(second.replace(",", "."))
        channel = _SEGMENT_CHANNELS[" ".join(rest).lower()] if rest else None
    except ValueError, KeyError:
        raise ValueError(
            f"expected an utterance, a recording, a start and an end in seconds, and perhaps a channel, got {text!r}"
        ) from None
    if not (0 <= start < _LATEST and (end == -1 or start < end < _LATEST)):
        raise ValueError(f"a segment starts at 0 or later and ends after that (or at -1), got {first} to {second}")
    return recording, start, None if end == -1 else end, channel
