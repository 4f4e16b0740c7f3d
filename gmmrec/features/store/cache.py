"""Features kept on disk between runs. Whatever goes wrong with it, the only cost is computing them again."""

import contextlib
import logging
import os
import re
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from gmmrec.errors import UsageError
from gmmrec.runtime.storage.archive import DAMAGE, read_archive, write_archive
from gmmrec.runtime.storage.records import from_tree, to_tree

DEFAULT_LIMIT_GB = 10.0
DEFAULT_DAYS = 14.0
_ABANDONED_AFTER_SECONDS = 3600
ANNOUNCED = ".features-announced"  # Beside the folder.
# An entry or its draft. GMMREC_CACHE may name a folder whose `features` also holds the user's files.
_OWN_FILE = re.compile(r"\.?[0-9a-f]{64}-\d+\.features(\.\w+\.tmp)?")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class FeatureCache:
    """An entry is written whole under a new name and then renamed, so runs can share the folder without locks."""

    folder: Path
    limit: int  # bytes
    days: float  # After its last use, until an entry expires.

    @classmethod
    def from_environment(cls) -> Self:
        base = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111 - never raises
        return cls(
            Path(os.environ.get("GMMREC_CACHE") or Path(base) / "gmmrec") / "features",
            int(_setting("GMMREC_CACHE_GB", "gigabytes", DEFAULT_LIMIT_GB) * 1e9),
            _setting("GMMREC_CACHE_DAYS", "days", DEFAULT_DAYS),
        )

    def get[Record](self, key: str, kind: type[Record]) -> Record | None:
        path = self.folder / f"{key}.features"
        try:
            record = from_tree(kind, read_archive(path))
        except (OSError, *DAMAGE):
            return None
        with contextlib.suppress(OSError):
            os.utime(path)  # The entries used longest ago are the first to go.
        return record

    def put(self, key: str, record: Any) -> None:
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # Features give away what was said.
            self._announce()
            write_archive(self.folder / f"{key}.features", to_tree(record), durable=False)
        except OSError as error:
            logger.debug("features not cached: %s", error)

    def _announce(self) -> None:
        """Once for a folder, and again after it was cleared. As a warning, since Python shows nothing less."""
        with contextlib.suppress(FileExistsError):
            self.folder.with_name(ANNOUNCED).touch(exist_ok=False)
            logger.warning(
                "the features of these recordings are kept in %s until %g days after their last use. "
                "`gmmrec cache --clear` deletes them, and --no-cache (in Python, cache=False) keeps none",
                self.folder, self.days,
            )  # fmt: skip

    def clear(self) -> None:
        self.trim(0)
        with contextlib.suppress(OSError):
            self.folder.with_name(ANNOUNCED).unlink()

    def entries(self) -> list[tuple[float, int, Path]]:
        """(last use, bytes, path), oldest first, with the drafts that killed runs left behind."""
        found = []
        with contextlib.suppress(OSError):
            for path in filter(lambda path: _OWN_FILE.fullmatch(path.name), self.folder.iterdir()):
                with contextlib.suppress(OSError):  # Another run may be trimming too.
                    status = path.stat()
                    if path.suffix == ".features":
                        found.append((status.st_mtime, status.st_size, path))
                    elif status.st_mtime < time.time() - _ABANDONED_AFTER_SECONDS:
                        found.append((0.0, status.st_size, path))
        return sorted(found)

    def trim(self, limit: int | None = None) -> None:
        """Delete what has expired, and then the oldest entries until the rest fit."""
        entries, expiry = self.entries(), time.time() - self.days * 86400
        excess = sum(size for _, size, _ in entries) - (self.limit if limit is None else limit)
        for last_use, size, path in entries:
            if excess <= 0 and last_use > max(expiry, 0):
                break
            with contextlib.suppress(OSError):
                path.unlink()
            excess -= size


def _setting(name: str, unit: str, default: float) -> float:
    with contextlib.suppress(ValueError):
        if 0 <= (value := float(os.environ.get(name) or default)) < 1e9:
            return value
    raise UsageError(f"{name} must be a number of {unit}, got {os.environ[name]!r}")
