"""Dataclasses as plain trees of JSON values and arrays, checked against their type hints on the way back."""

import dataclasses
import importlib
import types
import typing
from collections.abc import Mapping
from functools import cache
from typing import Any, ClassVar, Literal

import numpy as np

from gmmrec.errors import UsageError


class Family:
    """Base of dataclasses that stand in for one another. A stored one names its kind by `tag`.

    Only the classes in `members` can be named, so a file never chooses what gets imported.
    """

    tag: ClassVar[str] = ""
    members: ClassVar[dict[str, str]] = {}

    @classmethod
    def member(cls, tag: str) -> Any:
        if tag not in cls.members:
            raise UsageError(f"unknown {cls.__name__.lower()} {tag!r}: choose from {', '.join(cls.members)}")
        module, name = cls.members[tag].split(":")
        return getattr(importlib.import_module(module), name)


@cache
def field_types(kind: type) -> dict[str, Any]:
    hints = typing.get_type_hints(kind)
    return {field.name: hints[field.name] for field in dataclasses.fields(kind)}


def _stored_names(kind: type) -> dict[str, str]:
    """Each field's key in a file. A field that was renamed keeps its old one, as `stored_as` in its metadata."""
    return {field.name: field.metadata.get("stored_as", field.name) for field in dataclasses.fields(kind)}


def to_tree(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        tree = {key: to_tree(getattr(value, name)) for name, key in _stored_names(type(value)).items()}
        return {"type": value.tag, **tree} if isinstance(value, Family) and value.tag else tree
    if isinstance(value, Mapping):
        return {key: to_tree(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [to_tree(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def from_tree(kind: Any, tree: Any) -> Any:
    """Rebuild a value of type `kind`; TypeError if the tree is anything else. Absent fields take their defaults."""
    origin, parts = typing.get_origin(kind), typing.get_args(kind)
    if kind is Any or (origin is Literal and tree in parts):
        return tree
    if origin in (types.UnionType, typing.Union):  # Only `X | None`; a Family covers other choices.
        return None if tree is None and type(None) in parts else from_tree(parts[0], tree)
    if origin is dict and isinstance(tree, dict):
        return {key: from_tree(parts[1], item) for key, item in tree.items()}
    if origin in (list, tuple) and isinstance(tree, list | tuple):
        kinds = parts if origin is tuple and ... not in parts else parts[:1] * len(tree)
        return origin(from_tree(part, item) for part, item in zip(kinds, tree, strict=True))
    if origin is None and isinstance(tree, dict) and (dataclasses.is_dataclass(kind) or issubclass(kind, Family)):
        concrete: Any = kind.member(tree["type"]) if "members" in vars(kind) else kind
        if hasattr(concrete, "upgrade"):  # It turns what an earlier format stored into today's fields.
            tree = concrete.upgrade(tree)
        fields, names = field_types(concrete), {key: name for name, key in _stored_names(concrete).items()}
        given = {names[key]: item for key, item in tree.items() if key != "type"}
        return concrete(**{name: from_tree(fields[name], item) for name, item in given.items()})
    if kind is float and type(tree) is int:
        return float(tree)
    if origin is None and isinstance(tree, kind) and not (kind is int and isinstance(tree, bool)):
        return tree
    expected = " or ".join(map(str, parts)) if origin is Literal else getattr(kind, "__name__", kind)
    raise TypeError(f"expected {expected}, got {tree!r:.40}")


def require_range(settings: object, **ranges: tuple[float, float]) -> None:
    """Check numeric fields that are set, ends included."""
    for name, (low, high) in ranges.items():
        value = getattr(settings, name)
        if value is not None and not low <= value <= high:
            raise UsageError(f"{name} must lie between {low:g} and {high:g}, got {value}")
