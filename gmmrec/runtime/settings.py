"""Changing the fields of nested settings by their plain names, from Python values or command-line text."""

import dataclasses
import typing
from collections.abc import Mapping
from typing import Any

from gmmrec.errors import UsageError
from gmmrec.runtime.keywords import nearest_name
from gmmrec.runtime.storage.records import field_types, from_tree, to_tree

_WORDS = {"true": True, "t": True, "yes": True, "false": False, "f": False, "no": False, "none": None}


def flatten(settings: Any) -> dict[str, Any]:
    """Every setting by name. An outer name hides an inner one."""
    inner, outer = {}, {}
    for field in dataclasses.fields(settings):
        value = getattr(settings, field.name)
        if dataclasses.is_dataclass(value):
            inner.update(flatten(value))
        else:
            outer[field.name] = value
    return outer | inner | outer


def override[Record](settings: Record, changes: Mapping[str, Any]) -> Record:
    """A copy with `changes` applied. A dataclass, such as a whole front end, may be given under its field's name."""
    kinds = field_types(type(settings))  # type: ignore[arg-type]
    values = {name: getattr(settings, name) for name in kinds}
    values |= {name: _convert(name, kinds[name], value) for name, value in changes.items() if name in kinds}
    left = {name: value for name, value in changes.items() if name not in kinds}
    for name, value in values.items():
        if dataclasses.is_dataclass(value) and (mine := left.keys() & flatten(value).keys()):
            values[name] = override(value, {key: left.pop(key) for key in mine})
    if left:
        names = flatten(settings)
        hint = f". Did you mean {nearest}?" if (nearest := nearest_name(next(iter(left)), names)) else ""
        raise UsageError(f"unknown setting {', '.join(left)}: this system has {', '.join(names)}{hint}")
    return type(settings)(**values)


def _convert(name: str, kind: Any, value: Any) -> Any:
    readings = [to_tree(value)]
    if isinstance(value, str):
        items = [_read(word.strip()) for word in value.split(",")]
        readings = [_read(value), value, items] if typing.get_origin(kind) is not typing.Literal else [value]
    for reading in readings:
        try:
            return from_tree(kind, reading)
        except UsageError:
            raise
        except (TypeError, ValueError) as error:
            problem = str(error).partition(", got")[0]
    raise UsageError(f"setting {name}: {problem}, got {value!r}")


def _read(word: str) -> Any:
    for number in (int, float):
        try:
            return number(word)
        except ValueError:
            continue
    return _WORDS.get(word.lower(), word)
