"""The cells of an Excel workbook, as the text that Excel shows."""

import warnings
import zipfile
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl

from gmmrec.errors import DataError

MAX_WORKBOOK_BYTES = 512 << 20  # Unpacked.
_MOST_ROWS = 1 << 20  # Excel's own limit.
_MOST_COLUMNS = 256


def read_worksheets(path: Path) -> dict[str, list[tuple[int, Sequence[str]]]]:
    """Each worksheet's rows that are not empty, with their numbers."""
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # Of styles and extensions.
        try:
            if sum(member.file_size for member in zipfile.ZipFile(file).infolist()) <= MAX_WORKBOOK_BYTES:
                book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
                return {sheet.title: list(_rows(sheet)) for sheet in book.worksheets}
        except Exception as error:  # openpyxl passes on whatever its parsers raise.
            raise DataError(
                f"{path}: not a readable xlsx workbook ({error}); save it again, without a password"
            ) from None
    raise DataError(f"{path}: unpacks to more than the limit of {MAX_WORKBOOK_BYTES >> 20} MiB; save it as CSV")


def _rows(sheet: Any) -> Iterator[tuple[int, Sequence[str]]]:
    sheet.reset_dimensions()  # Some programs state a wrong size, and the rest would be dropped.
    for number, row in enumerate(islice(sheet.iter_rows(), _MOST_ROWS), 1):
        if any(cells := [_shown(cell) for cell in row[:_MOST_COLUMNS]]):
            yield number, cells


def _shown(cell: Any) -> str:
    value = cell.value
    if type(value) not in (int, float):
        return "" if value is None else str(value)
    text, pattern = f"{value:.15g}", cell.number_format or ""
    return text if pattern.strip("0") else text.zfill(len(pattern))  # A format such as 0000 keeps an id's zeros.
