"""Each column of a user's sheet is used, refused or named as left out."""

from pathlib import Path

import numpy as np
import pytest
import soundfile

from gmmrec import DataError, read_data
from gmmrec.corpus.inputs.recordings import read_recordings


@pytest.fixture
def prepare(cli, put):
    put({"a.wav": 10, "b.wav": 10})

    def run(sheet, *options, status=0):
        put({"s.csv": sheet})
        return cli("prepare", "s.csv", "-o", "data", "--force", *options, status=status).stderr

    return run


@pytest.mark.parametrize(
    ("titles", "cells"),
    [
        ("start (ms),end (ms)", "1500,9000"),
        ("startMs,end", "1.500E+03,9000"),
        ("Begin Time - msec,End Time - msec", "1500,9000"),
        ("Begin Time - ss.msec,End Time - ss.msec", "1.500,9.000"),
        ("Begin Time - hh:mm:ss.ms,End Time - hh:mm:ss.ms", "00:00:01.500,00:00:09.000"),
        ("start,end", "1500 ms,9 s"),
        ("start [min],stop [min]", "0.025,0.15"),
        ("onset,offset", "1.5,9"),
        ("offset,duration", "1.5,7.5"),
        ("start_s,dur_ms", "1.5,7500"),
        ("From,To", "1.5,9"),
        ("tmin,tmax", "1.5,9"),
        ("st,et", "1.5,9"),
        ("t_start,t_end,duration", "1.5,9,7.5"),
        ("segment start time (seconds),segment end time (seconds)", "1.5,9"),
    ],
)
def test_times_under_any_usual_title(prepare, titles, cells):
    prepare(f"file,speaker,{titles}\na,x,{cells}\n")
    assert [(u.start, u.end) for u in read_data("data")] == [(1.5, 9)]


@pytest.mark.parametrize(
    ("titles", "cells", "message"),
    [
        ("start,end", "0,5000", "put their unit in the columns' titles"),
        ("start (samples),end (samples)", "0,8000", "counts samples"),
        ("start_ms,end_ms", '0,"5,000"', "s.csv:2: 5,000 could have a decimal mark"),
        ("vowel onset,vowel offset", "1,2", "--column start='vowel onset'"),
        ("in,out", "0:01,0:02", "--column end='out'"),
        ("age at onset", "12", "--column age='age at onset'"),
        ("interviewer gender", "f", "--column gender='interviewer gender'"),
        ("channel", "B\na,y,A", "has no channel 2"),
        ("age", "1\nb,y,2", "--column age_group='age'"),
    ],
)
def test_what_could_be_misread_is_refused(prepare, titles, cells, message):
    assert message in prepare(f"file,speaker,{titles}\na,x,{cells}\n", status=1)
    assert not Path("data").exists()


def test_a_stray_segment_past_the_end_is_counted(prepare):
    assert "past the end of their recording: 1 (s.csv:4)" in prepare("file,start,end\na,0,5\na,5,10.4\na,9,30\n")
    assert [u.end for u in read_data("data")] == [5, 10.4]


@pytest.mark.parametrize(
    ("title", "cells", "key", "labels"),
    [
        ("Age at time of recording (years)", "25 50+", "age", "25 50+"),
        ("speakerAgeAtTest", "25 7", "age", "25 7"),
        ("Age (months)", "30 99", "age", "2.5 8.25"),
        ("age group", "<18 60+", "age", "0-17 60+"),
        ("age group", "1 2", "age_group", "1 2"),
        ("AgeCategory", "20 30", "age_group", "20 30"),
        ("age", "young old", "age_group", "young old"),
        ("Sex assigned at birth", "F M", "gender", "f m"),
        ("channel", "landline mobile", "channel", "landline mobile"),
        ("Side", "left right", "side", "left right"),
    ],
)
def test_labels_under_longer_titles_and_in_other_units(prepare, title, cells, key, labels):
    prepare("file,speaker,{}\na,x,{}\nb,y,{}\n".format(title, *cells.split()))
    assert [(u.label(key).text, u.audio.channel) for u in read_data("data")] == [
        (text, None) for text in labels.split()
    ]
    assert Path("data/spk2age").exists() == (key == "age")


def test_small_ages_can_be_confirmed(prepare, table):
    prepare("file,speaker,age\na,x,1\nb,y,2\n", "--column", "age=age")
    assert list(table("data", "age").values()) == [("x", "1"), ("y", "2")]


