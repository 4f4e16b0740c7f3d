"""Rows of values as text. A cell stays text wherever it is shown: it cannot steer a terminal or become a formula."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(value: Any) -> str:
    return "" if value is None else _CONTROL.sub(lambda match: ascii(match[0])[1:-1], str(value))


def plain_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Columns that start with digits are aligned to the right."""
    lines = [[printable(cell) for cell in row] for row in (header, *rows)]
    columns = []
    for number, column in enumerate(zip(*lines, strict=True)):
        numeric = number > 0 and all(cell[:1] in "-0123456789" for cell in column[1:])
        width = max(map(len, column))
        columns.append([cell.rjust(width) if numeric else cell.ljust(width) for cell in column])
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def markdown_text(value: Any) -> str:
    return re.sub(r"([\\|<\[`*])", r"\\\1", printable(value))


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    lines = [[markdown_text(cell) for cell in row] for row in (header, *rows)]
    lines.insert(1, ["---"] * len(header))
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def csv_line(row: Iterable[Any]) -> str:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front; so does one after a semicolon."""
    cells = (
        re.sub(r"(^|;)(?=[\s\"]*[=+\-@])", r"\1'", printable(cell)) if isinstance(cell, str) else cell for cell in row
    )
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(cells)
    return line.getvalue()


def csv_lines(rows: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    """A header of all the rows' keys, then the rows."""
    header = list(dict.fromkeys(key for row in rows for key in row))
    yield csv_line(header)
    yield from (csv_line(map(row.get, header)) for row in rows)
