"""Giving entries the ids of their speakers and utterances."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from gmmrec.corpus.datadir.writing import as_id
from gmmrec.corpus.importers.base import Entry, Findings
from gmmrec.corpus.importers.matching import speaker_in
from gmmrec.corpus.paths import folded
from gmmrec.errors import DataError, raise_problems

_NO_SPEAKER = (
    "files that each count as a speaker, since none is named (to split them into training and test data, give "
    "--column speaker=NAME or --speaker-pattern)"
)


def with_ids(entries: Sequence[Entry], speaker_pattern: re.Pattern[str] | None, findings: Findings) -> list[Entry]:
    """Every entry gets a speaker, and a unique name that starts with the speaker's, as Kaldi's scripts want."""
    if speaker_pattern is not None:
        entries = list(_matched_speakers(entries, speaker_pattern))
    _check_speakers(entries)
    named = []
    for entry, name in zip(entries, _file_names(entries), strict=True):
        if entry.speaker is None:
            findings.add(_NO_SPEAKER, entry.where)
        speaker = as_id(entry.speaker or name)
        starts_so = name == speaker or name.startswith((f"{speaker}-", f"{speaker}_"))
        own_name = name if starts_so else f"{speaker}-{name}"
        named.append(entry._replace(speaker=speaker, name=own_name, speaker_named=entry.speaker is not None))
    totals, counts = Counter(entry.name for entry in named), Counter[str]()
    for number, entry in enumerate(named):
        if totals[entry.name] > 1:  # Segments of one file.
            counts[entry.name] += 1
            named[number] = entry._replace(name=f"{entry.name}-{counts[entry.name]:04d}")
    return named


def _file_names(entries: Sequence[Entry]) -> list[str]:
    """A speaker's files of the same name are told apart by their folders."""
    names = [as_id(entry.name) for entry in entries]
    for depth in (2, 3, 4, 0):
        files: dict[tuple[str | None, str], object] = {}
        pairs = list(zip(entries, names, strict=True))
        shared = {(e.speaker, name) for e, name in pairs if files.setdefault((e.speaker, name), e.audio) != e.audio}
        if not shared:
            break
        names = [_path_name(entry, depth) if (entry.speaker, name) in shared else name for entry, name in pairs]
    return names


def _path_name(entry: Entry, depth: int) -> str:
    path = Path(str(entry.audio))
    return as_id("-".join(path.with_suffix("").parts[1:][-depth:] if depth else path.parts[1:]))


def _matched_speakers(entries: Sequence[Entry], pattern: re.Pattern[str]) -> Iterator[Entry]:
    for entry in entries:
        if not (speaker := speaker_in(Path(str(entry.audio)), pattern)):
            raise DataError(f"{entry.where}: --speaker-pattern {pattern.pattern} finds no speaker in {entry.audio}")
        yield entry._replace(speaker=speaker)


def _check_speakers(entries: Sequence[Entry]) -> None:
    """One person under two spellings could end up on both sides of a split."""
    spellings: dict[str, Entry] = {}
    problems = []
    for speaker, entry in {entry.speaker: entry for entry in reversed(entries)}.items():
        if speaker and (other := spellings.setdefault(folded(as_id(speaker)), entry)) is not entry:
            problems.append(
                f"{entry.where}: the speaker {speaker} is spelt {other.speaker} at {other.where}; "
                "spell one person alike, or give two people clearly different ids"
            )
    raise_problems(problems)
