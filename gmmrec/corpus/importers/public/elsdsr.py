"""ELSDSR: read English, for speaker recognition."""

import logging
import re
from collections.abc import Iterator

from gmmrec.audio.sources import Recording
from gmmrec.corpus.importers.base import NO_ROW, Entry, Request
from gmmrec.corpus.importers.sheets.reading import SHEET_SUFFIXES, read_sheet

ELSDSR_FILE = re.compile(r"([FM][A-Z]{3})_S\w+", re.IGNORECASE)

logger = logging.getLogger(__name__)


def read_elsdsr(request: Request) -> Iterator[Entry]:
    """train/ and test/ with SPEAKER_TEXT.wav, where SPEAKER starts with F or M. Ages come from a sheet beside them."""
    sheets = sorted(path for path in request.folder.iterdir() if path.suffix.lower() in SHEET_SUFFIXES)
    rows = (row.cells for sheet in sheets for row in read_sheet(sheet, request.columns, request.encoding))
    ages = {cells.get("speaker", cells.get("id", "")).upper(): cells.get("age", "") for cells in rows}
    if not ages:
        logger.warning(
            "ELSDSR gives ages only in its documentation: for them, put a sheet of speaker,age in its folder"
        )
    for path in request.recordings().files:
        if not (match := ELSDSR_FILE.fullmatch(path.stem)):
            request.findings.add(NO_ROW, str(path))
            continue
        speaker = match[1].upper()
        labels = {"gender": speaker[0], "part": path.parent.name.lower()} | (
            {"age": ages.get(speaker, "")} if ages else {}
        )
        yield Entry(str(path), Recording(str(path)), f"elsdsr-{speaker}", path.stem[5:], labels)
