from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gmmrec import DataError
from gmmrec.corpus.labels import Age, label_kind, parse_age, parse_gender
from gmmrec.corpus.task import builtin_groupings, find_grouping


def test_genders():
    assert {parse_gender(text) for text in ("F", "Female", "woman", "female_feminine")} == {"f"}
    assert {parse_gender(text) for text in ("m", "MALE", "Man", "male_masculine")} == {"m"}


@pytest.mark.parametrize("text", ["", "famale", "other", "non-binary", "1", "w"])
def test_no_gender_is_guessed(text):
    with pytest.raises(ValueError, match="not f or m"):
        parse_gender(text)


def test_ages():
    exact = ("27.5", "27,5", "27.5 years", "2.75E+01", "\uff12\uff17.5")
    assert {parse_age(text) for text in exact} == {Age(27.5, 27.5)}
    assert {parse_age(text) for text in ("fourties", "Forties", "40s", "40-49", "40 \u2013 49")} == {Age(40, 49)}


@pytest.mark.parametrize("text", ["", "0", "1234", "1,234", "-3", "nan", "inf", "30-20", "about 30", "130+", "27½"])
def test_no_age_is_guessed(text):
    with pytest.raises(ValueError, match="age"):
        parse_age(text)


@pytest.mark.parametrize(
    ("texts", "age", "middle"),
    [
        ("50+|50 +|50+ years|>=50|\u2265 50|50 and over|50 years or older|>49|Over 49|50_plus", Age(50, 120), 65),
        ("85+", Age(85, 120), 90),
        ("<18|under 18|under_18|<=17|17 and under|up to 17 years", Age(0, 17), 8.5),
    ],
)
def test_open_ended_ranges(texts, age, middle):
    assert {parse_age(text) for text in texts.split("|")} == {age}
    assert (age.middle, age.exact) == (middle, False)


def test_a_grouping_may_be_open_ended(put):
    put({"g.txt": "minor age<18\nadult age=18-59\nsenior age=60+\n"})
    task = find_grouping("g.txt")
    assert [task.classify(None, parse_age(age), {}) for age in ("17.9", "60", "70+", "50+")] == [0, 2, 2, -1]
    assert task.middle_ages == [8.5, 38.5, 70]


def test_every_decade_of_common_voice_has_a_class():
    task = find_grouping("decades")
    words = ["teens", "twenties", "thirties", "fourties", "fifties", "sixties", "seventies", "eighties", "nineties"]
    assert [task.classify(None, parse_age(word), {}) for word in words] == [0, 1, 2, 3, 4, 5, 6, 6, 6]


@given(st.text("0123456789.,-e+ sy<>=", max_size=8))
def test_an_age_is_possible_and_reads_back(text):
    try:
        age = parse_age(text)
    except ValueError:
        return
    assert age.low <= age.high <= 120
    assert parse_age(str(age)) == pytest.approx(age, rel=1e-5)


@pytest.mark.parametrize(
    ("names", "kind"),
    [
        ("Female male famale", "gender"),
        ("twenties 30-39", "age"),
        ("1 2 3", "class"),
        ("men women boys girls", "class"),
    ],
)
def test_the_kind_of_unnamed_labels(names, kind):
    assert label_kind(names.split()) == kind


@pytest.mark.parametrize(("age", "label"), [(6, "young"), (30.9, "young"), (31, "middle"), (56, "old"), (90, "old")])
def test_an_age_joins_its_group_or_the_nearest(age, label):
    task = find_grouping("age25")
    assert task.labels[task.classify(None, Age(age, age), {})] == label


def test_the_groupings_are_also_under_lists():
    folder = Path(__file__).parents[2] / "lists" / "groupings"
    assert len(builtin_groupings()) == 6
    assert all(find_grouping(folder / f"{name}.txt") == find_grouping(name) for name in builtin_groupings())


def test_a_users_grouping(put):
    put({"g.txt": "\ufeff# mine\r\nkids\tage=3-12\r\n\r\nirish Age=13-99 gender=Female accent=cork,dublin # two\r\n"})
    task = find_grouping("g.txt")
    assert task.keys == ["age", "gender", "accent"]
    assert [task.classify("f", Age(40, 40), {"accent": town}) for town in ("cork", "york")] == [1, -1]


@pytest.mark.parametrize("line", ["b age=30-50", "b 31-50", "b age=31-500", "a age=31-50", "b gender=x"])
def test_a_faulty_grouping_is_refused_with_its_line(put, line):
    put({"g.txt": f"a age=1-30\n\n{line}"})
    with pytest.raises(DataError, match=r"g\.txt:3: "):
        find_grouping("g.txt")
