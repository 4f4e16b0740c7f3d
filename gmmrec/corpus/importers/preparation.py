"""From a sheet, class folders or a public corpus to a data directory."""

import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import pairwise
from pathlib import Path
from pkgutil import resolve_name

from gmmrec.audio.reading import TELEPHONE_RATE, Reader
from gmmrec.corpus.datadir.reading import LABEL_LIST, is_data_directory
from gmmrec.corpus.datadir.writing import as_id, check_vacant, lists_of, sortable_ids, write_lists
from gmmrec.corpus.importers.base import Entry, Findings, Request
from gmmrec.corpus.importers.checking import with_real_channels, within_recordings
from gmmrec.corpus.importers.labelling import canonical, read_gender_codes, usable_labels
from gmmrec.corpus.importers.names import LAYOUTS
from gmmrec.corpus.importers.naming import with_ids
from gmmrec.corpus.importers.recognition import recognise
from gmmrec.corpus.utterance import GivenLabels, Utterance
from gmmrec.errors import AudioError, DataError, UsageError, raise_problems
from gmmrec.runtime.progress import progress
from gmmrec.runtime.storage.files import PathLike

logger = logging.getLogger(__name__)


def prepare(
    source: PathLike,
    output: PathLike | None = None,
    *,
    audio: PathLike | None = None,
    layout: str | None = None,
    columns: Mapping[str, str] | None = None,
    gender_codes: Mapping[str, str] | None = None,
    speaker_pattern: str | None = None,
    prefix: str = "",
    only: Mapping[str, str | Sequence[str]] | None = None,
    pieces: float | None = None,
    encoding: str | None = None,
    worksheet: str | None = None,
    force: bool = False,
) -> list[Utterance]:
    """The utterances of `source`, also written as the data directory `output` if that is given.

    Labels that are blank or unusable, and rows without audio, are counted in warnings. Contradictions raise DataError.
    """
    source, output = Path(source), None if output is None else Path(output)
    for path in (source, Path(audio or source)):
        if not path.exists():
            raise DataError(f"{path}: no such file or folder")
    if wrong := [role for role in columns or () if not LABEL_LIST.fullmatch(f"spk2{role}") and role != "speaker"]:
        raise UsageError(f"{wrong[0]!r} cannot name a list; give it a plain name, as in --column accent='{wrong[0]}'")
    if layout is not None and layout not in LAYOUTS:
        raise UsageError(f"unknown layout {layout}: expected one of {', '.join(LAYOUTS)}")
    if pieces is not None and not pieces >= 0.5:
        raise UsageError(f"pieces last at least 0.5 s, got {pieces}")
    try:
        pattern = re.compile(speaker_pattern) if speaker_pattern else None
    except re.error as error:
        raise UsageError(f"--speaker-pattern {speaker_pattern}: {error}") from None
    layout, start, recordings = recognise(source, layout, columns or {}, encoding)
    if layout == "folders" and is_data_directory(source):
        raise DataError(f"{source} is a data directory already: train on it, or see `gmmrec validate` and `split`")
    if output:
        own = [(start / part).resolve() for part in ("", "train", "test")]
        if layout == "speechocean762" and output.resolve() in own:
            raise DataError(f"{output} belongs to the corpus itself; choose another folder")
        check_vacant(output, force)
    logger.info("reading %s as %s", start, layout)
    request = Request(start, Path(audio) if audio else recordings, columns or {}, encoding, worksheet, pattern)
    try:
        wanted = {key: [texts] if isinstance(texts, str) else texts for key, texts in (only or {}).items()}
        codes = read_gender_codes(gender_codes or {})
        importer = resolve_name(f"{__package__}.{LAYOUTS[layout].importer}")
        entries = [entry for entry in importer(request) if _is_wanted(entry, wanted, codes)]
        entries = within_recordings(with_real_channels(entries), request.findings)
        entries = with_ids(_distinct(entries, codes, request), pattern, request.findings)
        texts = usable_labels(entries, codes, request.findings, request.further)
        utterances = _utterances(entries, texts, as_id(prefix), pieces, request)
    finally:
        request.findings.log()
    if not utterances:
        advice = "nothing matches --only" if only else "give the folder of the recordings with --audio"
        raise DataError(f"{source}: no recordings found in {request.audio or request.folder}; {advice}")
    if output:
        write_lists(output, lists_of(utterances), force)
    return utterances


