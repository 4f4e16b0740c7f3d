from pathlib import Path

import pytest

import gmmrec
from gmmrec import read_data
from gmmrec.corpus.utterance import drop_unlabelled


@pytest.fixture
def prepare(cli, put):
    def run(sheet, files, *options, status=0):
        put({"s.csv": sheet} | {f"audio/{name}": b"" for name in files.split()})
        return cli("prepare", "s.csv", "--audio", "audio", "-o", "data", *options, status=status).stderr

    return run


def files_by_speaker():
    return {u.speaker: str(Path(u.audio.path).relative_to(Path("audio").absolute())) for u in read_data("data")}


def test_a_sheet_trains_in_two_commands(cli, put, voices):
    rows = [
        f"{Path(u.audio.path).stem.upper()};{u.speaker};{u.label('gender').text}" for u in read_data(voices / "dev")
    ]
    put({"s.csv": "\n".join(["Recording;Subject;Sex", *rows, f"{voices}/test/audio/test000-1.wav;x;"])})
    cli("prepare", "s.csv", "--audio", voices / "dev", "-o", "data")
    said = cli("train", "data", "--task", "gender", "--mixtures", 1, "--mmi", 0, "-j", 1, "-o", "model").stderr
    assert "1 of 25 utterances have no gender" in said
    assert Path("model").is_file()


def test_unusable_labels_are_counted_and_never_coerced(prepare, table):
    rows = ["a;1;Woman;27,5", "b;2;famale;0", "c;3;other;1234", "d;4;;fourties", "e;1;;", "gone;5;m;30"]
    said = prepare("\n".join(["file;speaker;sex;age", *rows]), "a.wav b.wav c.wav d.wav e.wav extra.wav")
    assert table("data") == {
        "1-a": ("1", "f", "27.5"), "1-e": ("1", "f", "27.5"), "2-b": ("2", "", ""), "3-c": ("3", "", ""),
        "4-d": ("4", "", "40-49"),
    }  # fmt: skip
    assert "2 ('famale' at s.csv:3; 'other' at s.csv:4)" in said
    assert "2 ('0' at s.csv:3; '1234' at s.csv:4)" in said
    assert "blank gender, left without: 1 (s.csv:5)" in said
    assert "audio is not there: 1 ('gone' at s.csv:7)" in said
    assert "extra.wav" in said
    assert len(drop_unlabelled(read_data("data"), ["age"])) == 3


def test_file_names_as_sheets_give_them(prepare):
    rows = ["A,1", "b.WAV,2", "c.mp3,3", r"C:\Users\x\deep\d.wav,4", "7,5", "take.wav,s6", "s7/take,7", "lost/e.wav,8"]
    files = "a.wav B.wav c.flac deep/d.wav 007.wav s6/take.wav s7/take.wav other/e.wav"
    prepare("file,speaker,age\n" + "".join(f"{row},30\n" for row in rows), files)
    assert files_by_speaker() == dict(zip(["1", "2", "3", "4", "5", "s6", "7"], files.split(), strict=False))


def test_a_sheet_of_speakers_finds_the_files_that_start_with_their_ids(prepare):
    files = "x/01.wav 2_a.wav ann-1.wav ann-marie-1.wav"
    prepare("ID,age\n1,20\n2,30\nann,40\nann-marie,50\n", files + " 22_a.wav")
    assert files_by_speaker() == dict(zip(["1", "2", "ann", "ann-marie"], files.split(), strict=True))


def test_a_takes_number_is_not_taken_for_a_speaker(prepare):
    sheet, files = "speaker,age\n1,20\n2,30\n", "1/2.wav 2/1.wav 3/1.wav"
    assert "could belong to 2 or 1" in prepare(sheet, files, status=1)
    assert "3/1.wav" in prepare(sheet, files, "--speaker-pattern", "([^/]+)/[^/]+$")
    assert files_by_speaker() == {"1": "1/2.wav", "2": "2/1.wav"}


def test_an_id_that_recurs_is_the_speakers(prepare, table):
    prepare("id,file,label\nx,a,female\nx,b,female\ny,c,male\n", "a.wav b.wav c.wav")
    assert table("data", "gender") == {"x-a": ("x", "f"), "x-b": ("x", "f"), "y-c": ("y", "m")}


