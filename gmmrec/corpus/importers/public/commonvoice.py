"""Mozilla's Common Voice, whose ages are decades."""

import re
from collections.abc import Iterator

from gmmrec.corpus.importers.base import Entry, Request
from gmmrec.corpus.importers.sheets.importer import file_entries
from gmmrec.corpus.importers.sheets.reading import read_sheet


def read_common_voice(request: Request) -> Iterator[Entry]:
    """One language's folder: validated.tsv, or another of its lists, and clips/."""
    rows = read_sheet(request.sheet("validated.tsv"), {"speaker": "client_id", **request.columns}, request.encoding)
    genders: dict[str, set[str]] = {}
    for _, cells in rows:
        if cells.get("gender"):
            genders.setdefault(cells["speaker"], set()).add(cells["gender"].partition("_")[0])
    for entry in file_entries(rows, request.recordings("clips"), request.findings, count_rest=False):
        client = entry.speaker or ""
        if len(genders.get(client, ())) > 1:  # A profile that was changed, or shared.
            request.findings.add("clips whose speaker gives more than one gender, left without", entry.where)
            entry.labels["gender"] = ""
        yield entry._replace(speaker=f"cv-{client[:20] if re.fullmatch('[0-9a-f]{128}', client) else client}")
