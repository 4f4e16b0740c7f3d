"""Checking data directories for everything that would stop training, or quietly spoil it."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial

from gmmrec.audio.commands import require_permission
from gmmrec.audio.cutting import MAX_OVERRUN_SECONDS
from gmmrec.audio.reading import TELEPHONE_RATE, AudioFacts, Reader
from gmmrec.audio.sources import Command, Source
from gmmrec.corpus.datadir.census import Census, take_census
from gmmrec.corpus.datadir.reading import FEATURES_ENTRY, DataDirectory, read_directories
from gmmrec.corpus.identity.copies import find_copies, stretches
from gmmrec.corpus.identity.fingerprints import by_row
from gmmrec.corpus.identity.speakers import HOW_TO_SETTLE, Speaker, person_names, speakers_of
from gmmrec.corpus.labels import PARSERS
from gmmrec.corpus.targets import read_labels
from gmmrec.corpus.utterance import Utterance
from gmmrec.errors import AudioError, DataError
from gmmrec.runtime.keywords import public
from gmmrec.runtime.options import available_cores
from gmmrec.runtime.progress import progress
from gmmrec.runtime.storage.files import Paths, as_paths

_FILES_IN_FLIGHT = 256


@dataclass
class Validation:
    census: Census
    problems: list[str] = field(default_factory=list)  # Each starts with its file and line.
    warnings: list[str] = field(default_factory=list)  # Worth a look, but they stop nothing.
    hours: float | None = None  # Of the utterances that can be read; None if no audio was.
    rates: dict[int, int] = field(default_factory=dict)  # Recordings at each rate,
    channels: dict[int, int] = field(default_factory=dict)  # and with each number of channels.


@public
def validate(
    data: Paths,
    *,
    audio: bool = True,
    allow_commands: bool = False,
    jobs: int | None = None,
) -> Validation:
    """Check the lists, their labels and, with `audio`, every sample of every recording."""
    directories = [DataDirectory(path) for path in as_paths(data)]
    problems: list[str] = []
    utterances = read_directories(directories, problems)
    for directory in directories:
        for key in directory.label_keys:
            directory.label_lists(key, problems)
    found = Validation(take_census(utterances), problems)
    members: dict[object, list[Utterance]] = {directory: [] for directory in directories}
    for utterance in utterances:
        members[utterance.labels].append(utterance)
    for directory in directories:
        _check_lists(directory, members[directory], found)
    _check_labels(directories, members, found)
    if len(directories) > 1:
        _check_speakers(utterances, found)
    fingerprints = _check_audio(directories, members, found, allow_commands, jobs or available_cores()) if audio else {}
    _check_copies(utterances, fingerprints, found)
    found.problems = list(dict.fromkeys(found.problems))
    return found


def _check_lists(directory: DataDirectory, utterances: Sequence[Utterance], found: Validation) -> None:
    recordings, features = directory.recordings, directory.features
    # With features at hand, training can do without the audio.
    absent = found.warnings if features.values else found.problems
    for key in sorted(directory.missing, key=recordings.lines.__getitem__):
        absent.append(f"{recordings.where(key)}: no such file: {recordings.values[key]}")
    found.problems += [f"{where}: {key} has no audio or features" for key, where in directory.strays.items()]
    archives = {
        m[1]: u
        for u in utterances
        if u.features and u.features[-1] != "|" and (m := FEATURES_ENTRY.fullmatch(u.features))
    }
    for path, utterance in archives.items():
        if not os.path.isfile(path):  # noqa: PTH113 - unlike pathlib, it never raises
            found.problems.append(f"{features.where(utterance.id)}: no such file: {path}")
    if unnamed := sum(not utterance.speaker_named for utterance in utterances):
        found.warnings.append(
            f"{directory}: no utt2spk names the speakers of {unnamed} utterances, so each recording counts as one"
        )


def _check_labels(
    directories: Sequence[DataDirectory], members: dict[object, list[Utterance]], found: Validation
) -> None:
    voices = {directory: {u.speaker: u for u in reversed(members[directory])} for directory in directories}
    for key in dict.fromkeys(key for directory in directories for key in directory.label_keys):
        asked: list[Utterance] = []
        for directory in directories:
            if not (lists := directory.label_lists(key)):
                if key in PARSERS:
                    found.warnings.append(f"{directory} has no spk2{key} or utt2{key}, though other data has")
                continue
            by_speaker = all(by_speaker for _, by_speaker in lists)
            asked += reversed(voices[directory].values()) if by_speaker else members[directory]
            for entries, by_speaker in lists:
                known = voices[directory].keys() if by_speaker else {u.id for u in members[directory]}
                if unused := [owner for owner in entries.values if owner not in known]:
                    found.warnings.append(
                        f"{entries.where(unused[0])}: {unused[0]} is not in the data ({len(unused)} such ids)"
                    )
        read_labels(asked, key, PARSERS.get(key, str), found.problems)


def _check_speakers(utterances: Sequence[Utterance], found: Validation) -> None:
    """Ids that are in several directories."""
    namesakes: dict[str, list[Speaker]] = {}
    examples: dict[tuple[str, str, str], list[str]] = {}
    for speaker in speakers_of(utterances):
        for other in namesakes.setdefault(speaker.id, []):
            if speaker.conflicts_with(other):
                verdict = "their labels or corpora differ, so they count as different people"
            else:
                verdict = "do not train on one and test on the other"
                verdict += "" if speaker.is_of_same_corpus(other) else f". {HOW_TO_SETTLE}"
            examples.setdefault((speaker.origin, other.origin, verdict), []).append(speaker.id)
        namesakes[speaker.id].append(speaker)
    found.warnings += [
        f"{later} shares {len(ids)} speaker ids with {earlier}, such as {min(ids)}: {verdict}"
        for (later, earlier, verdict), ids in examples.items()
    ]


def _check_copies(utterances: Sequence[Utterance], fingerprints: Mapping[Source, int], found: Validation) -> None:
    everything = stretches(utterances, by_row(utterances, fingerprints), person_names(utterances, one_in_doubt=True))

    def describe(row: int, other: int) -> str:
        copy, first = utterances[row], utterances[other]
        place = copy.labels.where(copy) if isinstance(copy.labels, DataDirectory) else copy.id
        files = f" ({copy.audio} is a copy of {first.audio})" if str(copy.audio) != str(first.audio) else ""
        return f"{place}: {copy.id} is the same audio as {first.id}, by {first.speaker}{files}"

    found.problems += [describe(*pair) for pair in dict(find_copies(everything)).items()]
    firsts: dict[object, int] = {}
    for stretch in everything:
        first = firsts.setdefault(stretch._replace(row=0, origin=0), stretch.row)
        if utterances[first].id != utterances[stretch.row].id:
            found.warnings.append(describe(stretch.row, first))


def _check_audio(
    directories: Sequence[DataDirectory],
    members: dict[object, list[Utterance]],
    found: Validation,
    allow_commands: bool,
    jobs: int,
) -> dict[Source, int]:
    """Returns the fingerprints of what it decoded."""
    fingerprints: dict[Source, int] = {}
    users: dict[Source, list[tuple[DataDirectory, Utterance]]] = {}
    for directory in directories:
        for utterance in members[directory]:
            if utterance.audio and (utterance.recording or utterance.id) not in directory.missing:
                users.setdefault(utterance.audio, []).append((directory, utterance))

    def where(source: Source) -> str:
        directory, utterance = users[source][0]
        return directory.recordings.where(utterance.recording or utterance.id)

    def measure(source: Source) -> tuple[AudioFacts | str, list[str]]:
        said: list[str] = []
        try:
            note = partial(fingerprints.__setitem__, source)
            return Reader(TELEPHONE_RATE, said.append, allow_commands, note_fingerprint=note).measure(source), said
        except AudioError as error:
            return str(error), said

    if command := next((source for source in users if isinstance(source, Command)), None):
        try:
            require_permission(command.text, allow_commands)
        except DataError as error:
            found.problems.append(f"{where(command)}: {error}")
            users = {source: pairs for source, pairs in users.items() if not isinstance(source, Command)}
    sources, measured, seconds = list(users), dict[Source, AudioFacts](), 0.0
    with ThreadPoolExecutor(jobs) as pool:
        batches = (sources[at : at + _FILES_IN_FLIGHT] for at in range(0, len(sources), _FILES_IN_FLIGHT))
        results = (result for batch in batches for result in pool.map(measure, batch))
        for source, (facts, said) in zip(sources, progress(results, "recordings", len(sources)), strict=True):
            found.warnings += [f"{where(source)}: {text}" for text in said]
            if isinstance(facts, str) or not facts.seconds:
                found.problems.append(
                    f"{where(source)}: {facts if isinstance(facts, str) else f'{source} has no samples'}"
                )
                continue
            if not facts.peak:
                found.warnings.append(f"{where(source)}: {source} is digital silence")
            measured[source] = facts
            seconds += sum(_length(directory, utterance, facts, found) for directory, utterance in users[source])
    found.hours = seconds / 3600 if measured else None
    found.rates = dict(sorted(Counter(facts.rate for facts in measured.values()).items()))
    found.channels = dict(sorted(Counter(facts.channels for facts in measured.values()).items()))
    return fingerprints


def _length(directory: DataDirectory, utterance: Utterance, facts: AudioFacts, found: Validation) -> float:
    end = facts.seconds if utterance.end is None else utterance.end
    if utterance.start >= facts.seconds or end > facts.seconds + MAX_OVERRUN_SECONDS:
        found.problems.append(
            f"{directory.where(utterance)}: {utterance.id} runs from {utterance.start:g} to {end:g} s, "
            f"but its recording lasts {facts.seconds:.2f} s"
        )
        return 0.0
    return min(end, facts.seconds) - utterance.start
