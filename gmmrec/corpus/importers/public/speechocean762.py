"""speechocean762: learners of English, half of them children."""

from collections.abc import Iterator

from gmmrec.corpus.datadir.reading import DataDirectory, is_data_directory
from gmmrec.corpus.importers.base import NO_AUDIO, Entry, Request
from gmmrec.errors import raise_problems


def read_speechocean762(request: Request) -> Iterator[Entry]:
    """train/ and test/ are Kaldi data directories, whose paths start at the corpus's folder. Either may be given."""
    folder = request.folder
    for part in filter(is_data_directory, (folder, folder / "train", folder / "test")):
        problems: list[str] = []
        utterances = (directory := DataDirectory(part)).read(problems)
        raise_problems(problems)
        for utterance in utterances:
            where, speaker = directory.where(utterance), f"so-{utterance.speaker}"
            if utterance.audio is None or utterance.id in directory.missing:
                request.findings.add(NO_AUDIO, where, str(utterance.audio))
                continue
            labels = {key: label.text for key in ("gender", "age") if (label := utterance.label(key))}
            yield Entry(where, utterance.audio, speaker, utterance.id, labels | {"part": part.absolute().name})
