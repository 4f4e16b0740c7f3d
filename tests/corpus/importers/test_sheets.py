import csv
import io
import json
import tempfile
import zipfile
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gmmrec import DataError
from gmmrec.corpus.importers.sheets import workbooks
from gmmrec.corpus.importers.sheets.reading import read_sheet

CLEAN = "file,speaker,gender,age\nJosé a.wav,007,f,27.5\nb.wav,010,m,61\n"
ROWS = [
    {"file": "José a.wav", "speaker": "007", "gender": "f", "age": "27.5"},
    {"file": "b.wav", "speaker": "010", "gender": "m", "age": "61"},
]


def cells(name="s.csv", **options):
    return [row.cells for row in read_sheet(Path(name), **options)]


def cells_of(content, **options):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "s.csv").write_bytes(content)
        return cells(f"{folder}/s.csv", **options)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n,,,\r\n\r\n"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r").encode("mac_roman"),
        "Speaker age and gender, by file\nSpeaker:,all\n\n" + CLEAN,
        CLEAN.replace("\n", ",,,\n"),
        CLEAN.replace(",", " , ").replace("é", "e\u0301"),
        CLEAN.replace("007", '"=""007"""').replace("010", "'010"),
        CLEAN.replace("file,speaker,gender,age", "File Name,Speaker_ID,SEX (M/F),Age (years)"),
        CLEAN.replace("b.wav", "file,speaker,gender,age\nb.wav"),
        CLEAN.replace("age", "age,remark").replace("61", '61,hoarse, he says, "since May'),
        CLEAN.replace(",", " ").replace("José a.wav", '"José a.wav"').replace("age", "age note")[:-1]
        + " at home, late",
        json.dumps(ROWS),
        json.dumps({"version": 1, "files": ROWS}, indent=1).replace('"61"', "61"),
        "\n".join(map(json.dumps, ROWS)),
        json.dumps(
            {row["file"]: {"speaker": {"id": row["speaker"], "sex": row["gender"]}, "age": row["age"]} for row in ROWS}
        ),
        CLEAN.replace(",", " ").replace("José a.wav", '"José a.wav"'),
    ],
)
def test_a_sheet_as_people_save_it(put, content):
    put({"s.csv": content})
    assert cells() == ROWS


@pytest.mark.parametrize("delimiter", ["\t", ","])
def test_stray_quotes_swallow_no_rows(put, delimiter):
    lines = ["path|sentence|age", 'a|"Stop|20', "b|Go|30", 'c|Now"|40', 'd|"Oh" he said|50', 'e|"|60']
    put({"s.csv": "\n".join(lines).replace("|", delimiter)})
    assert [(row["file"], row["age"]) for row in cells()] == list(
        zip("abcde", ("20", "30", "40", "50", "60"), strict=True)
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("file,age\n\na,27,5\n", "s.csv:3: 3 cells under a header of 2"),
        ('file,age,note\na,"27\n', "s.csv:2: a quotation mark is not closed"),
        ("file,sex,gender\na,f,f\nb,f,m\n", "s.csv:3: the columns sex and gender could each be"),
        ("a.wav,f,27\nb.wav,m,30\n", "add a header row"),
        ("file,age,note\na,27,5,hoarse\n", "s.csv:2: 4 cells under a header of 3"),
        ("file,speaker,sex,note\na,Lee, Ann,f,hoarse\n", "s.csv:2: 5 cells under a header of 4"),
        ('{"a": {"age": 30},\n"b": {"age": 31,}}', "s.csv:2: not valid JSON"),
        ('{"a": {"age": 30}, "a": {"age": 31}}', "a is given twice"),
        pytest.param('{"a":' * 5000 + "1" + "}" * 5000, "nested too deeply", id="deep"),
        ("file,age\n", "no rows below the header"),
        ("\n", "empty"),
    ],
)
def test_an_ambiguous_sheet_is_refused_with_the_cause(put, content, message):
    put({"s.csv": content})
    with pytest.raises(DataError, match=message):
        cells()


def test_options_name_columns_and_the_encoding(put):
    put({"s.csv": "Nahrávka;Roků;age;Kraj\nŘíha;30;1;Brno\n".encode("cp1250")})
    named = {"file": "nahravka", "age": "Roků", "region": "kraj"}
    assert cells(named=named, encoding="cp1250") == [{"file": "Říha", "age": "30", "region": "Brno"}]
    with pytest.raises(DataError, match="none is called Years"):
        cells(named=named | {"age": "Years"}, encoding="cp1250")


def test_a_code_page_that_is_assumed_is_named(put, caplog):
    put({"s.csv": "file;age\nŘíha;30\n".encode("cp1250")})
    assert cells(encoding="cp1250")
    assert not caplog.text
    assert cells()
    assert all(words in caplog.text for words in ("Windows-1252 is assumed", "'Øíha'", "--encoding cp1250"))


def test_a_json_record_knows_its_line(put):
    put({"s.json": '{\n"a": {"note": "} {", "age": 30},\n\n"b": {\n"age": null}}'})
    assert read_sheet(Path("s.json")) == [("s.json:2", {"id": "a", "age": "30"}), ("s.json:4", {"id": "b", "age": ""})]


def test_a_workbook_reads_as_it_is_shown(monkeypatch):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("labels")
    for row in (["Voices"], [], list(ROWS[0]), ["José a.wav", 7, "f", 27.5], ["b.wav", "010", "m", 61.0]):
        sheet.append(row)
    sheet["B4"].number_format = "000"
    book.save("s.xlsx")
    assert cells("s.xlsx") == ROWS
    assert read_sheet(Path("s.xlsx"))[0].where == "s.xlsx:4"
    book.copy_worksheet(sheet)
    book.save("s.xlsx")
    with pytest.raises(DataError, match="--worksheet"):
        cells("s.xlsx")
    assert cells("s.xlsx", worksheet="labels") == ROWS
    monkeypatch.setattr(workbooks, "MAX_WORKBOOK_BYTES", 1000)
    with pytest.raises(DataError, match="limit"):
        cells("s.xlsx")


def test_what_is_no_workbook_is_refused():
    zipfile.ZipFile("s.xlsx", "w").close()
    with pytest.raises(DataError, match="not a readable xlsx"):
        cells("s.xlsx")
    with pytest.raises(DataError, match="save the sheet as xlsx"):
        cells("s.xls")


words = st.text('ab1 ,;"é', max_size=6).map(lambda text: f"x{text}y")


@given(
    st.lists(st.tuples(words, st.text('ab ,;"', max_size=6) | st.just("two\nlines"), words), min_size=1, max_size=5),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_whatever_the_csv_module_writes_is_read_back(rows, delimiter, quoting):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows([("file", "note", "age"), *rows])
    assert cells_of(text.getvalue().encode()) == [{"file": file, "age": age} for file, _, age in rows]


@given(st.binary(max_size=30) | st.text('a,;"\t\n ', max_size=30).map(str.encode))
def test_any_body_gives_rows_or_a_clear_error(body):
    try:
        assert all(row.keys() == {"file", "age"} for row in cells_of(b"file,age\n" + body))
    except DataError as error:
        assert "s.csv" in str(error)
