"""TIMIT: read American English."""

import logging
import re
from collections.abc import Iterator
from datetime import date
from pathlib import Path

from gmmrec.audio.sources import Recording
from gmmrec.corpus.importers.base import Entry, Request, child, described
from gmmrec.corpus.importers.matching import AudioFolder
from gmmrec.corpus.importers.sheets.reading import Row
from gmmrec.errors import DataError
from gmmrec.formats.text import numbered_lines

# Some copies have SA1.WAV.wav beside each SA1.WAV, or in its place.
TIMIT_FILE = re.compile(r"/(train|test)/(dr[1-8])/([fm][a-z]{3}[0-9])/(s[aix][0-9]+)(\.\w+){1,2}$", re.IGNORECASE)

logger = logging.getLogger(__name__)


def read_timit(request: Request) -> Iterator[Entry]:
    """PART/DIALECT/SPEAKER/SENTENCE.WAV, where SPEAKER is the sex and then the id, and SPKRINFO.TXT for the ages."""
    home = request.folder.absolute()
    home = home.parent if home.name.upper() == "DOC" else home
    tables = (child(home, *folders, "SPKRINFO.TXT") for folders in (["DOC"], [], ["data", "DOC"]))
    audio = AudioFolder(request.audio or home)
    if table := next(filter(None, tables), None):
        rows = dict(_speakers(table))
    else:
        logger.warning("%s has no SPKRINFO.TXT, which gives the speakers' ages", home)
        paths = filter(None, (TIMIT_FILE.search(path.as_posix().lower()) for path in audio.files))
        rows = {m[3]: Row(str(home), {"gender": m[3][0], "dialect": m[2], "part": m[1]}) for m in paths}
    seen = set()
    for path, speaker, (where, labels) in described(request, audio, rows, lambda path: path.parent.name.lower()):
        if (sentence := (speaker, path.name.partition(".")[0].lower())) not in seen:
            seen.add(sentence)
            yield Entry(where, Recording(str(path)), f"timit-{speaker}", sentence[1], labels)


def _speakers(table: Path) -> Iterator[tuple[str, Row]]:
    for number, line in numbered_lines(table):
        if line.startswith(";"):
            continue
        if len(words := line.split()) < 6:
            raise DataError(f"{table}:{number}: expected an id, sex, dialect, use, recording date and birth date")
        name, sex, dialect, use, recorded, born = words[:6]
        labels = {"gender": sex, "age": _years_between(born, recorded), "dialect": f"dr{dialect}"}
        part = "train" if use.upper() == "TRN" else "test"
        yield (sex + name).lower(), Row(f"{table}:{number}", labels | {"part": part})


def _years_between(first: str, second: str) -> str:
    """Completed years between two dates of the last century, as mm/dd/yy; "" if either is unknown."""
    try:
        born, recorded = (date(1900 + int(text[6:]), int(text[:2]), int(text[3:5])) for text in (first, second))
    except ValueError:
        return ""
    return str(recorded.year - born.year - ((recorded.month, recorded.day) < (born.month, born.day)))
