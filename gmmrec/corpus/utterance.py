"""One stretch of one speaker's speech, as the rest of gmmrec receives it."""

from typing import NamedTuple, Protocol

from gmmrec.audio.noise import Effect
from gmmrec.audio.sources import Source


class Label(NamedTuple):
    text: str  # "" when there is none
    where: str  # The file and line that give it, or that should.
    owner: str  # The speaker or utterance that it describes.


class Labels(Protocol):
    def label(self, key: str, utterance: "Utterance") -> Label | None:
        """The utterance's `age`, `gender` or other label; None if no such list exists."""


class Utterance(NamedTuple):
    id: str
    speaker: str
    audio: Source | None
    start: float = 0.0
    end: float | None = None
    labels: Labels | None = None
    features: str | None = None  # Where ready-made features lie, as in feats.scp.
    effect: Effect | None = None

    def label(self, key: str) -> Label | None:
        return self.labels.label(key, self) if self.labels else None
