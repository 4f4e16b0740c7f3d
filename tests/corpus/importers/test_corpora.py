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
