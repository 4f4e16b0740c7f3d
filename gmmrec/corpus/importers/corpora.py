"""Public corpora, as they are distributed. Ids get a prefix, so that corpora can be used together."""

import logging
import re
from collections.abc import Iterator
from datetime import date
from pathlib import Path

from gmmrec.audio.sources import Recording
from gmmrec.corpus.datadir.reading import DataDirectory, is_data_directory
from gmmrec.corpus.importers.base import NO_AUDIO, NO_ROW, Entry, Request, child
from gmmrec.corpus.importers.matching import AudioFolder
from gmmrec.corpus.importers.sheets.importer import file_entries, speaker_entries
from gmmrec.corpus.importers.sheets.reading import SHEET_SUFFIXES, Row, read_sheet
from gmmrec.errors import DataError, raise_problems
from gmmrec.formats.text import numbered_lines

ELSDSR_FILE = re.compile(r"([FM][A-Z]{3})_S\w+", re.IGNORECASE)

logger = logging.getLogger(__name__)


def read_speechocean762(request: Request) -> Iterator[Entry]:
    """train/ and test/ are Kaldi data directories, whose paths start at the corpus's folder. Either may be given."""
    folder = request.folder
    for part in filter(is_data_directory, (folder, folder / "train", folder / "test")):
        problems: list[str] = []
        utterances = (directory := DataDirectory(part)).read(problems)
        raise_problems(problems)
        for utterance in utterances:
            where, speaker = directory.where(utterance), f"so-{utterance.speaker}"
            if utterance.audio is None or utterance.id in directory.missing:
                request.findings.add(NO_AUDIO, where, str(utterance.audio))
                continue
            labels = {key: label.text for key in ("gender", "age") if (label := utterance.label(key))}
            yield Entry(where, utterance.audio, speaker, utterance.id, labels | {"part": part.absolute().name})


def read_cremad(request: Request) -> Iterator[Entry]:
    """VideoDemographics.csv, and AudioWAV/ACTOR_SENTENCE_EMOTION_LEVEL.wav."""
    rows = read_sheet(request.sheet("VideoDemographics.csv"), request.columns, request.encoding)
    for entry in speaker_entries(rows, _audio(request, "AudioWAV", "AudioMP3"), request):
        labels = entry.labels | {"emotion": "".join(entry.name.split("_")[2:3])}
        yield entry._replace(speaker=f"cd-{entry.speaker}", name=f"cd-{entry.name.replace('_', '-')}", labels=labels)


def read_speech_accent_archive(request: Request) -> Iterator[Entry]:
    """speakers_all.csv, and recordings/NAME.mp3: one for each speaker."""
    columns = {"language": "native_language", "speaker": "", **request.columns}
    rows = read_sheet(request.sheet("speakers_all.csv"), columns, request.encoding)
    for entry in file_entries(rows, _audio(request, "recordings"), request.findings):
        if entry.labels.get("language") == "synthesized":
            request.findings.add("synthetic voices left out", entry.where)
        else:
            yield entry._replace(speaker=f"saa-{entry.name}", name=f"saa-{entry.name}")


def read_common_voice(request: Request) -> Iterator[Entry]:
    """One language's folder: validated.tsv, or another of its lists, and clips/."""
    rows = read_sheet(request.sheet("validated.tsv"), {"speaker": "client_id", **request.columns}, request.encoding)
    genders: dict[str, set[str]] = {}
    for _, cells in rows:
        if cells.get("gender"):
            genders.setdefault(cells["speaker"], set()).add(cells["gender"].partition("_")[0])
    for entry in file_entries(rows, _audio(request, "clips"), request.findings, count_rest=False):
        client = entry.speaker or ""
        if len(genders.get(client, ())) > 1:  # A profile that was changed, or shared.
            request.findings.add("clips whose speaker gives more than one gender, left without", entry.where)
            entry.labels["gender"] = ""
        yield entry._replace(speaker=f"cv-{client[:20] if re.fullmatch('[0-9a-f]{128}', client) else client}")