def test_without_speakers_there_is_a_warning_and_a_pattern(prepare, table):
    sheet, files = "file,sex,Region\nx_1,1,north east\nx_2,1,north east\ny_1,2,south\n", "x_1.wav x_2.wav y_1.wav"
    assert "each count as a speaker" in prepare(sheet, files)
    assert "--force" in prepare(sheet, files, status=1)
    options = "--force --speaker-pattern (.)_ --gender-code 1=m --gender-code 2=f --column region=Region --prefix p-"
    assert "warning" not in prepare(sheet, files, *options.split(), "--only", "region=NORTH*")
    assert table("data", "gender", "region") == dict.fromkeys(["p-x_1", "p-x_2"], ("p-x", "m", "north_east"))


def test_segments_and_pieces(prepare, put):
    put({"audio/call.wav": 4})
    sheet = "file;speaker;start;end;age\ncall;a;0:01,5;;30\ncall;a;0;1;30\ncall;b;1;1,5;40\n"
    prepare(sheet, "")
    spans = [("a-call-0001", 0, 1), ("a-call-0002", 1.5, 4), ("b-call", 1, 1.5)]
    assert [(u.id, u.start, u.end) for u in read_data("data")] == spans
    prepare(sheet, "", "--force", "--pieces", 1.2)
    assert [(u.start, u.end) for u in read_data("data")] == [(0, 1), (1.5, 2.75), (2.75, 4), (1, 1.5)]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,x,f\nb,x,m", "s.csv:3: x has gender m, but f at s.csv:2"),
        ("a,x,f\nA.wav,y,f", "is also at s.csv:2, with another speaker or label"),
        ("a,x,f\nb,,f", "s.csv:3: no speaker for b"),
        ("a,x,f\nb,X,f", "is spelt"),
        ("c,x,f", "s.csv:2: c could be 1/c.wav or 2/c.wav"),
        ("z,x,f", "no recordings found"),
    ],
)
def test_a_contradiction_stops_it_with_nothing_written(prepare, rows, message):
    assert message in prepare("file,speaker,sex\n" + rows, "a.wav b.wav 1/c.wav 2/c.wav", status=1)
    assert not Path("data").exists()


def test_a_folder_for_each_class(cli, put, table):
    names = ["Female/01/a.wav", "Female/ann/a.wav", "Female/ann/._a.wav", "male/01/a.wav", "male/a b.MP3"]
    put({f"voices/{name}": b"" for name in names} | {"moods/sad/ann/a.wav": b"", "moods/glad/ann/a.wav": b""})
    cli("prepare", "voices", "-o", "data")
    assert table("data", "gender") == {
        "Female-01-a": ("Female-01", "f"), "ann-a": ("ann", "f"), "male-01-a": ("male-01", "m"), "a_b": ("a_b", "m"),
    }  # fmt: skip
    cli("prepare", "moods", "-o", "more", "--column", "mood")
    assert sorted(table("more", "mood").values()) == [("ann", "glad"), ("ann", "sad")]
    assert "give a label sheet" in cli("prepare", "moods/sad", "-o", "none", status=1).stderr


@pytest.mark.parametrize("sheet", ["c/speakers.txt", "c/meta.json", "labels.csv"])
def test_folders_that_a_sheet_names_are_speakers_not_classes(cli, put, table, sheet):
    text = '{"01": "female", "02": "male"}' if "json" in sheet else "speaker,sex\n01,f\n02,m"
    put({sheet: text, "c/01/a.wav": b"", "c/02/a.wav": b"", "c/README.txt": "each speaker gave age and sex\nin May"})
    put({"c/notes.txt": "Müller".encode("cp1252")})
    assert "warning" not in cli("prepare", "c", "-o", "data").stderr
    assert list(table("data", "gender").values()) == [("01", "f"), ("02", "m")]
    cli("prepare", "c", "-o", "classes", "--layout", "folders", "--column", "class")
    assert [row[1] for row in table("classes", "class").values()] == ["01", "02"]


def test_only_keeps_a_label_however_it_is_spelt(prepare, table):
    sheet = "file,speaker,sex,age\na,a,F,23\nb,b,Female,23.0\nc,c,2,2\nd,d,m,3\n"
    prepare(sheet, "a.wav b.wav c.wav d.wav", "--only", "gender=f", "--gender-code", "2=f")
    assert list(table("data")) == ["a", "b", "c"]
    assert [u.id for u in gmmrec.prepare("s.csv", "aged", only={"age": "23"})] == ["a", "b"]


@pytest.mark.parametrize(("column", "named"), [("id", False), ("speaker", True)])
def test_ids_that_only_name_files_are_not_taken_for_speakers(prepare, column, named):
    prepare(f"{column},age\nann_1,30\nann_2,30\n7,40\n", "ann_1.wav ann_2.wav 007.wav")
    assert [u.speaker_named for u in read_data("data")] == [named] * 3
