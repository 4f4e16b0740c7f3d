"""Three importers on real files; the others on mock-ups of their documented layouts."""

from pathlib import Path

import numpy as np
import pytest

from gmmrec import read_data
from gmmrec.audio.reading import Reader
from gmmrec.corpus.datadir.validation import validate
from recipes.common.selection import labelled

SPLITS = Path(__file__).parents[3] / "lists" / "splits"


@pytest.mark.parametrize(
    ("source", "ours", "count"),
    [
        ("speechocean762", "speechocean762", 8),
        ("speechocean762/test", "speechocean762", 4),
        ("CREMA-D", "cremad", 7),
        ("CREMA-D/VideoDemographics.csv", "cremad", 7),
        ("speech-accent-archive", "saa", 4),
    ],
)
def test_real_corpora_get_the_ids_and_labels_of_our_splits(cli, shared, table, source, ours, count):
    cli("prepare", shared / "as-distributed" / source, "-o", "data")
    found = validate("data", jobs=1)
    assert (found.census.utterances, found.problems) == (count, [])
    known = {row for part in ("train", "dev", "test") for row in table(shared / "corpora" / ours / part).values()}
    both = {row for row in table("data").values() if row[0] in {speaker for speaker, *_ in known}}
    assert both
    assert both <= known


@pytest.mark.parametrize("corpus", ["saa", "cremad", "speechocean762"])
def test_our_lists_give_our_splits(cli, shared, table, corpus):
    parts = [shared / "corpora" / corpus / part for part in ("train", "dev", "test")]
    assert "warning" not in cli("split", *parts, "--ids", SPLITS / corpus, "-o", "out").stderr
    assert [table(f"out/{part.name}") for part in parts] == [table(part) for part in parts]


def test_common_voice(cli, put, table):
    rows = [
        "client_id|path|sentence|up_votes|age|gender|accents",
        f'{"ab" * 64}|1.mp3|"Stop, he said|2|fourties|female_feminine|',
        'b|2.mp3|It is 5"|2|teens|male|',
        "b|3.mp3|Later|2|twenties|male_masculine|",
        "c|4.mp3|Who|2||do_not_wish_to_say|",
    ]
    put({"cv-corpus/en/validated.tsv": "\n".join(rows).replace("|", "\t")})
    put({f"cv-corpus/en/clips/{number}.mp3": b"" for number in range(1, 6)})
    cli("prepare", "cv-corpus", "-o", "data")
    assert sorted(table("data").values()) == [
        ("cv-" + "ab" * 10, "f", "40-49"), ("cv-b", "m", "13-19"), ("cv-b", "m", "20-29"), ("cv-c", "", ""),
    ]  # fmt: skip


@pytest.mark.parametrize("case", [str.upper, str.lower])
def test_timit(cli, put, table, case):
    speakers = """; ID  Sex DR Use  RecDate   BirthDate  Ht    Race Edu
        AAA0  M  6  TRN  03/03/86  03/04/60  5'11"  WHT  BS
        BBB0  F  1  TST  02/20/86  ??/??/??  5'4"   ???  ??  a comment"""
    names = ["TRAIN/DR6/MAAA0/SA1.WAV", "TRAIN/DR6/MAAA0/SA1.WAV.wav", "TEST/DR1/FBBB0/SA1.WAV"]
    put({case("cd/TIMIT/DOC/SPKRINFO.TXT"): speakers} | {case(f"cd/TIMIT/{name}"): b"" for name in names})
    cli("prepare", case("cd"), "-o", "data")
    assert table("data", "gender", "age", "part") == {
        "timit-maaa0-sa1": ("timit-maaa0", "m", "25", "train"),
        "timit-fbbb0-sa1": ("timit-fbbb0", "f", "", "test"),
    }


@pytest.mark.parametrize(("table_at", "age"), [("SPKRINFO.TXT", "25"), ("data/DOC/SPKRINFO.TXT", "25"), ("lost", None)])
def test_timit_under_data_and_only_as_converted_copies(cli, put, table_at, age):
    put({f"t/{table_at}": "AAA0 M 6 TRN 03/03/86 03/04/60", "t/test_data.csv": "index,filename\n1,SA1.WAV.wav"})
    put({"t/data/TRAIN/DR6/MAAA0/SA1.WAV.wav": b"", "t/data/TRAIN/DR6/MAAA0/SA1.PHN": b""})
    cli("prepare", "t", "-o", "data")
    (found,) = read_data("data")
    assert (found.id, found.label("gender").text) == ("timit-maaa0-sa1", "m")
    assert (found.label("age") and found.label("age").text) == age


@pytest.mark.parametrize("source", ["v", "v/speaker-info.txt", "v/wav48"])
@pytest.mark.parametrize(("p", "ending"), [("", ".wav"), ("p", "_mic1.flac")])
def test_vctk(cli, put, table, source, p, ending):
    rows = (
        f"{p}901  25  F    English    Kent\n{p}902  50  M    American  New  Jersey (mic2 lost, sadly)\ns5 22 F British"
    )
    put({"v/speaker-info.txt": f"ID  AGE  GENDER  ACCENTS  REGION COMMENTS \n{rows}"})
    put({f"v/wav48/{name}/{name}_001{ending}": b"" for name in ("p901", "p902", "s5")})
    cli("prepare", source, "-o", "data")
    assert list(table("data", "gender", "age", "accent").values()) == [
        ("p901", "f", "25", "English"), ("p902", "m", "50", "American"), ("s5", "f", "22", "British"),
    ]  # fmt: skip