def test_the_summary_names_what_became_of_every_column(prepare, table):
    header = "file,speaker,age,Age at onset,Diagnosis,dur,Notes,spare,,secret,sex"
    options = "--column", "secret=", "--column", "gender="
    said = prepare(f"{header}\na,x,30,20,vocal nodules,1,fine,,7,1,f\nb,y,40,,none,,ok,,8,2,m\n", *options)
    fates = [" ".join(line.split()) for line in said.splitlines() if line.startswith("  ")]
    assert fates == [
        "file the recordings", "speaker the speakers", "age the label age", "Age at onset the label age_at_onset",
        "Diagnosis the label diagnosis", "dur the label dur_label",
        "Notes left out as free text (--column notes=NAME keeps it)", "spare left out: it is empty",
        "column 9 left out: it has no title", "secret left out, as asked", "sex left out, as asked",
    ]  # fmt: skip
    assert "warning" not in said
    assert list(table("data", "diagnosis", "age_at_onset").values()) == [
        ("x", "vocal_nodules", "20"),
        ("y", "none", ""),
    ]
    assert len(list(Path("data").glob("spk2*"))) == 5


def test_rows_that_differ_only_in_a_further_column(prepare, table):
    assert "but for rater" in prepare("file,speaker,age,rater\na,x,30,1\na,x,30,2\nb,y,40,1\n")
    assert list(table("data", "age", "rater").values()) == [("x", "30", ""), ("y", "40", "1")]


@pytest.mark.parametrize("sheet", ["file,speaker\na,x\nb,y\n", "File name\na.wav\nb.wav\n"])
def test_a_sheet_needs_no_labels(prepare, sheet):
    prepare(sheet)
    assert [Path(u.audio.path).name for u in read_data("data")] == ["a.wav", "b.wav"]


@pytest.mark.parametrize("sides", ["A B", "1 2", "0 1", "left Right"])
def test_a_row_for_each_side_of_a_call(prepare, sides):
    soundfile.write("call.sph", np.zeros((80, 2)), 8000, "ULAW", format="NIST")
    first, second = sides.split()
    prepare(f"file,channel,speaker\ncall,{second},x\ncall,{first},y\na,{second},z\n")
    assert [(u.id, u.audio.channel) for u in read_data("data")] == [("x-call-ch2", 2), ("y-call-ch1", 1), ("z-a", None)]


def test_the_sides_of_a_call_are_two_people_even_if_unnamed(prepare):
    soundfile.write("call.wav", np.zeros((80, 2)), 8000)
    prepare("id,file,channel\n7,call,A\n7,call,B\n")
    assert [u.speaker for u in read_data("data")] == ["7-ch1", "7-ch2"]


@pytest.mark.parametrize("title", ["video_id", "Sitzung"])
def test_an_age_goes_with_its_folder(prepare, put, table, title):
    put({f"wav/{name}/1.wav": b"" for name in ("x/v1", "x/v2", "x/v3", "y/v1", "y/v9")})
    prepare(f"speaker,{title},sex,age\nx,v1,f,25\nx,v2,f,43\nx,v3,f,\ny,v1,m,50\ny,gone,m,50\n", "--audio", "wav")
    assert list(table("data").values()) == [
        ("x", "f", "25"), ("x", "f", "43"), ("x", "f", ""), ("y", "m", "50"), ("y", "m", ""),
    ]  # fmt: skip


def test_a_row_may_name_a_folder_of_files(prepare, put, table):
    put({f"wav/{name}.wav": b"" for name in ("s1/1", "s1/2", "s2/1")})
    prepare("path,speaker,age\nwav/s1,x,25\nwav\\s2\\,x,26\n")
    assert sorted(age for _, age in table("data", "age").values()) == ["25", "25", "26"]


@pytest.mark.parametrize(
    ("title", "cells"), [("Age (months)", [30, 99]), ("age group", [1, 2]), ("age", [2, 3]), ("channel", "AB")]
)
def test_a_table_in_memory_is_not_misread_either(title, cells):
    with pytest.raises(DataError, match=r"let gmmrec\.prepare read"):
        read_recordings({"file": ["a.wav", "b.wav"], title: list(cells)})


@pytest.mark.parametrize(("title", "cell"), [("started_at", "2"), ("segment", "2-9"), ("where", "0:02 - 0:09")])
def test_what_may_mark_a_segment_is_no_plain_label(prepare, title, cell):
    assert f"--column {title}=" in prepare(f"file,speaker,{title}\na,x,{cell}\n", status=1)
    prepare(f"file,speaker,{title}\na,x,{cell}\n", "--column", f"{title}={title}")
    with pytest.raises(DataError, match="looks like a time"):
        read_recordings({"file": ["a.wav"], title: [cell]})


def test_other_ranges_are_labels_and_an_end_may_be_kaldis(prepare):
    prepare("file,speaker,income,start,end\na,x,20-29,2,-1\n")
    assert [(u.start, u.end, u.label("income").text) for u in read_data("data")] == [(2, 10, "20-29")]
    assert read_recordings({"file": ["a.wav"], "income": ["20-29"], "age_years": [2]})[0].label("age").text == "2"
