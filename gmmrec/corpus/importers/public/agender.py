"""aGender: German telephone speech."""

from collections.abc import Iterator
from pathlib import Path

from gmmrec.audio.sources import Recording
from gmmrec.corpus.importers.base import NO_AUDIO, Entry, Request, child
from gmmrec.errors import DataError
from gmmrec.formats.text import numbered_lines


def read_agender(request: Request) -> Iterator[Entry]:
    """Lines of path, class, speaker, age and gender (x for children). The audio is headerless, 16 bits at 8 kHz."""
    audio = request.recordings()
    for name, part in (("train", "train"), ("devel", "dev")):
        table = child(request.folder, f"trainSampleList_{name}.txt")
        for number, line in numbered_lines(table) if table else ():
            if len(words := line.split()) != 5:
                raise DataError(f"{table}:{number}: expected a path, class, speaker, age and gender")
            file, group, speaker, age, gender = words
            if not (path := audio.find(file) or audio.find(file.removesuffix(".raw"))):
                request.findings.add(NO_AUDIO, f"{table}:{number}", file)
                continue
            recording = Recording(path, None, "s16le@8000" if path.endswith(".raw") else None)
            labels = {"gender": "" if gender == "x" else gender, "age": age, "class": group, "part": part}
            yield Entry(f"{table}:{number}", recording, f"ag-{speaker}", Path(path).stem, labels)
