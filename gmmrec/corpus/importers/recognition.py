"""Telling which layout a source has."""

from itertools import islice
from pathlib import Path

from gmmrec.corpus.datadir.reading import is_data_directory
from gmmrec.corpus.importers.base import child
from gmmrec.corpus.importers.names import LAYOUTS
from gmmrec.corpus.importers.public.elsdsr import ELSDSR_FILE
from gmmrec.corpus.importers.public.speechdat import LABEL_FILE
from gmmrec.corpus.paths import all_files

_SAMPLED_FILES = 2000


def recognise(source: Path) -> tuple[str, Path]:
    """The name of the source's layout, and where it starts: an archive often unpacks into a folder or two more."""
    if not source.is_dir():
        if source.suffix.lower() == ".tsv" and _layout(source.parent) == "commonvoice":
            return "commonvoice", source
        return next((name for name in ("cremad", "saa") if source.name in LAYOUTS[name].marks), "sheet"), source
    if is_data_directory(source) and _layout(source.absolute().parent) == "speechocean762":
        return "speechocean762", source
    folder = source
    for _ in range(4):
        if name := _layout(folder):
            return name, folder
        if len(inside := [path for path in folder.iterdir() if path.is_dir() and path.name[0] not in "._"]) != 1:
            break
        folder = inside[0]
    files = list(islice(all_files(source), _SAMPLED_FILES))
    if any(LABEL_FILE.fullmatch(path.name) for path in files):
        return "speechdat", source
    if any(ELSDSR_FILE.fullmatch(path.stem) and path.stem.upper().startswith("FAML") for path in files):
        return "elsdsr", source
    return "folders", source


def _layout(folder: Path) -> str | None:
    for name, layout in LAYOUTS.items():
        if any(all(child(folder, *path.split("/")) for path in mark.split("+")) for mark in layout.marks):
            return name
    return None
