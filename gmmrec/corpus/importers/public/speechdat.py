"""The SpeechDat family: a headerless file for each item of a call, beside its SAM label file."""

import re
from collections.abc import Iterator
from pathlib import Path

from gmmrec.audio.sources import Recording
from gmmrec.corpus.importers.base import Entry, Request
from gmmrec.corpus.paths import all_files
from gmmrec.formats.text import read_text
from gmmrec.runtime.progress import progress

# The database, the session and the item; then the language, and O for the label or A for the audio: A30001S1.CSO.
LABEL_FILE = re.compile(r"([A-Z][A-Z0-9])([0-9]{4})([A-Z0-9]{2})\.([A-Z]{2})O", re.IGNORECASE)

_NOISE_MARK = re.compile(r"\[[^\[\]]+\]")  # [fil], [spk], [sta] and [int]; some databases add their own.


def read_speechdat(request: Request) -> Iterator[Entry]:
    """`noise` is clean or disturbed, by the transcription's noise marks. `item` is the prompt's code, such as S1."""
    files = list(all_files(request.folder.absolute()))
    signals = {path.name.upper(): path for path in (all_files(request.audio.absolute()) if request.audio else files)}
    for path in progress(files, "label files"):
        if not (match := LABEL_FILE.fullmatch(path.name.upper())):
            continue
        database, session, item, language = match.groups()
        if not (signal := signals.get(f"{match[0][:-1]}A")):
            request.findings.add("label files left out because their audio is not there", str(path))
            continue
        fields = read_sam_label(path)
        if "LHD" not in fields:
            request.findings.add("files left out because their label file has no LHD line", str(path))
            continue
        words = fields.get("LBO", "").split(",", 3)[-1].strip()
        noise = "disturbed" if _NOISE_MARK.search(words) else "clean" if words else ""
        labels = {"gender": fields.get("SEX", ""), "age": fields.get("AGE", ""), "noise": noise, "item": item}
        code = fields.get("SCD", "")  # One speaker may have made several calls.
        speaker = f"{database}{language}-{code if code.isdecimal() else f'ses{session}'}".lower()
        coding = "ulaw" if re.match(r"M?U", fields.get("QNT", "").upper()) else "alaw"
        audio = Recording(str(signal), None, f"{coding}@{fields['SAM'] if fields.get('SAM', '').isdecimal() else 8000}")
        yield Entry(str(path), audio, speaker, path.stem.lower(), labels)


def read_sam_label(path: Path) -> dict[str, str]:
    """Each mnemonic's text. EXT continues the line before it, and a repeated LBO adds to the transcription."""
    fields: dict[str, str] = {}
    last = ""
    # Each language has its own code page, and all that we read is ASCII.
    for line in read_text(path, "latin-1").split("\n"):
        name, colon, text = line.partition(":")
        if colon:
            name = name.strip().upper()
            last = last if name == "EXT" else name
            joined = name in ("EXT", "LBO") and last in fields
            fields[last] = f"{fields[last]} {text.strip()}" if joined else text.strip()
    return fields
