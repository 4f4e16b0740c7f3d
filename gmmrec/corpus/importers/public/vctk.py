"""VCTK: read English in many accents."""

import re
from collections.abc import Iterator

from gmmrec.audio.sources import Recording
from gmmrec.corpus.importers.base import Entry, Request, described
from gmmrec.corpus.importers.sheets.reading import Row
from gmmrec.formats.text import numbered_lines


def read_vctk(request: Request) -> Iterator[Entry]:
    """speaker-info.txt, and p225/p225_001.wav; since version 0.92, p225_001_mic1.flac and the same take by mic2."""
    table, rows = request.sheet("speaker-info.txt"), {}
    for number, line in numbered_lines(table):
        # The region and a remark follow, both with spaces in them and nothing to tell them apart.
        name, age, gender, accent, *_ = *line.split(), "", "", ""
        if name.upper() != "ID":
            speaker = f"p{name}" if name.isdecimal() else name  # Version 0.80 leaves out the p.
            rows[speaker] = Row(f"{table}:{number}", {"gender": gender, "age": age, "accent": accent})
    audio = request.recordings("wav48_silence_trimmed", "wav48")
    for path, speaker, (where, labels) in described(request, audio, rows, lambda path: path.stem.partition("_")[0]):
        microphone = {"microphone": match[0]} if (match := re.search("mic[0-9]$", path.stem)) else {}
        yield Entry(where, Recording(str(path)), speaker, path.stem, labels | microphone)