def read_timit(request: Request) -> Iterator[Entry]:
    """DOC/SPKRINFO.TXT, and PART/DIALECT/SPEAKER/SENTENCE.WAV, where SPEAKER is the sex and then the id."""
    table = child(request.folder, "DOC", "SPKRINFO.TXT") or request.sheet("SPKRINFO.TXT")
    rows = []
    for number, line in numbered_lines(table):
        if line.startswith(";"):
            continue
        if len(words := line.split()) < 6:
            raise DataError(f"{table}:{number}: expected an id, sex, dialect, use, recording date and birth date")
        name, sex, dialect, use, recorded, born = words[:6]
        labels = {"gender": sex, "age": _years_between(born, recorded), "dialect": f"dr{dialect}"}
        part = "train" if use.upper() == "TRN" else "test"
        rows.append(Row(f"{table}:{number}", {"speaker": (sex + name).lower(), "part": part, **labels}))
    for entry in speaker_entries(rows, _audio(request), request):
        if "." not in entry.name:  # Some copies have SA1.WAV.wav beside each SA1.WAV.
            yield entry._replace(speaker=f"timit-{entry.speaker}", name=entry.name.lower())


def read_agender(request: Request) -> Iterator[Entry]:
    """Lines of path, class, speaker, age and gender (x for children). The audio is headerless, 16 bits at 8 kHz."""
    audio = AudioFolder(request.audio or request.folder)
    for name, part in (("train", "train"), ("devel", "dev")):
        table = child(request.folder, f"trainSampleList_{name}.txt")
        for number, line in numbered_lines(table) if table else ():
            if len(words := line.split()) != 5:
                raise DataError(f"{table}:{number}: expected a path, class, speaker, age and gender")
            file, group, speaker, age, gender = words
            if not (path := audio.find(file) or audio.find(file.removesuffix(".raw"))):
                request.findings.add(NO_AUDIO, f"{table}:{number}", file)
                continue
            recording = Recording(path, None, "s16le@8000" if path.endswith(".raw") else None)
            labels = {"gender": "" if gender == "x" else gender, "age": age, "class": group, "part": part}
            yield Entry(f"{table}:{number}", recording, f"ag-{speaker}", Path(path).stem, labels)


def read_elsdsr(request: Request) -> Iterator[Entry]:
    """train/ and test/ with SPEAKER_TEXT.wav, where SPEAKER starts with F or M. Ages come from a sheet beside them."""
    sheets = sorted(path for path in request.folder.iterdir() if path.suffix.lower() in SHEET_SUFFIXES)
    rows = (row.cells for sheet in sheets for row in read_sheet(sheet, request.columns, request.encoding))
    ages = {cells.get("speaker", cells.get("id", "")).upper(): cells.get("age", "") for cells in rows}
    if not ages:
        logger.warning(
            "ELSDSR gives ages only in its documentation: for them, put a sheet of speaker,age in its folder"
        )
    for path in _audio(request).files:
        if not (match := ELSDSR_FILE.fullmatch(path.stem)):
            request.findings.add(NO_ROW, str(path))
            continue
        speaker = match[1].upper()
        labels = {"gender": speaker[0], "part": path.parent.name.lower()} | (
            {"age": ages.get(speaker, "")} if ages else {}
        )
        yield Entry(str(path), Recording(str(path)), f"elsdsr-{speaker}", path.stem[5:], labels)


def _audio(request: Request, *names: str) -> AudioFolder:
    own = next(filter(None, (child(request.folder, name) for name in names)), request.folder)
    given = request.audio and next(filter(None, (child(request.audio, name) for name in names)), request.audio)
    return AudioFolder(given or own)


def _years_between(first: str, second: str) -> str:
    """Completed years between two dates of the last century, as mm/dd/yy; "" if either is unknown."""
    try:
        born, recorded = (date(1900 + int(text[6:]), int(text[:2]), int(text[3:5])) for text in (first, second))
    except ValueError:
        return ""
    return str(recorded.year - born.year - ((recorded.month, recorded.day) < (born.month, born.day)))
