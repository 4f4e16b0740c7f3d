"""LibriSpeech: audiobooks. It gives genders, and no ages."""

import re
from collections.abc import Iterator

from gmmrec.audio.sources import Recording
from gmmrec.corpus.importers.base import Entry, Request, described
from gmmrec.corpus.importers.sheets.reading import Row
from gmmrec.errors import DataError
from gmmrec.formats.text import numbered_lines


def read_librispeech(request: Request) -> Iterator[Entry]:
    """SPEAKERS.TXT, and SUBSET/READER/CHAPTER/READER-CHAPTER-0000.flac. LibriTTS has _ for - in its names."""
    table, rows = request.sheet("SPEAKERS.TXT"), {}
    for number, line in numbered_lines(table):
        if line.startswith(";"):
            continue
        if len(cells := [cell.strip() for cell in line.split("|")]) < 3:  # The name comes last, and may hold a bar.
            raise DataError(f"{table}:{number}: expected an id, sex and subset, with | between them")
        rows[cells[0]] = Row(f"{table}:{number}", {"gender": cells[1], "part": cells[2]})
    files = described(request, request.recordings(), rows, lambda path: re.split("[-_]", path.stem)[0])
    for path, reader, (where, labels) in files:
        yield Entry(where, Recording(str(path)), f"ls-{reader}", f"ls-{path.stem}", labels)
