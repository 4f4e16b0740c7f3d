"""Kaldi's lists that gmmrec has no use for, but keeps when it divides or joins data directories."""

from collections.abc import Sequence
from pathlib import Path

from gmmrec.corpus.datadir.writing import Lists
from gmmrec.corpus.utterance import Utterance
from gmmrec.formats.kaldi.lists import read_list


class CarriedLists:
    def __init__(self, directories: Sequence[Path]) -> None:
        self._lists = {
            str(directory): {
                path.name: read_list(path, []).values
                for pattern in ("text", "vad.scp", "cmvn.scp", "reco2*")
                for path in directory.glob(pattern)
                if path.is_file() and path.suffix in ("", ".scp")
            }
            for directory in directories
        }

    def lines_for(self, utterances: Sequence[Utterance], written: Lists) -> Lists:
        """The lines that go with these utterances, under the ids that they have in `written`."""
        carried: Lists = {}
        segments = written.get("segments", {})
        for utterance in utterances:
            for name, values in self._lists[str(utterance.labels)].items():
                old = new = utterance.speaker if name == "cmvn.scp" else utterance.id
                if name.startswith("reco2"):
                    old, new = utterance.recording or old, segments.get(new, new).split()[0]
                if old in values:
                    carried.setdefault(name, {})[new] = values[old]
        return carried
