"""VoxCeleb 1 and 2: interviews from YouTube, recorded years apart."""

import logging
from collections.abc import Iterator

from gmmrec.audio.sources import Recording
from gmmrec.corpus.importers.base import Entry, Request, child, described
from gmmrec.corpus.importers.sheets.reading import Row, read_sheet
from gmmrec.errors import DataError

logger = logging.getLogger(__name__)


def read_voxceleb(request: Request) -> Iterator[Entry]:
    """vox1_meta.csv or vox2_meta.csv, and SPEAKER/VIDEO/00001.wav or .m4a at any depth. Ages go with the video."""
    tables = [request.source] if request.source.is_file() else [child(request.folder, f"vox{n}_meta.csv") for n in "12"]
    rows = {
        row.cells["speaker"]: row
        for table in filter(None, tables)
        for row in read_sheet(table, {"part": "Set", "id": "", **request.columns}, request.encoding)
    }
    if not (ages := _ages(request)):
        logger.warning(
            "VoxCeleb gives no ages: for them, put a CSV of VoxCeleb_ID, video_id and speaker_age in its folder"
        )
    files = described(request, request.recordings(), rows, lambda path: path.parent.parent.name)
    for path, speaker, (where, cells) in files:
        video, labels = path.parent.name, {key: text for key, text in cells.items() if key != "speaker"}
        labels |= {"video": video} | ({"age": ages.get((speaker, video), "")} if ages else {})
        yield Entry(where, Recording(str(path)), speaker, f"{video}-{path.stem}", labels, age_is_own=True)


def _ages(request: Request) -> dict[tuple[str, str], str]:
    """By speaker and video, from the sheets that have those columns, such as that of the VoxCeleb enrichment."""
    found: dict[tuple[str, str], Row] = {}
    for sheet in sorted(request.folder.glob("*.csv")):
        with sheet.open("rb") as file:
            if b"video_id" not in file.readline(4096).lower():
                continue
        for row in read_sheet(sheet, {"video": "video_id"}, request.encoding):
            if not (age := row.cells.get("age")):
                continue
            first = found.setdefault((row.cells.get("speaker", ""), row.cells["video"]), row)
            if first.cells["age"] != age:
                raise DataError(f"{row.where}: the speaker has another age for this video at {first.where}")
    return {key: row.cells["age"] for key, row in found.items()}
