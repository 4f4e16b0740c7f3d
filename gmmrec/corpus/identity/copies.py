"""Whether two utterances are the same audio, whatever their ids, paths and containers."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from gmmrec.corpus.utterance import Utterance

_NO_END = 1e9  # Seconds.
_SAME_SPAN = 0.8  # The share of their union that two segments have in common.
_LEAST_SHARED_SECONDS = 2.0


class Stretch(NamedTuple):
    """What an utterance takes of a recording."""

    fingerprint: int
    start: float
    end: float
    channel: int  # 0 for all.
    row: int
    owner: Hashable  # Its speaker. Nobody's audio is a copy of their own.
    origin: int  # Its list.

    @property
    def is_whole(self) -> bool:
        return self.end - self.start >= _NO_END


def stretches(
    utterances: Sequence[Utterance], fingerprints: Mapping[int, int], owners: Sequence[Hashable]
) -> list[Stretch]:
    """Of the rows that have a fingerprint."""
    return [
        Stretch(
            fingerprints[row], u.start, u.end or _NO_END, (u.audio and u.audio.channel) or 0,
            row, owners[row], id(u.labels),
        )
        for row, u in enumerate(utterances)
        if row in fingerprints
    ]  # fmt: skip


def find_copies(everything: Iterable[Stretch]) -> list[tuple[int, int]]:
    """Sorted pairs of a row and an earlier one, of another owner, whose audio it repeats.

    The turns of a conversation overlap, so within one list only equal segments are copies. Another list may have cut
    the recording otherwise: there it counts that most of one owner's time in the recording is also the other's.
    """
    recordings: dict[int, list[Stretch]] = {}
    for stretch in everything:
        recordings.setdefault(stretch.fingerprint, []).append(stretch)
    shared = (own for own in recordings.values() if any(stretch.owner != own[0].owner for stretch in own))
    return sorted({(max(a.row, b.row), min(a.row, b.row)) for own in shared for a, b in _copies_within(own)})


def _copies_within(recording: list[Stretch]) -> Iterator[tuple[Stretch, Stretch]]:
    distinct: dict[tuple[float, float, int], Stretch] = {}
    seconds: Counter[Hashable] = Counter()
    for stretch in recording:  # Equal ones are settled first, or a thousand copies would make half a million pairs.
        seconds[stretch.owner] += stretch.end - stretch.start  # type: ignore[assignment]
        if (first := distinct.setdefault(stretch[1:4], stretch)).owner != stretch.owner:
            yield first, stretch
    recut: dict[frozenset[Hashable], list[tuple[Stretch, Stretch, float]]] = {}
    for one, other, common in _overlaps(sorted(distinct.values(), key=lambda stretch: stretch.start)):
        if one.is_whole or other.is_whole or common >= _SAME_SPAN * (max(one.end, other.end) - one.start):
            yield one, other
        elif one.origin != other.origin:
            recut.setdefault(frozenset([one.owner, other.owner]), []).append((one, other, common))
    for owners, pairs in recut.items():
        least = max(_LEAST_SHARED_SECONDS, min(seconds[owner] for owner in owners) / 2)
        if math.fsum(common for *_, common in pairs) > least:
            yield from ((one, other) for one, other, _ in pairs)


def _overlaps(ordered: list[Stretch]) -> Iterator[tuple[Stretch, Stretch, float]]:
    """Pairs of different owners on the same channel, and their seconds in common."""
    going: list[Stretch] = []
    for stretch in ordered:
        going = [earlier for earlier in going if earlier.end > stretch.start]
        for earlier in going:
            if earlier.owner != stretch.owner and len({earlier.channel, stretch.channel} - {0}) < 2:
                yield earlier, stretch, min(earlier.end, stretch.end) - stretch.start
        going.append(stretch)


def copies_of(known: Sequence[Stretch], new: Sequence[Stretch]) -> list[tuple[int, int]]:
    """Pairs of a row of `new` and a row of `known` whose audio it repeats."""
    wanted = {stretch.fingerprint for stretch in new}
    # Negative rows come first in a pair's order, and cannot be mistaken for those of `new`.
    earlier = [each._replace(row=-1 - each.row, owner=None, origin=0) for each in known if each.fingerprint in wanted]
    return [(row, -1 - other) for row, other in find_copies([*earlier, *new]) if other < 0 <= row]
