"""The Speech Accent Archive: one paragraph, in many accents."""

from collections.abc import Iterator

from gmmrec.corpus.importers.base import Entry, Request
from gmmrec.corpus.importers.sheets.importer import file_entries
from gmmrec.corpus.importers.sheets.reading import read_sheet


def read_speech_accent_archive(request: Request) -> Iterator[Entry]:
    """speakers_all.csv, and recordings/NAME.mp3: one for each speaker."""
    columns = {"language": "native_language", "speaker": "", **request.columns}
    rows = read_sheet(request.sheet("speakers_all.csv"), columns, request.encoding)
    for entry in file_entries(rows, request.recordings("recordings"), request.findings):
        if entry.labels.get("language") == "synthesized":
            request.findings.add("synthetic voices left out", entry.where)
        else:
            yield entry._replace(speaker=f"saa-{entry.name}", name=f"saa-{entry.name}")
