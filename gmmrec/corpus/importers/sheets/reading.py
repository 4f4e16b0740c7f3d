"""Reading label sheets: CSV, TSV and xlsx, as people save them."""

import csv
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from gmmrec.corpus.importers.sheets.columns import STRUCTURE, find_columns
from gmmrec.errors import DataError, raise_problems
from gmmrec.formats.text import read_text

SHEET_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm")
HEADER_WITHIN = 50  # Rows that are not empty.

_DELIMITERS = ("\t", ";", ",", "|", " ")
_TALLEST_CELL = 100  # Lines.
_KEPT_AS_TEXT = re.compile(r"""="(.*)"|'([0-9]+)""")  # How a spreadsheet is told to keep an id's zeros.

Cells = tuple[int, Sequence[str]]  # A row's number, and its cells.


class Row(NamedTuple):
    where: str
    cells: dict[str, str]  # By role; see `find_columns`.


class _Header(NamedTuple):
    number: int
    cells: Sequence[str]
    columns: dict[str, list[int]]

    @property
    def merit(self) -> tuple[int, int]:
        return len(self.columns), len(self.cells) if not self.columns else 0


def read_sheet(
    path: Path, named: Mapping[str, str] | None = None, encoding: str | None = None, worksheet: str | None = None
) -> list[Row]:
    """The rows below the header, which is the row that names most of the columns that we look for."""
    named = named or {}
    if path.suffix.lower() in (".xls", ".ods", ".numbers", ".xlsb"):
        raise DataError(f"{path}: {path.suffix} files are not read; save the sheet as xlsx or CSV")
    problems: list[str] = []
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        header, body = _read_workbook(path, named, worksheet)
    else:
        lines = read_text(path, encoding).split("\n")
        options = {mark: _find_header(_split_top(lines, mark), named) for mark in _DELIMITERS}
        # Spaces come last, since they would also find column names among the words of a title.
        marks = _DELIMITERS[:-1] if any(len(options[mark].cells) > 1 for mark in _DELIMITERS[:-1]) else " "
        header = options[delimiter := max(marks, key=lambda mark: options[mark].merit)]
        body = _split_body(path, lines, delimiter, header, problems)
    _check_header(path, header, named)
    rows = list(_rows(path, header, body))
    raise_problems(problems)
    if not rows:
        raise DataError(f"{path}: no rows below the header on line {header.number}")
    return rows


def _find_header(rows: Iterable[Cells], named: Mapping[str, str]) -> _Header:
    filled = ((number, [_clean(cell) for cell in cells]) for number, cells in rows if "".join(cells).strip())
    candidates = (_Header(number, cells, find_columns(cells, named)) for number, cells in islice(filled, HEADER_WITHIN))
    return max(candidates, key=lambda header: header.merit, default=_Header(1, [], {}))


def _check_header(path: Path, header: _Header, named: Mapping[str, str]) -> None:
    if not header.cells:
        raise DataError(f"{path}: the sheet is empty")
    seen = f"{path}:{header.number}: among the columns {', '.join(filter(None, header.cells))[:300]}"
    if lacking := [name for role, name in named.items() if name and role not in header.columns]:
        raise DataError(f"{seen}, none is called {lacking[0]}")
    if not header.columns.keys() & {"file", "speaker", "id"}:
        raise DataError(
            f"{seen}, none is known to name the file or the speaker. Give it with --column file=NAME or "
            "--column speaker=NAME, or add a header row such as file,speaker,gender,age"
        )
    if not header.columns.keys() - set(STRUCTURE):
        raise DataError(
            f"{seen}, none is known to hold a label. Give it with --column gender=NAME or --column age=NAME"
        )


