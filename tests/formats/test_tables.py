import csv

import pytest

from gmmrec.formats.tables import csv_line, markdown_table, plain_table


@pytest.mark.parametrize("text", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t=1", "\r=1", "a;=1", '"=1'])
@pytest.mark.parametrize("separator", [",", ";"])
def test_text_never_becomes_a_formula(text, separator):
    for cell in next(csv.reader([csv_line(["id", text])], delimiter=separator)):
        assert cell.strip()[:1] not in ("=", "+", "-", "@")


def test_numbers_and_ordinary_text_are_left_alone():
    assert csv_line(["a,b", -1.5, None, "9-15"]) == '"a,b",-1.5,,9-15'


def test_text_cannot_steer_a_terminal_or_break_a_table():
    assert plain_table(["id", "n"], [["\x1b[2J\n", 10], ["b", 2]]) == "id          n\n\\x1b[2J\\n  10\nb           2"
    assert markdown_table(["id"], [["a|<b>"]]).endswith("| a\\|\\<b> |")
