"""One stretch of one speaker's speech, as the rest of gmmrec receives it."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from gmmrec.audio.noise import Effect
from gmmrec.audio.sources import Source
from gmmrec.errors import DataError

logger = logging.getLogger(__name__)


class Label(NamedTuple):
    text: str  # "" when there is none
    where: str  # The file and line that give it, or that should.
    owner: str  # The speaker or utterance that it describes.
    unknown: bool = False  # The directory's `unlabelled` list says that there is none, so its absence is no fault.


class Labels(Protocol):
    def label(self, key: str, utterance: Utterance) -> Label | None:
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
    recording: str | None = None  # Its id in wav.scp, if the utterance is a segment.
    speaker_named: bool = True  # If not, `speaker` only stands for the recording: the person may be in others too.
    side: int | None = None  # Its channel, if it is one of several that a listed utterance was divided into.

    def label(self, key: str) -> Label | None:
        return self.labels.label(key, self) if self.labels else None

    def as_side(self, audio: Source) -> Utterance:
        """One channel as an utterance of its own: ID-ch1, by SPEAKER-ch1."""
        mark = side_mark(audio.channel)
        return self._replace(id=self.id + mark, speaker=self.speaker + mark, audio=audio, side=audio.channel)

    def as_listed(self) -> Utterance:
        """With the ids that it had before `as_side`."""
        mark = side_mark(self.side)
        return self._replace(id=self.id.removesuffix(mark), speaker=self.speaker.removesuffix(mark), side=None)


def side_mark(channel: int | None) -> str:
    return f"-ch{channel}" if channel else ""


@dataclass(eq=False)
class GivenLabels:
    """Labels held in memory: for each name, each utterance's text. An utterance that has none is known to lack it."""

    texts: Mapping[str, Mapping[str, str]]
    origin: str = "the input"

    def __str__(self) -> str:
        return self.origin

    @property
    def label_keys(self) -> dict[str, bool]:
        return dict.fromkeys(self.texts, True)

    def label(self, key: str, utterance: Utterance) -> Label | None:
        if key not in self.texts:
            return None
        text = self.texts[key].get(utterance.id, "")
        return Label(text, self.origin, utterance.id, not text)


def drop_unlabelled(utterances: Sequence[Utterance], keys: Iterable[str]) -> list[Utterance]:
    """Without the utterances that are listed in `unlabelled` for one of these labels. A warning counts them."""
    kept = list(utterances)
    for key in keys:
        _require_labelled_sides(kept, key)
        known = [utterance for utterance in kept if not ((label := utterance.label(key)) and label.unknown)]
        if len(known) < len(kept):
            if not known:
                raise DataError(f"none of the utterances has a label for {key}")
            logger.warning("%d of %d utterances have no %s and are left out", len(kept) - len(known), len(kept), key)
        kept = known
    return kept


def _require_labelled_sides(utterances: Sequence[Utterance], key: str) -> None:
    def is_settled(utterance: Utterance) -> bool:
        return bool((label := utterance.label(key)) and (label.text or label.unknown))

    sides = (utterance for utterance in utterances if utterance.side and not is_settled(utterance))
    if unclear := {call.id: call for call in map(Utterance.as_listed, sides) if is_settled(call)}:
        first = unclear[min(unclear)]
        raise DataError(
            f"{first.labels}: {len(unclear)} utterances, such as {first.id}, have a person on each channel, but only "
            f"one {key}. Label the speakers {first.speaker}-ch1 and {first.speaker}-ch2, or give the channel in "
            "`segments`, or pass --channel N or --channel mix"
        )
