"""Knowing the speakers and the audio that a model learnt from, without holding their ids or anything audible."""

import hashlib
import itertools
import re
import struct
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from gmmrec.audio.sources import digest
from gmmrec.corpus.identity.copies import Stretch, copies_of, stretches
from gmmrec.corpus.identity.speakers import Traits, people, speakers_of
from gmmrec.corpus.utterance import Utterance

_TRAITS = struct.Struct("<3BxI")


@dataclass(frozen=True)
class SpeakerHashes:
    """One row for each person. The second with an id is hashed as "ID 2", and so on."""

    salt: str = ""
    hashes: np.ndarray = field(default_factory=lambda: np.empty(0, np.uint64))
    traits: np.ndarray | None = None  # Each person's Traits, masked so that only their id reveals them.

    def __post_init__(self) -> None:
        if self.traits is not None and (self.traits.shape, self.traits.dtype) != (self.hashes.shape, np.uint64):
            raise ValueError("the speakers' hashes and traits do not fit together")

    @classmethod
    def of(cls, utterances: Sequence[Utterance]) -> Self:
        everyone, counts = {}, Counter[str]()
        for person in people(speakers_of(utterances), one_in_doubt=True):
            counts[key := person[0].id] += 1
            everyone[_name(key, counts[key])] = _TRAITS.pack(*person[0].traits)
        salt = digest("salt", sorted(everyone))[:32]  # From the data, not from chance, so that training is repeatable.
        hashes, masks = _hashes(salt, everyone).T
        order = hashes.argsort()
        return cls(salt, hashes[order], (np.frombuffer(b"".join(everyone.values()), "<u8") ^ masks)[order])

    def among(self, utterances: Sequence[Utterance]) -> list[str]:
        """The sorted ids of those who are, or may be, among these people."""
        rows, found = {value: row for row, value in enumerate(self.hashes.tolist())}, set()
        for speaker in speakers_of(utterances) if rows else ():
            # A call's S becomes S-ch1, S-ch2..., and training may have mixed or chosen its channels otherwise.
            aliases = {re.sub(r"-ch\d+$", "", speaker.id), f"{speaker.id}-ch1"} - {speaker.id}
            if any(not speaker.traits.conflict(traits) for traits in self._namesakes(speaker.id, rows)) or any(
                any(self._namesakes(alias, rows)) for alias in aliases
            ):
                found.add(speaker.id)
        return sorted(found)

    def _namesakes(self, key: str, rows: Mapping[int, int]) -> Iterator[Traits]:
        for number in itertools.count(1):
            value, mask = _hashes(self.salt, [_name(key, number)])[0].tolist()
            if value not in rows:
                return
            packed = 0 if self.traits is None else int(self.traits[rows[value]]) ^ mask
            yield Traits(*_TRAITS.unpack(packed.to_bytes(8, "little")))


def _name(key: str, number: int) -> str:
    return key if number == 1 else f"{key} {number}"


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
    hashes = dict(zip(distinct, _hashes(salt, distinct)[:, 0].tolist(), strict=True))
    return stretches(
        utterances, {row: hashes[value] for row, value in fingerprints.items()}, [u.speaker for u in utterances]
    )


def _hashes(salt: str, keys: Iterable[object]) -> np.ndarray:
    """(N, 2) a hash to store, and a mask that cannot be had from it."""
    digests = b"".join(hashlib.sha256(f"{salt}{key}".encode(errors="surrogatepass")).digest()[:16] for key in keys)
    return np.frombuffer(digests, "<u8").astype(np.uint64).reshape(-1, 2)