def _is_wanted(entry: Entry, only: Mapping[str, Sequence[str]], codes: Mapping[str, str]) -> bool:
    """A label matches as it is written, or by what it means: f also keeps Female, and 30 keeps 30.0."""
    if unknown := only.keys() - entry.labels.keys():
        raise UsageError(f"--only: there is no label {min(unknown)}, only {', '.join(entry.labels)}")

    def matches(key: str, pattern: str) -> bool:
        forms = ((text, canonical(key, text, codes) or text) for text in (entry.labels[key], pattern))
        return any(fnmatchcase(label.lower(), wanted.lower()) for label, wanted in zip(*forms, strict=True))

    return all(any(matches(key, pattern) for pattern in patterns) for key, patterns in only.items())


def _distinct(entries: Iterable[Entry], codes: Mapping[str, str], request: Request) -> list[Entry]:
    kept: dict[object, Entry] = {}
    problems = []
    for entry in entries:
        if (first := kept.setdefault((entry.audio, entry.start, entry.end), entry)) is entry:
            continue
        ours, theirs = _meanings(entry, codes), _meanings(first, codes)
        differing = sorted(key for key in ours.keys() | theirs.keys() if ours.get(key) != theirs.get(key))
        if first.speaker != entry.speaker or not request.further.issuperset(differing):
            problems.append(f"{entry.where}: {entry.audio} is also at {first.where}, with another speaker or label")
        elif differing:
            first.labels.update(dict.fromkeys(differing, ""))
            request.findings.add(f"rows that repeat another but for {differing[0]}, which is left blank", entry.where)
        else:
            request.findings.add("repeated rows left out", entry.where)
    raise_problems(list(dict.fromkeys(problems)))
    return sorted(kept.values(), key=lambda entry: (str(entry.audio), entry.start, entry.end or 0))


def _meanings(entry: Entry, codes: Mapping[str, str]) -> dict[str, str]:
    return {key: canonical(key, text, codes) or text for key, text in entry.labels.items()}


def _utterances(
    entries: Sequence[Entry], texts: Mapping[str, Sequence[str]], prefix: str, pieces: float | None, request: Request
) -> list[Utterance]:
    given: dict[str, dict[str, str]] = {key: {} for key in texts}
    labels = GivenLabels(given, str(request.source))
    recordings: dict[object, str] = {}
    segmented = pieces or any(entry.start or entry.end for entry in entries)
    made = []
    for number, entry in enumerate(progress(entries, "recordings")):
        name, speaker = prefix + entry.name, f"{prefix}{entry.speaker}"
        recording = recordings.setdefault(entry.audio, name) if segmented else None
        spans = _pieces(entry, pieces, request.findings) if pieces else [("", entry.start, entry.end)]
        whole = Utterance(
            name, speaker, entry.audio, labels=labels, recording=recording, speaker_named=entry.speaker_named
        )
        made += [(whole._replace(id=name + mark, start=start, end=end), number) for mark, start, end in spans]
    utterances = []
    for name, (utterance, number) in zip(sortable_ids([utterance for utterance, _ in made]), made, strict=True):
        utterances.append(utterance._replace(id=name))
        for key in texts:
            given[key][name] = texts[key][number]
    return sorted(utterances, key=lambda utterance: utterance.id)


def _pieces(entry: Entry, seconds: float, findings: Findings) -> Sequence[tuple[str, float, float | None]]:
    """Equal pieces, as near to `seconds` as they can be."""
    try:
        end = entry.end or Reader(TELEPHONE_RATE, logger.warning).measure(entry.audio).seconds
    except AudioError as error:
        findings.add("recordings left out because they cannot be read", str(error))
        return []
    length = end - entry.start
    count = max(1, round(length / seconds))
    borders = [round(entry.start + length * number / count, 3) for number in range(count)]
    spans = pairwise([*borders, round(end, 7)])
    return [
        (f"-{number:0{max(2, len(str(count)))}d}", start or 0.0, stop) for number, (start, stop) in enumerate(spans, 1)
    ]
