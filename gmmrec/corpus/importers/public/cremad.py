"""CREMA-D: actors, in six emotions."""

from collections.abc import Iterator

from gmmrec.corpus.importers.base import Entry, Request
from gmmrec.corpus.importers.sheets.importer import speaker_entries
from gmmrec.corpus.importers.sheets.reading import read_sheet


def read_cremad(request: Request) -> Iterator[Entry]:
    """VideoDemographics.csv, and AudioWAV/ACTOR_SENTENCE_EMOTION_LEVEL.wav."""
    rows = read_sheet(request.sheet("VideoDemographics.csv"), request.columns, request.encoding)
    for entry in speaker_entries(rows, request.recordings("AudioWAV", "AudioMP3"), request):
        labels = entry.labels | {"emotion": "".join(entry.name.split("_")[2:3])}
        yield entry._replace(speaker=f"cd-{entry.speaker}", name=f"cd-{entry.name.replace('_', '-')}", labels=labels)
