"""Telling which layout a source has."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from gmmrec.corpus.datadir.reading import is_data_directory
from gmmrec.corpus.importers.base import child
from gmmrec.corpus.importers.matching import AudioFolder
from gmmrec.corpus.importers.names import LAYOUTS
from gmmrec.corpus.importers.public.elsdsr import ELSDSR_FILE
from gmmrec.corpus.importers.public.speechdat import LABEL_FILE
from gmmrec.corpus.importers.public.timit import TIMIT_FILE
from gmmrec.corpus.importers.sheets.reading import SHEET_SUFFIXES, peek_at_sheet
from gmmrec.corpus.labels import label_kind
from gmmrec.corpus.paths import all_files, folded
from gmmrec.errors import DataError

_SAMPLED_FILES = 2000
_HEADER_BYTES = 1 << 16
_LARGEST_GUESS = 64 << 20  # Bytes of a file that is read only to see whether it is a label sheet.


class Found(NamedTuple):
    layout: str
    start: Path  # An archive often unpacks into a folder or two more.
    audio: Path | None = None  # The source, if it is only a part of the corpus at `start`.


def recognise(source: Path, layout: str | None, columns: Mapping[str, str], encoding: str | None) -> Found:
    """`layout` is the user's word for it, if any. One bare `--column NAME` asks for a folder for each class."""
    if layout in ("sheet", "folders") and source.is_dir() == (layout == "folders"):
        return Found(layout, source)
    if source.is_dir():
        found = _corpus_in(source) or _around(source, columns, encoding)
    else:
        name = _layout(source.parent) or "sheet"
        marks = [folded(Path(mark).name) for mark in LAYOUTS[name].marks]
        is_its_own = folded(source.name) in marks or (name == "commonvoice" and source.suffix.lower() == ".tsv")
        found = Found(name if is_its_own else "sheet", source)
    return found if layout in (None, found.layout) else Found(layout or found.layout, source)


def _corpus_in(source: Path) -> Found | None:
    if is_data_directory(source) and _layout(source.absolute().parent) == "speechocean762":
        return Found("speechocean762", source)
    folder = source
    for _ in range(4):
        if name := _layout(folder):
            return Found(name, folder)
        if len(inside := _subfolders(folder)) != 1:
            break
        folder = inside[0]
    files = list(islice(all_files(source), _SAMPLED_FILES))
    if any(LABEL_FILE.fullmatch(path.name) for path in files):
        return Found("speechdat", source)
    if any(ELSDSR_FILE.fullmatch(path.stem) and path.stem.upper().startswith("FAML") for path in files):
        return Found("elsdsr", source)
    for parent in source.resolve().parents[:3]:
        if (name := _layout(parent)) and name not in ("speechocean762", "agender") and not _are_labels(source):
            return Found(name, parent, source)
    return Found("timit", source) if any(TIMIT_FILE.search(path.absolute().as_posix()) for path in files) else None


def _around(source: Path, columns: Mapping[str, str], encoding: str | None) -> Found:
    """A folder's own folders are classes, unless a sheet in it describes its files, or one beside it names them."""
    if is_data_directory(source) or _are_labels(source) or [key == name for key, name in columns.items()] == [True]:
        return Found("folders", source)
    audio, names = AudioFolder(source), {folded(path.name) for path in _subfolders(source)}
    inside = [Found("sheet", path) for path, ids in _sheets(source, columns, encoding) if _describe(ids, audio)]
    sheets = inside or [
        Found("sheet", path, source)
        for path, ids in _sheets(source.resolve().parent, columns, encoding)
        if 2 * len(names.intersection(map(folded, ids))) > len(names)
    ]
    if len(sheets) > 1:
        listed = ", ".join(str(found.start) for found in sheets[:5])
        raise DataError(f"{source} has several label sheets ({listed}); give the one to use")
    return sheets[0] if sheets else Found("folders", source)


def _sheets(folder: Path, columns: Mapping[str, str], encoding: str | None) -> Iterator[tuple[Path, list[str]]]:
    """The folder's label sheets, each with the files or speakers that it names."""
    for path in sorted(folder.glob("*")):
        if path.suffix.lower() in (*SHEET_SUFFIXES, ".txt", ".json", ".jsonl") and path.name[0] not in ".~":
            is_small = path.is_file() and path.stat().st_size <= _LARGEST_GUESS
            rows = peek_at_sheet(path, columns, encoding) if is_small else []
            if rows and len(rows[0].cells) > 1:
                yield path, [text for row in rows for key in ("file", "speaker", "id") if (text := row.cells.get(key))]


def _describe(ids: list[str], audio: AudioFolder) -> bool:
    try:
        return bool(audio.by_speaker(set(ids))) or any(map(audio.find, ids))
    except ValueError:  # A name that fits several files.
        return True


def _are_labels(folder: Path) -> bool:
    return label_kind(path.name for path in _subfolders(folder)) != "class"


def _subfolders(folder: Path) -> list[Path]:
    return [path for path in folder.iterdir() if path.is_dir() and path.name[0] not in "._"]


def _layout(folder: Path) -> str | None:
    for name, layout in LAYOUTS.items():
        for mark in layout.marks:
            first, *others = (child(folder, *path.split("/")) for path in mark.split("+"))
            if first and all(others) and (not layout.header or _holds(first, layout.header)):
                return name
    return None


def _holds(path: Path, pattern: str) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(re.search(pattern.encode(), file.read(_HEADER_BYTES), re.IGNORECASE))
