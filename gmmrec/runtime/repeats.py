"""Warnings about files, without a thousand lines for a fault that a whole corpus shares."""

import contextlib
import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

SHOWN = 3

logger = logging.getLogger(__name__)


@contextlib.contextmanager
def file_warnings() -> Iterator[Callable[[Iterable[str]], None]]:
    """Gives a function that logs warnings of the form "FILE: what". Repeats past SHOWN are counted at the end."""
    counts: Counter[str] = Counter()

    def warn(warnings: Iterable[str]) -> None:
        for warning in warnings:
            what = warning.rpartition(": ")[2]
            counts[what] += 1
            if counts[what] <= SHOWN:
                logger.warning("%s", warning)

    yield warn
    for what, count in counts.items():
        if count > SHOWN:
            logger.warning("%d more files: %s", count - SHOWN, what)
