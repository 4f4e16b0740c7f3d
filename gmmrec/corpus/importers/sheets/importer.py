"""A user's own sheet, with a row for each file or for each speaker."""

import os
import re
from collections.abc import Iterator, Sequence

from gmmrec.audio.sources import Recording
from gmmrec.corpus.importers.base import NO_AUDIO, NO_ROW, Entry, Findings, Request
from gmmrec.corpus.importers.matching import AudioFolder, is_called
from gmmrec.corpus.importers.sheets.columns import STRUCTURE
from gmmrec.corpus.importers.sheets.reading import Row, read_sheet
from gmmrec.corpus.labels import label_kind
from gmmrec.errors import DataError, raise_problems

_TIME = re.compile(r"(?:(?:([0-9]{1,4}):)?([0-9]{1,4}):)?([0-9]{1,9}(?:[.,][0-9]*)?) ?s?")


def read_label_sheet(request: Request) -> Iterator[Entry]:
    rows = read_sheet(request.source, request.columns, request.encoding, request.worksheet)
    roles = rows[0].cells.keys()
    if ("start" in roles) != ("end" in roles):
        raise DataError(
            f"{request.source}: segments need a start and an end column. Name the other with --column, or ignore "
            f"this one with --column {'start' if 'start' in roles else 'end'}="
        )
    if "class" in roles and "class" not in request.columns:
        kind = label_kind(row.cells["class"] for row in rows)
        for row in rows:
            row.cells.setdefault(kind, row.cells.pop("class"))
    audio = AudioFolder(request.audio or request.folder, request.folder)
    if "file" in roles and "id" in roles and "id" not in request.columns and _ids_recur(rows):
        for row in rows:
            row.cells.setdefault("speaker", row.cells.pop("id"))
    if "file" in roles:
        return file_entries(rows, audio, request.findings)
    if "id" in roles and "speaker" in roles and any(_names_a_file(row, audio) for row in rows):
        return file_entries(
            [Row(row.where, row.cells | {"file": row.cells["id"]}) for row in rows], audio, request.findings
        )
    entries = list(speaker_entries(rows, audio, request))
    if "speaker" not in roles and all(is_called(str(entry.audio), entry.speaker or "") for entry in entries):
        return (entry._replace(speaker=None) for entry in entries)  # These ids name files, and say nothing of people.
    return iter(entries)


def file_entries(
    rows: Sequence[Row], audio: AudioFolder, findings: Findings, count_rest: bool = True
) -> Iterator[Entry]:
    """From rows that each name a file. `count_rest` also reports the folder's files that no row names."""
    problems: list[str] = []
    used = set()
    for where, cells in rows:
        given, speaker = Recording.parse(cells["file"]), cells.get("speaker")
        try:
            if not (path := audio.find(given.path, speaker or "")):
                findings.add(NO_AUDIO, where, given.path)
                continue
            if speaker == "":
                raise ValueError(f"no speaker for {given.path}; fill in every row, also below a merged cell")
            used.add(path)
            name = cells.get("id") or os.path.splitext(os.path.basename(path))[0]  # noqa: PTH119, PTH122
            yield Entry(where, Recording(path, None, given.headerless), speaker, name, _labels(cells), *_span(cells))
        except ValueError as error:
            problems.append(f"{where}: {error}")
    raise_problems(problems)
    for other in map(str, audio.files) if count_rest else ():
        if other not in used:
            findings.add(NO_ROW, other)


def speaker_entries(rows: Sequence[Row], audio: AudioFolder, request: Request) -> Iterator[Entry]:
    """From rows that each describe a speaker, whose files are in a folder of that name or start with it."""
    speakers: dict[str, list[Row]] = {}
    for row in rows:
        speakers.setdefault(row.cells.get("speaker", row.cells.get("id", "")), []).append(row)
    findings, heard = request.findings, set()
    found = audio.by_speaker(filter(None, speakers), request.speaker_pattern)
    for path in audio.files:
        if len(owners := found.get(path, [])) > 1:
            raise DataError(
                f"{speakers[owners[0]][0].where}: {path} could belong to {' or '.join(dict.fromkeys(owners))}. Give "
                "--speaker-pattern: '([^/]+)/[^/]+$' takes a file's folder, and '^([^_]+)' its name up to a _"
            )
        if not owners:
            findings.add(NO_ROW, str(path))
        else:
            heard.add(owners[0])
            for where, cells in speakers[owners[0]]:
                if "start" in cells:
                    raise DataError(f"{where}: segments need a column that names the file; give --column file=NAME")
                yield Entry(where, Recording(str(path)), owners[0], path.stem, _labels(cells))
    for speaker, (row, *_) in speakers.items():
        if speaker not in heard:
            findings.add(NO_AUDIO, row.where, speaker)


def _ids_recur(rows: Sequence[Row]) -> bool:
    """Whether a plain `id` column stands beside several files, and so names speakers."""
    pairs = {(row.cells["id"], row.cells["file"]) for row in rows if row.cells["id"]}
    return len(dict(pairs)) < len(pairs)


def _names_a_file(row: Row, audio: AudioFolder) -> bool:
    try:
        return audio.find(row.cells["id"], row.cells["speaker"]) is not None
    except ValueError:
        return True


def _labels(cells: dict[str, str]) -> dict[str, str]:
    return {role: text for role, text in cells.items() if role not in STRUCTURE}


def _span(cells: dict[str, str]) -> tuple[float, float | None]:
    start, end = _seconds(cells.get("start") or "0"), _seconds(cells["end"]) if cells.get("end") else None
    if end is not None and end <= start:
        raise ValueError(f"the end, {cells['end']}, is not after the start, {cells['start']}")
    return start, end


def _seconds(text: str) -> float:
    if not (match := _TIME.fullmatch(text)):
        raise ValueError(
            f"{text!r} is not a time in seconds or h:mm:ss. If these columns do not mark segments, give "
            "--column start= --column end="
        )
    return round(3600 * int(match[1] or 0) + 60 * int(match[2] or 0) + float(match[3].replace(",", ".")), 6)
