"""TIMIT: read American English."""

from collections.abc import Iterator
from datetime import date

from gmmrec.corpus.importers.base import Entry, Request, child
from gmmrec.corpus.importers.sheets.importer import speaker_entries
from gmmrec.corpus.importers.sheets.reading import Row
from gmmrec.errors import DataError
from gmmrec.formats.text import numbered_lines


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
    for entry in speaker_entries(rows, request.recordings(), request):
        if "." not in entry.name:  # Some copies have SA1.WAV.wav beside each SA1.WAV.
            yield entry._replace(speaker=f"timit-{entry.speaker}", name=entry.name.lower())


def _years_between(first: str, second: str) -> str:
    """Completed years between two dates of the last century, as mm/dd/yy; "" if either is unknown."""
    try:
        born, recorded = (date(1900 + int(text[6:]), int(text[:2]), int(text[3:5])) for text in (first, second))
    except ValueError:
        return ""
    return str(recorded.year - born.year - ((recorded.month, recorded.day) < (born.month, born.day)))
