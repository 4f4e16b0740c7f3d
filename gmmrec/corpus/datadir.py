"""Reading Kaldi data directories."""

import math
import os
from collections.abc import Iterable
from pathlib import Path

from gmmrec.audio.sources import Command, Recording, Source
from gmmrec.corpus.lists import KeyedList, read_list
from gmmrec.corpus.utterance import Label, Utterance
from gmmrec.errors import DataError, raise_problems


def is_data_directory(path: Path) -> bool:
    return (path / "wav.scp").is_file()


def read_data(directories: Iterable[str | os.PathLike[str]]) -> list[Utterance]:
    """The utterances of all the directories, each directory's sorted by id."""
    utterances: list[Utterance] = []
    homes: dict[str, DataDirectory] = {}
    problems: list[str] = []
    for path in directories:
        directory = DataDirectory(Path(path))
        found = directory.read(problems)
        for utterance in found:
            if (home := homes.setdefault(utterance.id, directory)) is not directory:
                problems.append(
                    f"{directory.where(utterance)}: duplicate id {utterance.id}, also in {home.where(utterance)}"
                )
        utterances += found
    raise_problems(problems)
    return utterances


class DataDirectory:
    """Label lists are read when first asked for, so a fault in one that the task does not use stops nothing."""

    def __init__(self, path: Path) -> None:
        if not is_data_directory(path):
            reason = "it has no wav.scp" if path.is_dir() else "no such directory"
            raise DataError(f"{path} is not a data directory: {reason}")
        self.path = path
        self._index = KeyedList(path)
        self._labels: dict[str, tuple[KeyedList, bool] | None] = {}
        home = path.absolute()
        self._roots = [f"{root}{os.sep}" for root in (Path.cwd(), home, Path(os.path.normpath(home / "..")))]

    def __str__(self) -> str:
        return str(self.path)

    def where(self, utterance: Utterance) -> str:
        return self._index.where(utterance.id)

    def read(self, problems: list[str]) -> list[Utterance]:
        recordings = read_list(self.path / "wav.scp", problems)
        problems += [
            f"{recordings.where(key)}: {key} has no audio path" for key, text in recordings.values.items() if not text
        ]
        sources = {key: self._source(text) for key, text in recordings.values.items()}
        segmented = (self.path / "segments").is_file()
        self._index = read_list(self.path / "segments", problems) if segmented else recordings
        speakers = self._speakers(problems)
        utterances = []
        for key in sorted(self._index.values):
            if speakers is not None and not speakers.get(key):
                problems.append(f"{self._index.where(key)}: utterance {key} has no speaker in utt2spk or spk2utt")
                continue
            try:
                recording, start, end = _parse_segment(self._index.values[key]) if segmented else (key, 0.0, None)
                utterances.append(
                    Utterance(key, speakers[key] if speakers else recording, sources[recording], start, end, self)
                )
            except ValueError as error:
                problems.append(f"{self._index.where(key)}: {error}")
            except KeyError:
                problems.append(f"{self._index.where(key)}: recording {recording} is not in wav.scp")
        if not self._index.values:
            problems.append(f"{self._index.path}: the list is empty")
        return utterances

    def label(self, key: str, utterance: Utterance) -> Label | None:
        if key not in self._labels:
            self._labels[key] = self._read_labels(key)
        if (found := self._labels[key]) is None:
            return None
        entries, per_speaker = found
        owner = utterance.speaker if per_speaker else utterance.id
        where = (
            entries.where(owner) if owner in entries.lines else f"{entries.path} (wanted by {self.where(utterance)})"
        )
        return Label(entries.values.get(owner, ""), where, owner)

    def _read_labels(self, key: str) -> tuple[KeyedList, bool] | None:
        for prefix in ("utt2", "spk2"):
            if (path := self.path / f"{prefix}{key}").is_file():
                problems: list[str] = []
                entries = read_list(path, problems)
                raise_problems(problems)
                return entries, prefix == "spk2"
        return None

    def _source(self, text: str) -> Source:
        if text.endswith("|"):
            return Command(text[:-1].strip())
        if os.path.isabs(text):  # noqa: PTH117 - pathlib is too slow for a million lines
            return Recording(text)
        return Recording(next((root + text for root in self._roots if os.path.exists(root + text)), text))  # noqa: PTH110

    def _speakers(self, problems: list[str]) -> dict[str, str] | None:
        """Utterance to speaker. Without either list, each recording counts as a speaker."""
        forward, backward = self.path / "utt2spk", self.path / "spk2utt"
        speakers = read_list(forward, problems).values if forward.is_file() else None
        if backward.is_file():
            speakers = speakers or {}
            inverse = read_list(backward, problems)
            for speaker, keys in inverse.values.items():
                for key in keys.split():
                    if (other := speakers.setdefault(key, speaker)) != speaker:
                        problems.append(
                            f"{inverse.where(speaker)}: {key} is given to {speaker} here, but also to {other}"
                        )
        return speakers


def _parse_segment(text: str) -> tuple[str, float, float | None]:
    try:
        recording, first, second = text.split()
        start, end = float(first), float(second)
    except ValueError:
        raise ValueError(f"expected an utterance, a recording, a start and an end in seconds, got {text!r}") from None
    if not (0 <= start < math.inf and (end == -1 or start < end < math.inf)):
        raise ValueError(f"a segment starts at 0 or later and ends after that (or at -1), got {first} to {second}")
    return recording, start, None if end == -1 else end
