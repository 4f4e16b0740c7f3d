"""Recordings and labels that a program holds in lists, arrays or a DataFrame, as utterances."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from gmmrec.audio.sources import Encoded, Waveform
from gmmrec.corpus.inputs.resolving import is_one_input, read_inputs
from gmmrec.corpus.labels import label_kind
from gmmrec.corpus.utterance import GivenLabels, Utterance
from gmmrec.errors import DataError, UsageError
from gmmrec.runtime.keywords import RATE_NAMES, require_known


def read_recordings(
    recordings: Any, *, rate: int | None = None, speakers: Iterable[Any] | None = None, **labels: Iterable[Any]
) -> list[Utterance]:
    """One utterance for each recording, in their order, for `train`, `evaluate` and `predict`.

    A recording is a path, a file's bytes, an utterance, a tuple (samples, rate), or samples at `rate`. `speakers` and
    each label, such as `age` or `gender`, have a value for every recording; None or NaN is a missing label.
    `recordings` may also be a DataFrame, with a column of recordings, and others for speakers and labels.
    """
    if wrong := labels.keys() & RATE_NAMES:
        require_known(wrong, ["rate", "speakers"], "read_recordings")
    columns = table_columns(recordings) if is_table(recordings) else {"file": _listed(recordings)}
    columns |= {
        key: _values(key, values) for key, values in {"speaker": speakers, **labels}.items() if values is not None
    }
    items = columns.pop("file")
    for key, values in columns.items():
        if len(values) != len(items):
            raise UsageError(f"there are {len(items)} recordings, but {len(values)} values for {key}")
    rates = columns.pop("rate", [None] * len(items))
    utterances = [_one_utterance(item, row, _rate(rates[row], rate)) for row, item in enumerate(items)]
    if ("start" in columns) != ("end" in columns):
        raise DataError("segments need both a start and an end column")
    if "start" in columns:
        utterances = list(map(_segment, utterances, columns.pop("start"), columns.pop("end"), strict=True))
    texts = {key: list(map(label_text, values)) for key, values in columns.items()}
    own = _own_labels(utterances)  # While they still have the speakers that their lists know.
    for row, speaker in enumerate(texts.pop("speaker", ())):
        if not speaker:
            raise DataError(f"recording {row} has no speaker: give every recording one")
        utterances[row] = utterances[row]._replace(speaker=speaker, speaker_named=True)
    ids = _distinct(texts.pop("id", []) or [utterance.id for utterance in utterances])
    texts = own | texts
    given = GivenLabels({key: dict(zip(ids, values, strict=True)) for key, values in texts.items()})
    return [utterance._replace(id=key, labels=given) for key, utterance in zip(ids, utterances, strict=True)]


def is_table(data: Any) -> bool:
    """A DataFrame of pandas or polars, or a dict of columns."""
    return isinstance(data, Mapping) or hasattr(data, "columns")


def named_columns(table: Any) -> dict[str, list[Any]]:
    titles = list(table if isinstance(table, Mapping) else table.columns)
    if repeated := [title for title, count in Counter(titles).items() if count > 1]:
        raise DataError(f"the table has several columns called {repeated[0]}")
    return {str(title): _values(title, table[title]) for title in titles}


def table_columns(table: Any) -> dict[str, list[Any]]:
    """Each column by its role, which its title tells as in a label sheet. Any other is a label under its own title."""
    from gmmrec.corpus.importers.sheets.columns import find_columns
    from gmmrec.corpus.importers.sheets.interpreting import may_hold_times, needs_interpreting

    columns = named_columns(table)
    titles = list(columns)
    for role, places in find_columns(titles, {}).items():
        found = [titles[place] for place in places]
        if role not in titles and len(found) > 1:
            raise DataError(f"the columns {' and '.join(found)} could each be the {role}: rename one to {role}")
        if role in ("start", "end") and found != [role]:
            raise DataError(f"the column {found[0]} looks like a time: give segments as start and end, in seconds")
        if role in ("age", "channel") and needs_interpreting(
            role, found[0], {*map(label_text, columns[found[0]])} - {""}
        ):
            held = "channels" if role == "channel" else "no ages in years (if it does, call it age_years)"
            raise DataError(
                f"the column {found[0]} holds {held}: rename it to keep it as a plain label, or let gmmrec.prepare "
                "read the table"
            )
        columns.setdefault(role, columns[found[0]])
    for title in () if "start" in columns else titles:
        if columns[title] is not columns.get("file") and may_hold_times(
            title, {*map(label_text, columns[title])} - {""}
        ):
            raise DataError(f"the column {title} looks like a time: give segments as start and end, or rename it")
    if rates := [title for title in titles if title.lower() in RATE_NAMES]:
        columns["rate"] = columns[rates[0]]
    if "class" in columns:  # A column called label may hold genders or age ranges.
        columns.setdefault(label_kind(map(label_text, columns["class"])), columns["class"])
    if "file" not in columns:
        raise DataError(
            f"among the columns {', '.join(titles)[:300]}, none is known to hold the recordings: call it file"
        )
    if "id" in columns and "speaker" not in columns and _ids_recur(columns["id"], columns["file"]):
        columns["speaker"] = columns.pop("id")
    # A column of samples under its first title is no label.
    return {title: values for title, values in columns.items() if title == "file" or values is not columns["file"]}


def _ids_recur(ids: list[Any], recordings: list[Any]) -> bool:
    """As in a sheet, an id that stands beside several recordings is a speaker's."""
    names = (os.fspath(item) if isinstance(item, str | os.PathLike) else row for row, item in enumerate(recordings))
    pairs = {(key, name) for key, name in zip(map(label_text, ids), names, strict=False) if key}
    return len(dict(pairs)) < len(pairs)


