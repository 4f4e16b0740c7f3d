"""Saving the progress of long training, so that a rerun goes on from there."""

import functools
import logging
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from gmmrec.runtime.storage.archive import DAMAGE, read_archive, write_archive
from gmmrec.runtime.storage.records import from_tree, to_tree

SAVE_EVERY_SECONDS = 5.0

logger = logging.getLogger(__name__)


class Checkpoint:
    """The latest state of each stage of one run. `key` names the run's data and settings. No path, no saving."""

    def __init__(self, path: Path | None = None, key: Callable[[], str] = str) -> None:
        self._path = path
        self._key = functools.cache(key)  # A short run never needs it.
        self._states: dict[str, Any] = {}
        self._saved = time.monotonic()
        if self._path:
            try:
                stored = read_archive(self._path)
                self._states = stored["states"] if stored["key"] == self._key() else {}
            except (OSError, *DAMAGE):
                return
            if self._states:
                logger.info("resuming from %s", self._path)

    def follow[Record](
        self, stage: str, kind: type[Record], steps: Callable[[Record | None], Iterator[Record]]
    ) -> Record:
        """Run `steps` from the stage's saved state, or from None, and return the last state that it yields."""
        for state in steps(from_tree(kind, self._states[stage]) if stage in self._states else None):
            if self._path:
                self._states[stage] = to_tree(state)
                if time.monotonic() - self._saved >= SAVE_EVERY_SECONDS:
                    self._save(self._path)
        return state

    def _save(self, path: Path) -> None:
        try:
            write_archive(path, {"key": self._key(), "states": self._states})
        except OSError as error:
            logger.warning("no checkpoint saved, training goes on: %s", error)
        self._saved = time.monotonic()
