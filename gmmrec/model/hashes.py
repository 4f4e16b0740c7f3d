"""Knowing the speakers and the audio that a model learnt from, without holding their ids or anything audible."""

import hashlib
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from gmmrec.audio.sources import digest
from gmmrec.corpus.identity.copies import Stretch, copies_of, stretches
from gmmrec.corpus.identity.speakers import people, speakers_of
from gmmrec.corpus.utterance import Utterance


@dataclass(frozen=True)
class SpeakerHashes:
    """One row for each person, and none of their labels: whatever could be compared could also be read by guessing."""

    salt: str = ""
    hashes: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint64))
    corpora: tuple[str, ...] = ()  # The names of the corpora that they come from. Empty unless all have one.

    @classmethod
    def of(cls, utterances: Sequence[Utterance]) -> Self:
        speakers = speakers_of(utterances)
        ids = sorted(person[0].id for person in people(speakers, one_in_doubt=True))
        salt = digest("salt", ids)[:32]  # From the data, not from chance, so that training is repeatable.
        corpora = sorted({speaker.corpus for speaker in speakers})
        return cls(salt, np.sort(_hashes(salt, ids)), tuple(corpora) if all(corpora) else ())

    def among(self, utterances: Sequence[Utterance]) -> list[str]:
        """The sorted ids of those who are, or may be, among these people."""
        known, found = set(self.hashes.tolist()), set()
        for speaker in speakers_of(utterances) if known else ():
            if self.corpora and speaker.corpus and speaker.corpus not in self.corpora:
                continue
            # A call's S becomes S-ch1, S-ch2..., and training may have mixed or chosen its channels otherwise.
            aliases = {speaker.id, re.sub(r"-ch\d+$", "", speaker.id), f"{speaker.id}-ch1"}
            if not known.isdisjoint(_hashes(self.salt, aliases).tolist()):
                found.add(speaker.id)
        return sorted(found)


@dataclass(frozen=True)
class AudioHashes:
    """One row for each utterance, in no order that tells anything."""

    salt: str = ""
    hashes: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint64))  # Of its recording's fingerprint.
    spans: np.ndarray = field(default_factory=lambda: np.empty((0, 3), np.float32))  # Its start, end and channel.

    def __post_init__(self) -> None:
        if self.hashes.ndim != 1 or self.spans.shape != (len(self.hashes), 3):
            raise ValueError("the audio's hashes and spans do not fit together")

    @classmethod
    def of(cls, utterances: Sequence[Utterance], fingerprints: Mapping[int, int]) -> Self:
        salt = digest("salt", sorted(set(fingerprints.values())))[:32]
        rows = sorted({each[:4] for each in _salted(salt, utterances, fingerprints)})
        spans = np.array([row[1:] for row in rows], np.float32).reshape(-1, 3)
        return cls(salt, np.array([row[0] for row in rows], np.uint64), spans)

    def among(self, utterances: Sequence[Utterance], fingerprints: Mapping[int, int]) -> list[str]:
        """The sorted ids of the utterances that repeat some of this audio."""
        new = _salted(self.salt, utterances, fingerprints) if len(self.hashes) else []
        rows = np.flatnonzero(np.isin(self.hashes, np.array([each.fingerprint for each in new], np.uint64)))
        known = [
            Stretch(value, start, end, int(channel), 0, None, 0)
            for value, (start, end, channel) in zip(self.hashes[rows].tolist(), self.spans[rows].tolist(), strict=True)
        ]
        return sorted({utterances[row].id for row, _ in copies_of(known, new)})


def _salted(salt: str, utterances: Sequence[Utterance], fingerprints: Mapping[int, int]) -> list[Stretch]:
    distinct = list(set(fingerprints.values()))
    hashes = dict(zip(distinct, _hashes(salt, distinct).tolist(), strict=True))
    return stretches(
        utterances, {row: hashes[value] for row, value in fingerprints.items()}, [u.speaker for u in utterances]
    )


def _hashes(salt: str, keys: Iterable[object]) -> np.ndarray:
    digests = b"".join(hashlib.sha256(f"{salt}{key}".encode(errors="surrogatepass")).digest()[:8] for key in keys)
    return np.frombuffer(digests, "<u8").astype(np.uint64)
