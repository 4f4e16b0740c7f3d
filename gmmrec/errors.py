"""The exceptions that gmmrec raises on purpose. Their messages are written for the user."""

from collections.abc import Sequence

LISTED_PROBLEMS = 20


class GmmrecError(Exception):
    """Base of every error below."""


class UsageError(GmmrecError, ValueError):
    """A setting or an argument that cannot work, whatever the data."""


class KeywordError(UsageError, TypeError):
    """A keyword that the function does not have."""


class DataError(GmmrecError, ValueError):
    """A list, a label or a corpus that cannot be used."""


class AudioError(GmmrecError):
    """A recording that cannot be read. A batch goes on without it."""


class ModelError(GmmrecError):
    """A model file that is missing, damaged, or from a newer gmmrec."""


def raise_problems(problems: Sequence[str]) -> None:
    """Raise one DataError for all the problems found, so that they can be mended in one sitting."""
    if len(problems) == 1:
        raise DataError(problems[0])
    if problems:
        lines = [f"{len(problems)} problems:", *problems[:LISTED_PROBLEMS]]
        if len(problems) > LISTED_PROBLEMS:
            lines.append(f"... and {len(problems) - LISTED_PROBLEMS} more")
        raise DataError("\n  ".join(lines))
