"""JSON as a table: a list of records, an object with a record under each id, or a record on each line."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from gmmrec.corpus.importers.sheets.columns import find_columns
from gmmrec.corpus.paths import AUDIO_SUFFIXES
from gmmrec.errors import DataError

_MOST_FIELDS = 256
_SPACE = re.compile(r"\s*")


class _Record(dict[str, Any]):
    line = 1


def is_json(text: str) -> bool:
    return bool(re.match(r'\s*(\[\s*)?\{\s*["}]', text))


def read_records(path: Path, text: str) -> tuple[list[str], list[tuple[int, Sequence[str]]]]:
    """The fields' names, and each record's line and values."""
    try:
        records = _records(_parse(text))
        flat = [dict(_fields(record)) for record in records]
    except json.JSONDecodeError as error:
        raise DataError(f"{path}:{error.lineno}: not valid JSON: {error.msg}") from None
    except RecursionError:
        raise DataError(f"{path}: the JSON is nested too deeply") from None
    except ValueError as error:
        raise DataError(f"{path}: {error}") from None
    titles = list(dict.fromkeys(title for fields in flat for title in fields))
    if len(titles) > _MOST_FIELDS:
        raise DataError(f"{path}: the records have {len(titles)} different fields, over the limit of {_MOST_FIELDS}")
    rows = zip(records, flat, strict=True)
    return titles, [(record.line, [fields.get(title, "") for title in titles]) for record, fields in rows]


def _parse(text: str) -> list[Any]:
    """The values that follow one another. Numbers stay as they are written, and each object knows its line."""
    # The decoder tells no positions, but it finishes objects in the order of their closing braces.
    starts = _object_lines(text)

    def record(pairs: list[tuple[str, Any]]) -> _Record:
        made = _Record(pairs)
        made.line = next(starts)
        if len(made) < len(pairs):
            twice = Counter(key for key, _ in pairs).most_common(1)[0][0]
            raise ValueError(f"{twice} is given twice in the object that starts on line {made.line}")
        return made

    decoder = json.JSONDecoder(object_pairs_hook=record, parse_int=str, parse_float=str, parse_constant=lambda _: "")
    values, at = [], 0
    while (space := _SPACE.match(text, at)) and space.end() < len(text):
        value, at = decoder.raw_decode(text, space.end())
        values.append(value)
    return values


def _object_lines(text: str) -> Iterator[int]:
    line, opened = 1, []
    for token in re.finditer(r'"(?:[^"\\]|\\.)*"|[{}\n]', text):
        if token[0] == "\n":
            line += 1
        elif token[0] == "{":
            opened.append(line)
        elif token[0] == "}":
            yield opened.pop()


def _records(values: list[Any]) -> list[_Record]:
    found: Any = values[0] if len(values) == 1 else values
    if isinstance(found, dict):  # Such as {"version": 1, "speakers": [...]}.
        tables = [value for value in found.values() if value and _are_records(value)]
        if len(tables) == 1 and (len(found) == 1 or not _are_records(found)):
            found = tables[0]
    if isinstance(found, dict) and found and _are_records(found):
        return _keyed(found)
    if isinstance(found, dict) and found and not find_columns(list(found), {}):  # Such as {"s1": "f", "s2": "m"}.
        return _keyed({key: _Record(label=value) for key, value in found.items()})
    if isinstance(found, dict):
        found = [found]
    if not _are_records(found):
        raise ValueError('expected a record for each speaker or file, as in {"s1": {"gender": "f", "age": 25}}')
    return list(found)


def _are_records(value: Any) -> bool:
    members = value.values() if isinstance(value, dict) else value
    return isinstance(value, dict | list) and all(isinstance(member, dict) for member in members)


def _keyed(records: dict[str, _Record]) -> list[_Record]:
    """The keys become a column: of files, or of ids that may be speakers' or files'."""
    roles = find_columns(list(dict.fromkeys(title for record in records.values() for title in record)), {"id": "id"})
    are_files = all(Path(key).suffix.lower() in AUDIO_SUFFIXES for key in records)
    title = next((role for role in ["file"] * are_files + ["id"] if role not in roles), "key")
    for key, record in records.items():
        record[title] = key
    return list(records.values())


def _fields(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """{"speaker": {"age": 25}} has the field "speaker age"."""
    for name, value in record.items():
        if isinstance(value, dict):
            yield from _fields(value, f"{prefix}{name} ")
        elif isinstance(value, list):
            yield prefix + name, ",".join(map(str, value))
        else:
            yield prefix + name, "" if value is None else value if isinstance(value, str) else json.dumps(value)
