"""One function for each layout of recordings and labels, and how to tell which one a source has."""

from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path

from gmmrec.corpus.datadir.reading import is_data_directory
from gmmrec.corpus.importers import corpora
from gmmrec.corpus.importers.base import Entry, Request, child
from gmmrec.corpus.importers.folders import read_class_folders
from gmmrec.corpus.importers.sheets.importer import read_label_sheet
from gmmrec.corpus.importers.speechdat import LABEL_FILE, read_speechdat
from gmmrec.corpus.paths import all_files

IMPORTERS: dict[str, Callable[[Request], Iterator[Entry]]] = {
    "sheet": read_label_sheet,
    "folders": read_class_folders,
    "speechocean762": corpora.read_speechocean762,
    "cremad": corpora.read_cremad,
    "saa": corpora.read_speech_accent_archive,
    "commonvoice": corpora.read_common_voice,
    "timit": corpora.read_timit,
    "agender": corpora.read_agender,
    "elsdsr": corpora.read_elsdsr,
    "speechdat": read_speechdat,
}

_MARKS = {  # What a corpus's folder holds.
    "speechocean762": ("WAVE", "train/wav.scp"),
    "cremad": ("VideoDemographics.csv",),
    "saa": ("speakers_all.csv",),
    "commonvoice": ("validated.tsv", "clips"),
    "timit": ("DOC/SPKRINFO.TXT",),
    "agender": ("trainSampleList_train.txt",),
}
_SAMPLED_FILES = 2000


def recognise(source: Path) -> tuple[str, Path]:
    """The name of the source's layout, and where it starts: an archive often unpacks into a folder or two more."""
    if not source.is_dir():
        if source.suffix.lower() == ".tsv" and _layout(source.parent) == "commonvoice":
            return "commonvoice", source
        return next((name for name in ("cremad", "saa") if source.name == _MARKS[name][0]), "sheet"), source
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
    if any(corpora.ELSDSR_FILE.fullmatch(path.stem) and path.stem.upper().startswith("FAML") for path in files):
        return "elsdsr", source
    return "folders", source


def _layout(folder: Path) -> str | None:
    fits = (name for name, marks in _MARKS.items() if all(child(folder, *mark.split("/")) for mark in marks))
    return next(fits, None)
