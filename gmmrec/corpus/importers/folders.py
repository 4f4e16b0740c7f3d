"""A folder for each class: CLASS/FILE, or CLASS/SPEAKER/FILE."""

from collections.abc import Iterator

from gmmrec.audio.sources import Recording
from gmmrec.corpus.importers.base import NO_ROW, Entry, Request
from gmmrec.corpus.importers.matching import AudioFolder
from gmmrec.corpus.importers.sheets.reading import SHEET_SUFFIXES
from gmmrec.corpus.labels import label_kind
from gmmrec.errors import DataError

_PARTS = {"train", "training", "dev", "val", "valid", "validation", "eval", "test", "testing"}


def read_class_folders(request: Request) -> Iterator[Entry]:
    audio = AudioFolder(request.folder)
    files = {path: path.relative_to(audio.folder).parts[:-1] for path in audio.files}
    classes = sorted({folders[0] for folders in files.values() if folders})
    kind = next(iter(request.columns), None) or label_kind(classes)
    sheets = sorted(path for path in request.folder.iterdir() if path.suffix.lower() in SHEET_SUFFIXES)
    if len(classes) < 2 or (sheets and kind == "class" and not request.columns):
        advice = f"to use its sheet, run `gmmrec prepare {sheets[0]}`" if sheets else "give a label sheet, with --audio"
        raise DataError(
            f"{request.source} is no corpus that gmmrec knows, nor plainly a folder for each class; {advice}"
        )
    if _PARTS.issuperset(name.lower() for name in classes):
        raise DataError(f"{request.source}: {', '.join(classes)} look like parts, not classes; prepare each by itself")
    homes: dict[str, set[str]] = {}
    for folders in files.values():
        if len(folders) > 1:
            homes.setdefault(folders[1], set()).add(folders[0])
    for path, folders in files.items():
        if not folders:
            request.findings.add(NO_ROW, str(path))
            continue
        speaker = folders[1] if len(folders) > 1 else None
        if speaker and kind == "gender" and len(homes[speaker]) > 1:  # female/01 and male/01 are two people.
            speaker = f"{folders[0]}-{speaker}"
        yield Entry(str(path), Recording(str(path)), speaker, path.stem, {kind: folders[0]})
