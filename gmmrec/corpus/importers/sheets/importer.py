"""A user's own sheet, with a row for each file or for each speaker."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

from gmmrec.audio.sources import Recording
from gmmrec.corpus.importers.base import NO_AUDIO, NO_ROW, Entry, Findings, Request
from gmmrec.corpus.importers.matching import AudioFolder, folder_names_in, is_called
from gmmrec.corpus.importers.sheets.columns import STRUCTURE
from gmmrec.corpus.importers.sheets.interpreting import CHANNEL, Sheet
from gmmrec.corpus.importers.sheets.reading import Row, read_table
from gmmrec.errors import DataError, raise_problems

_FOLDER_TITLE = re.compile(r"(video|youtube|folder|subfolder|directory|dir)_?(id|name)?")
_UNLISTED = "files in a folder that their speaker's rows do not name, left with a gender at most"


def read_label_sheet(request: Request) -> Iterator[Entry]:
    sheet = Sheet(read_table(request.source, request.columns, request.encoding, request.worksheet), request.columns)
    try:
        entries = list(_entries(sheet, request))
    finally:
        sheet.log()
    request.further.update(sheet.further)
    return iter(entries)


def _entries(sheet: Sheet, request: Request) -> Iterator[Entry]:
    audio = AudioFolder(request.audio or request.folder, request.folder)
    if "file" in sheet and "id" in sheet and "id" not in request.columns and _ids_recur(sheet.rows):
        if "speaker" in sheet:
            sheet.drop("id", "left out: it recurs, and another column names the speakers")
        else:
            sheet.rename("id", "speaker")
    if "file" in sheet:
        return file_entries(sheet.rows, audio, request.findings)
    rows = sheet.rows
    if "id" in sheet and ("speaker" in sheet or CHANNEL in sheet) and any(_names_a_file(row, audio) for row in rows):
        sheet.note("id", "the recordings")
        return file_entries(
            [Row(row.where, row.cells | {"file": row.cells["id"]}) for row in rows], audio, request.findings
        )
    if CHANNEL in sheet:
        raise DataError(f"{request.source}: channels need a column that names the file; give --column file=NAME")
    if "id" in sheet:
        sheet.note("id", "left out: it names no recordings" if "speaker" in sheet else "the speakers")
    entries = list(speaker_entries(rows, audio, request, sheet))
    if "speaker" not in sheet and all(is_called(str(entry.audio), entry.speaker or "") for entry in entries):
        sheet.note("id", "the recordings")
        return (entry._replace(speaker=None) for entry in entries)  # These ids name files, and say nothing of people.
    return iter(entries)


def file_entries(
    rows: Sequence[Row], audio: AudioFolder, findings: Findings, count_rest: bool = True
) -> Iterator[Entry]:
    """From rows that each name a file, or a folder of them. `count_rest` also reports the files that no row names."""
    problems: list[str] = []
    used = set()
    for where, cells in rows:
        given, speaker = Recording.parse(cells["file"]), cells.get("speaker")
        try:
            found = audio.find(given.path, speaker or "")
            if not (paths := [found] if found else audio.within(given.path)):
                findings.add(NO_AUDIO, where, given.path)
                continue
            if speaker == "":
                raise ValueError(f"no speaker for {given.path}; fill in every row, also below a merged cell")
            used.update(paths)
            channel = int(cells.get(CHANNEL) or 0) or None
            span = float(cells.get("start", 0)), float(cells["end"]) if cells.get("end") else None
            for path in paths:
                name = (found and cells.get("id")) or os.path.splitext(os.path.basename(path))[0]  # noqa: PTH119, PTH122
                yield Entry(where, Recording(path, channel, given.headerless), speaker, name, _labels(cells), *span)
        except ValueError as error:
            problems.append(f"{where}: {error}")
    raise_problems(problems)
    for other in map(str, audio.files) if count_rest else ():
        if other not in used:
            findings.add(NO_ROW, other)


def speaker_entries(
    rows: Sequence[Row], audio: AudioFolder, request: Request, sheet: Sheet | None = None
) -> Iterator[Entry]:
    """From rows that each describe a speaker, whose files are in a folder of that name or start with it.

    A column of `sheet` may narrow a row down to one of the speaker's folders, such as a session or a video.
    """
    speakers: dict[str, list[Row]] = {}
    for row in rows:
        speakers.setdefault(row.cells.get("speaker", row.cells.get("id", "")), []).append(row)
    findings, heard = request.findings, set()
    found = audio.by_speaker(filter(None, speakers), request.speaker_pattern)
    keys = _folder_columns(sheet, speakers, found, audio) if sheet else []

    @cache
    def rows_for(speaker: str, folders: frozenset[str]) -> list[Row]:
        return [row for row in speakers[speaker] if all(folder_names_in(row.cells[key]) <= folders for key in keys)]

    for path in audio.files:
        if len(owners := found.get(path, [])) > 1:
            raise DataError(
                f"{speakers[owners[0]][0].where}: {path} could belong to {' or '.join(dict.fromkeys(owners))}. Give "
                "--speaker-pattern: '([^/]+)/[^/]+$' takes a file's folder, and '^([^_]+)' its name up to a _"
            )
        if not owners:
            findings.add(NO_ROW, str(path))
            continue
        heard.add(speaker := owners[0])
        own = speakers[speaker]
        if "start" in own[0].cells:
            raise DataError(f"{own[0].where}: segments need a column that names the file; give --column file=NAME")
        entry = Entry(str(path), Recording(str(path)), speaker, path.stem, {}, age_is_own=bool(keys))
        fitting = rows_for(speaker, audio.folder_names(path)) if keys else own
        yield from (entry._replace(where=where, labels=_labels(cells)) for where, cells in fitting)
        if not fitting:
            findings.add(_UNLISTED, str(path))
            labels = dict.fromkeys(_labels(own[0].cells), "")
            if "gender" in labels:
                labels["gender"] = next(filter(None, (row.cells["gender"] for row in own)), "")
            yield entry._replace(labels=labels)
    for speaker, (row, *_) in speakers.items():
        if speaker not in heard:
            findings.add(NO_AUDIO, row.where, speaker)


def _folder_columns(
    sheet: Sheet, speakers: Mapping[str, Sequence[Row]], found: Mapping[Path, Sequence[str]], audio: AudioFolder
) -> list[str]:
    """The labels that name a folder: by their title, or since they pick out some of a speaker's files and not all."""
    some: dict[str, frozenset[str]] = {}  # The folders that hold some of a speaker's files, and all of them.
    every: dict[str, frozenset[str]] = {}
    for path, (speaker, *_) in found.items():
        names = audio.folder_names(path)
        some[speaker], every[speaker] = some.get(speaker, names) | names, every.get(speaker, names) & names
    keys = []
    for key in sheet.rows[0].cells:
        if key in ("gender", "age", *STRUCTURE):
            continue
        named = {speaker: {folder_names_in(row.cells[key]) for row in speakers[speaker]} for speaker in some}
        matched = [speaker for speaker in some if any(names <= some[speaker] for names in named[speaker])]
        divides = any(not names <= every[speaker] for speaker in matched for names in named[speaker])
        if (matched and _FOLDER_TITLE.fullmatch(key)) or (divides and 2 * len(matched) >= len(some)):
            sheet.note(key, f"the folder that a row describes, and the label {key}")
            keys.append(key)
    return keys


def _ids_recur(rows: Sequence[Row]) -> bool:
    """Whether a plain `id` column stands beside several files, and so names speakers."""
    pairs = {(row.cells["id"], row.cells["file"]) for row in rows if row.cells["id"]}
    return len(dict(pairs)) < len(pairs)


def _names_a_file(row: Row, audio: AudioFolder) -> bool:
    try:
        return audio.find(row.cells["id"], row.cells.get("speaker", "")) is not None
    except ValueError:
        return True


def _labels(cells: dict[str, str]) -> dict[str, str]:
    return {role: text for role, text in cells.items() if role not in STRUCTURE and role != CHANNEL}
