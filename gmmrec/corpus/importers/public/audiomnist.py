"""AudioMNIST: spoken digits."""

from collections.abc import Iterator

from gmmrec.audio.sources import Recording
from gmmrec.corpus.importers.base import Entry, Request, child, described
from gmmrec.corpus.importers.sheets.reading import read_sheet


def read_audiomnist(request: Request) -> Iterator[Entry]:
    """data/audioMNIST_meta.txt, which is JSON, and data/SPEAKER/DIGIT_SPEAKER_TAKE.wav."""
    table = child(request.folder, "data", "audioMNIST_meta.txt") or request.sheet("audioMNIST_meta.txt")
    rows = {row.cells["id"]: row for row in read_sheet(table, {"id": "id", **request.columns}, request.encoding)}
    files = described(request, request.recordings("data"), rows, lambda path: path.parent.name)
    for path, speaker, (where, cells) in files:
        labels = {key: text for key, text in cells.items() if key != "id"} | {"digit": path.stem.partition("_")[0]}
        yield Entry(where, Recording(str(path)), f"am-{speaker}", path.stem, labels)
