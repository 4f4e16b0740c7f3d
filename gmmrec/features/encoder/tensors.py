"""The safetensors format: a length, a JSON table of contents, and the tensors' bytes. Parts can be read alone."""

import hashlib
import json
import math
import re
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gmmrec.features.encoder.networks.base import GraphNetwork

Span = tuple[int, int]  # From a byte of the file, up to another.
_LONGEST_HEADER = 100_000_000  # The format's own limit.
_STORED_AS = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": "<u2"}


class Entry(NamedTuple):
    name: str  # In the file.
    dtype: str
    shape: tuple[int, ...]
    span: Span


def read_header(read: Callable[[Span], bytes], size: int) -> list[Entry]:
    """The contents of a file of `size` bytes. Raises ValueError if it is not a whole safetensors file."""
    start = 8 + int.from_bytes(read((0, 8)), "little")
    if not 8 < start <= min(size, _LONGEST_HEADER):
        raise ValueError("it does not begin as a safetensors file does")
    entries = []
    try:
        for name, entry in json.loads(read((8, start))).items():
            if name != "__metadata__":
                first, last = (start + int(offset) for offset in entry["data_offsets"])
                entries.append(Entry(name, str(entry["dtype"]), tuple(map(int, entry["shape"])), (first, last)))
    except AttributeError, KeyError, TypeError, ValueError:
        raise ValueError("its table of contents cannot be read") from None
    if not all(start <= entry.span[0] <= entry.span[1] <= size for entry in entries):
        raise ValueError("it is cut short")
    return entries


def needed(entries: Iterable[Entry], network: GraphNetwork, depth: int) -> dict[str, Entry]:
    """The tensors that layers 0 to `depth` use, under the names that the network knows them by."""
    wanted = (*network.stem, *(f"layers.{layer}." for layer in range(depth)))
    renamed = {re.sub(f"^{network.name_prefix}", "", entry.name): entry for entry in entries}
    for start in wanted:
        if not any(name.startswith(start) for name in renamed):
            raise ValueError(f"it has no tensor {start}*")
    return {name: entry for name, entry in renamed.items() if name.startswith(wanted)}


def excerpt(entries: Iterable[Entry]) -> tuple[bytes, list[Span]]:
    """A file of these tensors alone: its header, and the spans of the original that follow it."""
    table, length = {}, 0
    spans: list[Span] = []
    for name, dtype, shape, (first, last) in sorted(entries, key=lambda entry: entry.span):
        table[name] = {"dtype": dtype, "shape": shape, "data_offsets": [length, length + last - first]}
        length += last - first
        spans.append((spans.pop()[0] if spans and spans[-1][1] == first else first, last))
    text = json.dumps(table).encode()
    text += b" " * (-len(text) % 8)
    return len(text).to_bytes(8, "little") + text, spans


class Tensors:
    """What a network's layers 0 to `depth` use of a file. Damage raises ValueError, and a missing tensor KeyError."""

    def __init__(self, path: Path, network: GraphNetwork, depth: int) -> None:
        self._read, self._settings = partial(_read_span, path), network.settings
        self._entries = needed(read_header(self._read, path.stat().st_size), network, depth)

    def __call__(self, name: str) -> np.ndarray:
        """In float32."""
        _, dtype, shape, span = self._entries[name]
        if dtype not in _STORED_AS:
            raise ValueError(f"expected floating-point numbers in {name}, got {dtype}")
        values = np.frombuffer(self._read(span), _STORED_AS[dtype], math.prod(shape)).reshape(shape)
        if dtype == "BF16":  # The upper half of a float32.
            values = (values.astype(np.uint32) << 16).view(np.float32)
        if not np.isfinite(values).all():
            raise ValueError(f"{name} is not finite")
        return values.astype(np.float32, copy=False)

    def sha256(self) -> str:
        """The same for a whole checkpoint and for an excerpt, whatever the order of their tensors."""
        total = hashlib.sha256(json.dumps(self._settings, sort_keys=True).encode())
        for name, (_, dtype, shape, span) in sorted(self._entries.items()):
            total.update(json.dumps([name, dtype, shape]).encode())
            total.update(self._read(span))
        return total.hexdigest()


def _read_span(path: Path, span: Span) -> bytes:
    with path.open("rb") as file:
        file.seek(span[0])
        return file.read(span[1] - span[0])
