"""Paths as callers give them, and writing a file so that a reader sees the old one or the new one, never a part."""

import contextlib
import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

from gmmrec.errors import UsageError

PathLike = str | os.PathLike[str]
Paths = PathLike | Iterable[PathLike]


def as_paths(given: Paths) -> list[Path]:
    """A list from one path or from many."""
    is_many = isinstance(given, Iterable) and not (isinstance(given, str) or hasattr(given, "columns"))
    paths: list[Any] = list(given) if is_many else [given]  # type: ignore[arg-type]
    if others := [path for path in paths if not isinstance(path, str | os.PathLike)]:
        raise UsageError(f"expected a path or a list of paths, got {type(others[0]).__name__}")
    return list(map(Path, paths))


@contextlib.contextmanager
def replacing(path: Path, durable: bool = True) -> Iterator[BinaryIO]:
    """Open a stream whose content replaces `path` on success. `durable` also waits for the disk."""
    target = path.resolve()  # A link keeps pointing at the new content.
    target.parent.mkdir(parents=True, exist_ok=True)
    if target.exists() and not target.is_file():  # A device or a pipe cannot be swapped for a file.
        with path.open("wb") as stream:
            yield stream
        return
    draft = target.with_name(f".{target.name}.{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("xb") as stream:
            with contextlib.suppress(OSError):  # A file that was private stays so.
                shutil.copymode(target, draft)
            yield stream
            if durable:
                stream.flush()
                os.fsync(stream.fileno())
        draft.replace(target)
    except OSError as error:
        if error.filename in (None, str(draft)):
            error.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as stream:
        stream.write(text.encode())
