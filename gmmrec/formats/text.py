"""Text files, as people save them."""

from collections.abc import Iterator
from pathlib import Path

from gmmrec.errors import DataError, UsageError

MAX_TEXT_BYTES = 2 << 30


def read_text(path: Path, encoding: str | None = None) -> str:
    """Text in UTF-8, or as Excel and Windows save it, with \\n between its lines."""
    return decode_file(path, encoding)[0]


def decode_file(path: Path, encoding: str | None = None) -> tuple[str, str]:
    """The text as `read_text` gives it, and the name of the codec that read it."""
    try:
        if path.stat().st_size > MAX_TEXT_BYTES:
            raise DataError(f"{path}: larger than the limit of {MAX_TEXT_BYTES >> 30} GiB for a list or a sheet")
        data = path.read_bytes()
        if encoding or data.isascii():
            text = data.decode(codec := encoding or "utf-8")
        else:
            import ftfy  # Slow to import, and most lists do not need it.

            text, codec = ftfy.guess_bytes(data)
    except OSError as error:
        raise DataError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise DataError(f"{path}:{line}: not {error.encoding} text; save the file as UTF-8") from None
    except LookupError:
        raise UsageError(f"unknown encoding {encoding}") from None
    if "\0" in text:
        raise DataError(f"{path}: not text in a usual encoding; save the file as UTF-8")
    # Files that were joined with cat have a byte-order mark in the middle too.
    return text.replace("\ufeff", "").replace("\r\n", "\n").replace("\r", "\n"), codec


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, stripped, with their numbers."""
    lines = read_text(path).split("\n")
    return ((number, text) for number, line in enumerate(lines, 1) if (text := line.strip()))
