from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gmmrec import read_data, split
from gmmrec.corpus.folds import speaker_parts
from gmmrec.corpus.utterance import Utterance


@pytest.fixture(autouse=True)
def data(put):
    takes = [(f"s{speaker}-{take}", f"s{speaker}") for speaker in range(200) for take in range(2)]
    put(
        {
            "d/wav.scp": "".join(f"{name} /audio/{name}.wav\n" for name, _ in takes),
            "d/utt2spk": "".join(f"{name} {speaker}\n" for name, speaker in takes),
            "d/text": "".join(f"{name} said {name}\n" for name, _ in takes),
            "d/spk2gender": "".join(f"s{number} {'fmmm'[number % 4]}\n" for number in range(200)),
            "d/spk2age": "".join(f"s{number} {20 if number < 160 else 70}\n" for number in range(200)),
        }
    )


def test_parts_share_no_speaker_and_are_stratified(cli, table):
    cli("split", "d", "-o", "out")
    whole, parts = table("d"), [table(f"out/{name}") for name in ("train", "dev", "test")]
    assert sorted(row for part in parts for row in part.items()) == sorted(whole.items())
    assert [len(set(part.values())) for part in parts] == [140, 20, 40]
    strata = Counter(row[1:] for row in set(whole.values()))
    for part, share in zip(parts, (0.7, 0.1, 0.2), strict=True):
        counts = Counter(row[1:] for row in set(part.values()))
        assert all(abs(counts[stratum] - share * total) <= 1 for stratum, total in strata.items())
    assert Path("out/dev/text").read_text() == "".join(f"{name} said {name}\n" for name in parts[1])


def test_the_seed_alone_decides(cli, table):
    def test_part(name, seed):
        cli("split", "d", "-o", name, "--parts", "train=0.8,test=0.2", "--seed", seed)
        return table(f"{name}/test")

    first = test_part("a", 1)
    for path in Path("d").iterdir():
        path.write_text("\n".join(reversed(path.read_text().splitlines())))
    assert test_part("b", 1) == first != test_part("c", 2)


def test_each_speaker_is_tested_in_one_fold(cli):
    cli("split", "d", "-o", "out", "--folds", 3)
    folds = [[{u.speaker for u in read_data(f"out/fold{n}/{name}")} for name in ("train", "test")] for n in (1, 2, 3)]
    assert all(len(train ^ test) == 200 for train, test in folds)
    assert sorted(speaker for _, test in folds for speaker in test) == sorted(f"s{n}" for n in range(200))


def test_lists_of_ids(cli, put, table):
    put({"ids/train.txt": "s1\r\ns2-0\r\nabsent\r\n", "ids/test.txt": "s3\n"})
    assert "1 of 3 ids are not in the data" in cli("split", "d", "--ids", "ids", "-o", "out").stderr
    assert list(table("out/train")) == ["s1-0", "s1-1", "s2-0"]
    put({"ids/test.txt": "s2-1\n"})
    assert "the speaker s2 is also in" in cli("split", "d", "--ids", "ids", "-o", "more", status=1).stderr


def test_nothing_is_overwritten(cli, put):
    put({"out/test/wav.scp": "mine x.wav"})
    assert "--force" in cli("split", "d", "-o", "out", status=1).stderr
    assert not Path("out/train").exists()
    assert "is being split" in cli("split", "d", "-o", ".", "--parts", "d=1,e=1", "--force", status=1).stderr


@pytest.mark.parametrize(
    "options",
    ["--parts a=1", "--parts a=1,b=0", "--parts a=1,../b=1", "--parts 8,2", "--folds 1", "--by x", "--folds 2 --ids d"],
)
def test_wrong_usage(cli, options):
    cli("split", "d", "-o", "out", *options.split(), status=2)
    assert not Path("out").exists()


def test_what_would_leak_or_contradict_is_refused(cli, put):
    put({"e/wav.scp": "u /audio/s1-0.wav", "f/wav.scp": "u /x.wav", "f/utt2spk": "u s0", "f/spk2gender": "s0 m"})
    assert "under two speakers" in cli("split", "d", "e", "-o", "out", status=1).stderr
    assert "several people, such as d/s0 and f/s0" in cli("split", "d", "f", "-o", "out", status=1).stderr
    put({"f/utt2gender": "u m"})
    assert "several people, such as d/s0 and f/s0" in cli("split", "d", "f", "-o", "out", status=1).stderr


@given(st.lists(st.integers(1, 50), min_size=2, max_size=5), st.integers(5, 60), st.integers())
def test_every_part_gets_speakers_and_a_speaker_one_part(shares, speakers, seed):
    utterances = [Utterance(str(number), str(number % speakers), None) for number in range(2 * speakers)]
    parts = speaker_parts(utterances, shares, seed).tolist()
    assert parts[:speakers] == parts[speakers:]
    assert set(parts) == set(range(len(shares)))


@pytest.mark.parametrize("how", [["--parts", "a=1,b=1"], ["--folds", 2]])
def test_recordings_whose_speakers_nobody_named_are_not_dealt(cli, put, how):
    names = ["ann_1", "ann_2", "bob_1", "bob_2"]
    rows = "".join(f"{name},{'f' if 'ann' in name else 'm'}\n" for name in names)
    put({f"{name}.wav": 2 + number / 10 for number, name in enumerate(names)} | {"s.csv": f"file,sex\n{rows}"})
    cli("prepare", "s.csv", "--pieces", 1, "--prefix", "p-", "-o", "sheet")
    cli("features", "sheet", "-o", "feats")
    Path("d/utt2spk").unlink()
    for data in ("sheet", "feats", "d"):
        assert "does not say who speaks" in cli("split", data, *how, "-o", "out", status=1).stderr
        assert not Path("out").exists()
        cli("split", data, *how, "--allow-unnamed-speakers", "-o", f"{data}-parts")
    folded = cli("benchmark", "sheet", "--task", "gender", "--system", "gmm", "--folds", 2, "-o", "out", status=1)
    assert "does not say who speaks" in folded.stderr
    cli("prepare", "s.csv", "--speaker-pattern", ".*", "-o", "named")  # Speakers that are called as their files.
    cli("split", "named", *how, "-o", "named-parts")


def test_one_label_to_balance_needs_no_list():
    assert [len(part) for part in split("d", "out", by="gender").values()] == [280, 40, 80]