def holds_bare_samples(recordings: Any) -> bool:
    """Whether some of the recordings need `rate`."""
    items = table_columns(recordings)["file"] if is_table(recordings) else recordings
    return any(isinstance(item, list) or getattr(item, "ndim", 0) for item in items)


def label_text(value: Any) -> str:
    """Empty for a missing value. 3.0 reads as 3, since one missing value turns a column of integers into floats."""
    if isinstance(value, str):
        return value.strip()
    value = value.item() if hasattr(value, "item") and not np.ndim(value) else value
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if str(value) in ("None", "nan", "<NA>", "NaT") else str(value)


def _listed(recordings: Any) -> list[Any]:
    """The rows of an array are recordings here, not channels, since each has a label."""
    if (is_one_input(recordings) and getattr(recordings, "ndim", 0) < 2) or not isinstance(recordings, Iterable):
        raise UsageError("expected a list with one recording for each label; for a data directory use gmmrec.read_data")
    return list(recordings)


def _values(key: str, values: Any) -> list[Any]:
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise UsageError(f"{key} needs a value for every recording, got {values!r:.40}")
    return list(values)


def _rate(listed: Any, given: int | None) -> int | None:
    """A table's column of rates speaks for its own rows."""
    return round(float(text)) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", text := label_text(listed)) else given


def _one_utterance(item: Any, row: int, rate: int | None) -> Utterance:
    try:
        found = read_inputs([item], rate)
    except UsageError as error:
        raise UsageError(f"recording {row}: {error}") from None
    if len(found) != 1:
        raise UsageError(f"recording {row}: {item} holds {len(found)} utterances; read it with gmmrec.read_data")
    if isinstance(item, Utterance):
        return item
    name = found[0].id if isinstance(item, str | os.PathLike) else str(row)
    return found[0]._replace(id=name, speaker=_fingerprint(found[0]), speaker_named=False)


def _fingerprint(utterance: Utterance) -> str:
    """Stands in for an unknown speaker. A row's number would make the first of every list one person."""
    if isinstance(source := utterance.audio, Waveform | Encoded):
        content = source.data if isinstance(source, Encoded) else source.samples.tobytes()
        return hashlib.sha256(content).hexdigest()[:16]
    return utterance.speaker


def _segment(utterance: Utterance, start: Any, end: Any) -> Utterance:
    if not (isinstance(start, Real) and isinstance(end, Real) and 0 <= float(start) < float(end)):
        raise DataError(f"{utterance.id}: expected a start and a later end in seconds, got {start!r} and {end!r}")
    return utterance._replace(start=float(start), end=float(end))


def _distinct(names: list[str]) -> list[str]:
    """One file may fill several rows, and each row keeps its own labels."""
    counts = Counter(names)
    return [name if name and counts[name] == 1 else f"{name}[{row}]" for row, name in enumerate(names)]


def _own_labels(utterances: list[Utterance]) -> dict[str, list[str]]:
    """Those that utterances brought along, such as the gender that helps with ages."""
    origins = {id(utterance.labels): utterance.labels for utterance in utterances}.values()
    keys = {key for origin in origins for key in getattr(origin, "label_keys", ())}
    return {key: [label.text if (label := each.label(key)) else "" for each in utterances] for key in sorted(keys)}