@pytest.mark.parametrize(("source", "count"), [("l", 2), ("l/LibriSpeech/dev-clean", 1)])
def test_librispeech(cli, put, table, source, count):
    rows = (
        "; A comment\n;ID  |SEX| SUBSET |MINUTES| NAME\n7  | F | dev-clean | 8.0 | A B\n90 | M | test-other | 5 | |x|y"
    )
    put({"l/LibriSpeech/SPEAKERS.TXT": rows})
    put({f"l/LibriSpeech/{name}": b"" for name in ("dev-clean/7/90/7-90-0000.flac", "test-other/90/7/90-7-0001.flac")})
    cli("prepare", source, "-o", "data")
    expected = [("ls-7-90-0000", ("ls-7", "f", "dev-clean")), ("ls-90-7-0001", ("ls-90", "m", "test-other"))]
    assert list(table("data", "gender", "part").items()) == expected[:count]


def test_voxceleb(cli, put, table):
    put({"v/vox1_meta.csv": "VoxCeleb1 ID\tVGGFace1 ID\tGender\tNationality\tSet\nid19001\tA_B\tf\tNew Zealand\tdev\n"})
    put({"v/vox2_meta.csv": "VoxCeleb2 ID ,VGGFace2 ID ,Gender ,Set \r\nid09002 ,n000001 ,m ,test \r\n"})
    put(
        {
            f"v/{name}": b""
            for name in ("wav/id19001/-a/00001.wav", "wav/id19001/b/00001.wav", "aac/id09002/-a/00001.m4a")
        }
    )
    assert "gives no ages" in cli("prepare", "v", "-o", "data").stderr
    put({"v/more.csv": 'Name,video_id,description,VoxCeleb_ID,speaker_age\nA B,-a,"two\nlines",id19001,31.0\n'})
    cli("prepare", "v", "-o", "data", "--force")
    assert list(table("data", "gender", "age", "part").values()) == [
        ("id09002", "m", "", "test"), ("id19001", "f", "31", "dev"), ("id19001", "f", "", "dev"),
    ]  # fmt: skip


@pytest.mark.parametrize("source", ["a", "a/data", "a/data/audioMNIST_meta.txt"])
def test_audiomnist(cli, put, table, source):
    meta = '{"01": {"age": 30, "gender": "male", "native speaker": "no"}, "02": {"age": "1234", "gender": "female"}}'
    put(
        {"a/data/audioMNIST_meta.txt": meta, "a/data/01/2_01_0.wav": b"", "a/data/02/1_02_1.wav": b"", "a/models/x": ""}
    )
    cli("prepare", source, "-o", "data")
    assert list(table("data", "gender", "age", "digit").values()) == [
        ("am-01", "m", "30", "2"),
        ("am-02", "f", "", "1"),
    ]


def test_agender(cli, put, table):
    samples = np.array([0, 16384, -8192], "<i2")
    for name, line in (("train", "1001/1/a11001s1.raw 1 1001 9 x"), ("devel", "1002/2/a11002s1.raw 6 1002 70 f")):
        put({f"ag/trainSampleList_{name}.txt": f"wav_traindevel/{line}\r\n"})
        put({f"ag/wav_traindevel/{line.split()[0]}": samples.tobytes()})
    cli("prepare", "ag", "-o", "data")
    rows = [("ag-1001", "", "9", "1", "train"), ("ag-1002", "f", "70", "6", "dev")]
    assert list(table("data", "gender", "age", "class", "part").values()) == rows
    assert Reader(8000, pytest.fail).samples(read_data("data")[0].audio).tolist() == [0, 0.5, -0.25]


def test_elsdsr(cli, put, table):
    put({"e/train/FAML_Sa.wav": b"", "e/test/FAML_Sr3.wav": b"", "e/train/MXYZ_Sa.wav": b""})
    assert "speaker,age" in cli("prepare", "e", "-o", "data").stderr
    put({"e/ages.csv": "Speaker ID,Age\nFAML,20\nMXYZ,30\n"})
    cli("prepare", "e", "-o", "data", "--force")
    assert list(table("data").values()) == [("elsdsr-FAML", "f", "20")] * 2 + [("elsdsr-MXYZ", "m", "30")]


@pytest.mark.parametrize("case", [str.upper, str.lower])
def test_speechdat(cli, put, table, case):
    for name, speaker, words in (
        ("A30001S1", "SCD: 000017\nSEX: F\nAGE: 34", "LBO: 0,4000,8000,příliš, žluťoučký"),
        ("A30001S2", "SCD: 000017\nSEX: F\nAGE: 34", "LBO: 0,4000,8000,kůň\nEXT: úpěl [int]"),
        ("A30002S1", "SEX: M\nAGE: 0", "LBO: 0,,8000,[sta] ódy"),
        ("A30002I1", "SEX: M\nAGE: 0", "LBO: 0,,8000,pět"),
    ):
        label = f"LHD: SAM, 6.0\nSAM: 8000\nQNT: A-LAW\n{speaker}\nLBD:\nLBR: 0,8000,,,,[read this]\n{words}\nELF:\n"
        stem = f"sd/FIXED3CS/BLOCK00/SES{name[2:6]}/{name}"
        put({case(f"{stem}.CSO"): label.replace("\n", "\r\n").encode("iso8859-2"), case(f"{stem}.CSA"): b"\xaa\x2a"})
    cli("prepare", case("sd"), "-o", "data", "--only", "item=S*")
    assert list(table("data", "gender", "age", "noise").values()) == [
        ("a3cs-000017", "f", "34", "clean"), ("a3cs-000017", "f", "34", "disturbed"),
        ("a3cs-ses0002", "m", "", "disturbed"),
    ]  # fmt: skip
    assert Path("data/utt2noise").is_file()
    (clean,) = labelled(read_data("data"), "noise", "clean".__eq__)
    assert (Reader(8000, pytest.fail).samples(clean.audio) * 32768).tolist() == [32256, -32256]