def _rows(path: Path, header: _Header, body: Iterable[Cells]) -> Iterator[Row]:
    titles = {role: header.cells[places[0]] for role, places in header.columns.items()}
    for number, cells in body:
        values = {}
        for role, (place, *rivals) in header.columns.items():
            values[role] = _cell(cells, place)
            if rivals and any(_cell(cells, rival) != values[role] for rival in rivals):
                names = " and ".join(header.cells[column] for column in (place, *rivals))
                raise DataError(
                    f"{path}:{number}: the columns {names} could each be the {role}, and differ; "
                    f"rename one, or choose with --column {role}=NAME"
                )
        if any(values.values()) and values != titles:  # Sheets that were joined repeat the header.
            yield Row(f"{path}:{number}", values)


def _cell(cells: Sequence[str], place: int) -> str:
    return _clean(cells[place]) if place < len(cells) else ""


def _clean(cell: str) -> str:
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell).replace("\u200b", "").replace("\xa0", " ")
    cell = cell.strip()
    return match[1] or match[2] or "" if (match := _KEPT_AS_TEXT.fullmatch(cell)) else cell


def _split_top(lines: Sequence[str], delimiter: str) -> Iterator[Cells]:
    for number, line in enumerate(lines, 1):
        yield number, (_parse_quoted([line], delimiter) or (_split(line, delimiter), 1))[0]


def _split_body(
    path: Path, lines: Sequence[str], delimiter: str, header: _Header, problems: list[str]
) -> Iterator[Cells]:
    width, at = len(header.cells), header.number
    while at < len(lines):
        line, number = lines[at], at + 1
        cells, height = _split(line, delimiter), 1
        if '"' in line:
            parsed = _parse_quoted(lines[at : at + _TALLEST_CELL], delimiter)
            if parsed and not (len(cells) == width and _swallows_cells(parsed[0], delimiter, width)):
                cells, height = parsed
            elif len(cells) != width:
                problems.append(f"{path}:{number}: a quotation mark is not closed, or not doubled inside a quoted cell")
                cells = []
        if "".join(cells[width:]).strip():
            problems.append(
                f"{path}:{number}: {len(cells)} cells under a header of {width}; "
                f"put a cell that holds {delimiter!r} in quotes, or name the extra column"
            )
        yield number, cells
        at += height


def _split(line: str, delimiter: str) -> list[str]:
    """With quotation marks taken for part of the text, as in Common Voice's sentences."""
    cells = line.split(delimiter.strip(" ") or None)
    return [re.sub(r'^"(.*)"$', r"\1", cell.strip()) for cell in cells] if '"' in line else cells


def _parse_quoted(lines: Sequence[str], delimiter: str) -> tuple[list[str], int] | None:
    """The first record, and how many lines it takes; None if its quotation marks break the rules of CSV."""
    reader = csv.reader((line + "\n" for line in lines), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        return next(reader), reader.line_num
    except csv.Error:
        return None


def _swallows_cells(cells: Sequence[str], delimiter: str, width: int) -> bool:
    """Whether two stray quotation marks have paired up, around other cells or whole rows."""
    if delimiter == "\t":
        return any("\t" in cell for cell in cells)
    return any("\n" in cell and cell.count(delimiter) >= width - 1 for cell in cells)


def _read_workbook(path: Path, named: Mapping[str, str], worksheet: str | None) -> tuple[_Header, Iterable[Cells]]:
    from gmmrec.corpus.importers.sheets.workbooks import read_worksheets

    sheets = read_worksheets(path)
    if worksheet is not None and worksheet not in sheets:
        raise DataError(f"{path} has no worksheet {worksheet}, only {', '.join(sheets)}")
    headers = {name: _find_header(rows, named) for name, rows in sheets.items() if worksheet in (None, name)}
    if len(fitting := [name for name, header in headers.items() if len(header.columns) > 1]) > 1:
        raise DataError(f"{path}: the worksheets {', '.join(fitting)} all hold labels; choose one with --worksheet")
    name = max(headers, key=lambda name: headers[name].merit)
    return headers[name], (row for row in sheets[name] if row[0] > headers[name].number)
