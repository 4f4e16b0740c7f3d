"""The groups of utterances that `evaluate --by` gives figures for."""

import bisect
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from gmmrec.corpus.columns import label_keys
from gmmrec.corpus.identity.speakers import person_names
from gmmrec.corpus.labels import parse_age, parse_gender
from gmmrec.corpus.targets import MAX_CLASSES, read_labels
from gmmrec.corpus.utterance import Utterance
from gmmrec.errors import UsageError
from gmmrec.evaluation.meanings import GENDER_NAMES
from gmmrec.evaluation.outcomes import Trial

UNKNOWN = "unknown"
_DERIVED = ("decade", "duration", "directory", "speaker")  # A list of one of these names comes first.
_DURATION_EDGES = (0, 1, 2, 3, 4, 5, 7, 10, 15, 30, 60)


@dataclass(frozen=True)
class Members:
    """Masks over a trial's rows. `speakers` is None if the label varies within a speaker, whose pool then mixes it."""

    utterances: np.ndarray
    speakers: np.ndarray | None


def resolve_labels(names: str | Iterable[str], utterances: Sequence[Utterance]) -> tuple[str, ...]:
    """The labels that `--by NAME` means. Raises UsageError, before anything is scored, if the data has none such."""
    return tuple(dict.fromkeys(_resolve(name, utterances) for name in ([names] if isinstance(names, str) else names)))


def _resolve(name: str, utterances: Sequence[Utterance]) -> str:
    keys, key = label_keys(utterances), re.sub("^(spk|utt)2", "", name)
    known = [*keys, *(each for each in _DERIVED if each not in keys and (each != "decade" or "age" in keys))]
    if key not in known:
        needed = "age" if key == "decade" else key
        raise UsageError(f"cannot group by {name}: there is no spk2{needed} or utt2{needed}. Give {', '.join(known)}")
    if (count := len(set(_values(key, utterances, np.zeros(len(utterances)))))) > MAX_CLASSES:
        raise UsageError(f"cannot group by {name}: {count} groups are more than the limit of {MAX_CLASSES}")
    return key


def groups(key: str, trial: Trial) -> dict[str, Members]:
    """The groups that have utterances, with numbers in their order and the unknown last."""
    values = _values(key, trial.listed, trial.utterances.seconds)
    names = sorted(set(values), key=_natural_order)
    places = {name: place for place, name in enumerate(names)}
    numbers = np.array([places[value] for value in values])
    pools = trial.utterances.targets.by_speaker()[0]
    pooled = np.full(pools.max() + 1, -1)
    pooled[pools] = numbers
    is_steady = (pooled[pools] == numbers).all()
    return {name: Members(numbers == place, pooled == place if is_steady else None) for name, place in places.items()}


def _values(key: str, utterances: Sequence[Utterance], seconds: np.ndarray) -> list[str]:
    if key == "gender":
        return [GENDER_NAMES.get(gender, UNKNOWN) for gender in read_labels(utterances, key, parse_gender, None)]
    if key in label_keys(utterances):
        return [text or UNKNOWN for text in read_labels(utterances, key, str, None)]
    if key == "decade":
        return [decade or UNKNOWN for decade in read_labels(utterances, "age", _decade, None)]
    if key == "duration":
        return [_duration(length) for length in seconds.tolist()]
    if key == "speaker":
        return person_names(utterances, one_in_doubt=False)
    return [str(utterance.labels) for utterance in utterances]


def _decade(text: str) -> str:
    """A range that spans decades is a group of its own."""
    age = parse_age(text)
    first = 10 * int(age.low // 10)
    return f"{first}-{first + 9}" if age.high < first + 10 else str(age)


def _duration(seconds: float) -> str:
    place = bisect.bisect_right(_DURATION_EDGES, seconds)
    low, high = _DURATION_EDGES[place - 1], _DURATION_EDGES[place : place + 1]
    return f"{low}-{high[0]} s" if high else f"{low}+ s"


def _natural_order(name: str) -> tuple[bool, list[str | float], str]:
    parts = re.split("([0-9]+)", name)
    return name == UNKNOWN, [float(part) if place % 2 else part for place, part in enumerate(parts)], name
