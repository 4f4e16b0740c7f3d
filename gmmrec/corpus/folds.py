"""Dealing speakers into parts or folds that are alike in gender and age."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gmmrec.audio.sources import digest
from gmmrec.corpus.identity.speakers import person_names
from gmmrec.corpus.labels import parse_age, parse_gender
from gmmrec.corpus.utterance import Utterance
from gmmrec.errors import DataError, UsageError

_AGE_JITTER = 5  # Years. Speakers this close in age may swap places, which is where the seed comes in.


def require_named_speakers(utterances: Sequence[Utterance], option: str) -> None:
    """Raise DataError if one person could end up in both training and test data. `option` overrules that."""
    if unnamed := [utterance for utterance in utterances if not utterance.speaker_named]:
        raise DataError(
            f"{unnamed[0].labels} does not say who speaks in {len(unnamed)} utterances, such as {unnamed[0].id}, so "
            "one person could be both trained and tested on. Name the speakers (in utt2spk, or with prepare's --column "
            f"speaker=NAME or --speaker-pattern), or pass {option} if nobody speaks in two recordings"
        )


def speaker_folds(utterances: Sequence[Utterance], folds: int, seed: int = 0, by: Sequence[str] = ()) -> np.ndarray:
    """(N,) each utterance's fold, from 0. See `speaker_parts`."""
    if not 2 <= folds <= 1000:
        raise UsageError(f"expected 2 to 1000 folds, got {folds}")
    return speaker_parts(utterances, [1.0] * folds, seed, by)


def speaker_parts(
    utterances: Sequence[Utterance], shares: Sequence[float], seed: int = 0, by: Sequence[str] = ()
) -> np.ndarray:
    """(N,) each utterance's part. A speaker is in one part, and each part gets its share of the speakers.

    The same holds within each gender, age and label in `by`, where there are labels. Order does not matter.
    """
    first: dict[str, Utterance] = {}
    speakers = person_names(utterances, one_in_doubt=True)
    for speaker, utterance in zip(speakers, utterances, strict=True):
        if speaker not in first or utterance.id < first[speaker].id:
            first[speaker] = utterance
    if len(first) < len(shares):
        raise DataError(f"{len(first)} speakers cannot fill {len(shares)} parts")

    def place(speaker: str) -> tuple[Any, ...]:
        utterance, chance = first[speaker], int(digest(seed, speaker)[:12], 16) / 16**12
        age = _parsed(utterance, "age", parse_age)
        labels = [_parsed(utterance, key, str) or "" for key in by if key not in ("age", "gender")]
        gender = _parsed(utterance, "gender", parse_gender) or ""
        return labels, gender, age is None, (age.middle if age else 0) + _AGE_JITTER * chance, speaker

    order = _deal(np.array(shares) / sum(shares), len(first), seed)
    parts = dict(zip(sorted(first, key=place), order, strict=True))
    return np.array([parts[speaker] for speaker in speakers], np.int64)


def _deal(shares: np.ndarray, count: int, seed: int) -> list[int]:
    """A sequence of parts in which each recurs at even steps, so that any stretch of it has each part's share."""
    sizes = np.maximum(1, np.floor(shares * count).astype(np.int64))
    while excess := sizes.sum() - count:
        surplus = np.sign(excess) * (sizes - shares * count)
        sizes[np.where((sizes > 1) | (excess < 0), surplus, -np.inf).argmax()] -= np.sign(excess)
    phases = np.random.default_rng(int(digest(seed), 16)).random(len(shares))
    positions = np.concatenate([(np.arange(size) + phase) / size for size, phase in zip(sizes, phases, strict=True)])
    return np.repeat(np.arange(len(shares)), sizes)[positions.argsort(kind="stable")].tolist()


def _parsed(utterance: Utterance, key: str, parse: Callable[[str], Any]) -> Any:
    label = utterance.label(key)
    try:
        return parse(label.text) if label else None
    except ValueError:
        return None


def ranks_within(groups: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Each item's rank, from 0, among those of its group when they are ordered by `keys`."""
    order = np.lexsort((keys, groups))
    ranks = np.empty(len(order), int)
    ranks[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return ranks
