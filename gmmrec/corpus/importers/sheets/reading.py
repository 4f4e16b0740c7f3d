"""Reading label sheets: CSV, TSV, xlsx and JSON, as people save them."""

import csv
import logging
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from gmmrec.corpus.importers.sheets.columns import ROLES, find_columns
from gmmrec.corpus.importers.sheets.records import is_json, read_records
from gmmrec.corpus.labels import label_kind
from gmmrec.corpus.paths import AUDIO_SUFFIXES
from gmmrec.errors import DataError, raise_problems
from gmmrec.formats.text import decode_file

_WORKBOOKS = (".xlsx", ".xlsm")
SHEET_SUFFIXES = (".csv", ".tsv", *_WORKBOOKS)
HEADER_WITHIN = 50  # Rows that are not empty.

_DELIMITERS = ("\t", ";", ",", "|", " ")
_TALLEST_CELL = 500  # Lines.
_KEPT_AS_TEXT = re.compile(r"""="(.*)"|'([0-9]+)""")  # How a spreadsheet is told to keep an id's zeros.
_CODE_PAGES = {"sloppy-windows-1252": "Windows-1252", "macroman": "Mac Roman"}

Cells = tuple[int, Sequence[str]]  # A row's number, and its cells.

logger = logging.getLogger(__name__)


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


class Table(NamedTuple):
    path: Path
    where: str  # Of the header.
    titles: Sequence[str]
    columns: dict[str, list[int]]  # By role; see `find_columns`.
    body: Iterable[Cells]  # It can be read once.

    def rows(self, columns: Mapping[str, Sequence[int]]) -> list[Row]:
        if not (rows := list(_rows(self, columns))):
            raise DataError(f"{self.where}: no rows below the header")
        return rows


def read_sheet(
    path: Path, named: Mapping[str, str] | None = None, encoding: str | None = None, worksheet: str | None = None
) -> list[Row]:
    """The cells of the columns that have a role, as they stand."""
    table = read_table(path, named or {}, encoding, worksheet)
    return table.rows(table.columns)


def read_table(
    path: Path, named: Mapping[str, str], encoding: str | None = None, worksheet: str | None = None
) -> Table:
    """The header is the row that names most of the columns that we look for."""
    if path.suffix.lower() in (".xls", ".ods", ".numbers", ".xlsb"):
        raise DataError(f"{path}: {path.suffix} files are not read; save the sheet as xlsx or CSV")
    if path.suffix.lower() in _WORKBOOKS:
        header, body = _read_workbook(path, named, worksheet)
    elif is_json(text := _read_text(path, encoding)):
        titles, body = read_records(path, text)
        header = _Header(1, titles, find_columns(titles, named))
    else:
        lines = text.split("\n")
        delimiter, header = _find_delimiter(lines, named)
        body = _split_body(path, lines, delimiter, header)
    _check_header(path, header, named)
    return Table(path, f"{path}:{header.number}", header.cells, header.columns, body)


def peek_at_sheet(path: Path, named: Mapping[str, str], encoding: str | None) -> list[Row]:
    """The rows of a file that may be no sheet at all: none if so, and without a word on its encoding."""
    try:
        is_text = path.suffix.lower() not in _WORKBOOKS
        return read_sheet(path, named, encoding or (decode_file(path)[1] if is_text else None))
    except DataError:
        return []


def _read_text(path: Path, encoding: str | None) -> str:
    text, codec = decode_file(path, encoding)
    if not encoding and not codec.startswith("utf"):
        word = re.search(r"\w{0,20}[^\0-\x7f]\w{0,20}", text)
        logger.warning(
            "%s is not UTF-8, so %s is assumed, which gives %r. If that is garbled, name the code page: "
            "--encoding cp1250 for Central European, or cp1251 for Cyrillic",
            path, _CODE_PAGES.get(codec, codec), word and word[0],
        )  # fmt: skip
    return text


def _find_delimiter(lines: Sequence[str], named: Mapping[str, str]) -> tuple[str, _Header]:
    *marks, space = _DELIMITERS
    options = {mark: _find_header(_split_top(lines, mark), named) for mark in _DELIMITERS}
    top = list(islice(filter(str.strip, lines), HEADER_WITHIN))
    # Spaces come last, since they would also find column names among the words of a title. A mark that is neither
    # in a header nor in most lines is only part of some remark.
    dividing = [
        mark
        for mark in marks
        if len(options[mark].cells) > 1 and (options[mark].columns or 2 * sum(mark in line for line in top) > len(top))
    ]
    if not dividing and options["\t"].columns and options["\t"].number == options[space].number:
        dividing = ["\t"]  # One column, whose title and names may hold spaces.
    delimiter = max(dividing, key=lambda mark: options[mark].merit, default=space)
    return delimiter, options[delimiter]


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


def _rows(table: Table, columns: Mapping[str, Sequence[int]]) -> Iterator[Row]:
    titles = {role: table.titles[places[0]] for role, places in columns.items()}
    for number, cells in table.body:
        values = {}
        for role, (place, *rivals) in columns.items():
            values[role] = _cell(cells, place)
            if rivals and any(_cell(cells, rival) != values[role] for rival in rivals):
                names = " and ".join(table.titles[column] for column in (place, *rivals))
                raise DataError(
                    f"{table.path}:{number}: the columns {names} could each be the {role}, and differ; "
                    f"rename one, or choose with --column {role}=NAME"
                )
        if any(values.values()) and values != titles:  # Sheets that were joined repeat the header.
            yield Row(f"{table.path}:{number}", values)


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


def _split_body(path: Path, lines: Sequence[str], delimiter: str, header: _Header) -> Iterator[Cells]:
    width, at, problems = len(header.cells), header.number, []
    last_is_spare = header.cells[-1] and not any(width - 1 in header.columns.get(role, ()) for role in ROLES)
    while at < len(lines):
        line, number = lines[at], at + 1
        cells, height, is_whole = _split(line, delimiter), 1, True
        if '"' in line:
            parsed = _parse_quoted(lines[at : at + _TALLEST_CELL], delimiter)
            if parsed and not (len(cells) == width and _swallows_cells(parsed[0], delimiter, width)):
                cells, height = parsed
            else:
                is_whole = len(cells) == width
        if last_is_spare and "".join(cells[width:]).strip() and _is_remark(cells, width):
            cells = [*cells[: width - 1], delimiter.join(cells[width - 1 :])]
        elif not is_whole:
            problems.append(f"{path}:{number}: a quotation mark is not closed, or not doubled inside a quoted cell")
        elif "".join(cells[width:]).strip():
            problems.append(
                f"{path}:{number}: {len(cells)} cells under a header of {width}; "
                f"put a cell that holds {delimiter!r} in quotes, or name the extra column"
            )
        yield number, cells
        at += height
    raise_problems(problems)


def _is_remark(cells: Sequence[str], width: int) -> bool:
    """Whether the surplus cells are free text in the last column, and not the sign of an earlier cell cut in two.

    That would push another column's cell into the last: a blank, a number, a gender or a file's name.
    """
    first = cells[width - 1].strip()
    if not first or '"' in "".join(cells[: width - 1]):
        return False
    is_number = re.fullmatch(r"[0-9:.+-]+", first)
    return not (is_number or label_kind([first]) == "gender" or Path(first).suffix.lower() in AUDIO_SUFFIXES)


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
