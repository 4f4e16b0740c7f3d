"""A list's relative paths lead to its own corpus's files, wherever the user stands."""

import pytest

from gmmrec import DataError, read_data, validate
from gmmrec.audio.reading import Reader
from gmmrec.corpus.inputs.resolving import read_inputs


def paths(data):
    return [utterance.audio.path for utterance in read_data(data)]


@pytest.fixture
def in_another_corpus(put, tmp_path, monkeypatch):
    put({"here/wav/1.wav": 0.1, "here/wav/2.wav": 0.1, "here/1.ark": b"", "there/wav/1.wav": 0.2, "there/1.ark": b""})
    monkeypatch.chdir(tmp_path / "here")


def test_the_nearest_root_is_taken(put, tmp_path, monkeypatch):
    put({"r/c/data/wav.scp": "u x.wav", "elsewhere/x.wav": 0.1})
    monkeypatch.chdir("elsewhere")
    for home in ("elsewhere/x.wav", "r/x.wav", "r/c/x.wav", "r/c/data/x.wav"):
        put({home: 0.1})
        assert paths("../r/c/data") == [str(tmp_path / home)]


@pytest.mark.usefixtures("in_another_corpus")
@pytest.mark.parametrize("listed", ["a wav/1.wav\nb wav/2.wav\n", "b wav/2.wav\n"])
def test_a_missing_file_is_not_taken_from_the_working_directory(put, tmp_path, listed):
    put({"there/wav.scp": listed})
    assert paths("../there")[-1] == str(tmp_path / "there/wav/2.wav")
    assert any("no such file: wav/2.wav" in problem for problem in validate("../there").problems)


@pytest.mark.usefixtures("in_another_corpus")
def test_features_scripts_and_commands_follow_the_same_rule(put, tmp_path):
    put({"there/wav.scp": "a cat wav/1.wav |", "there/feats.scp": "a 1.ark:7", "there/lists/all.scp": "wav/1.wav"})
    (utterance,) = read_data("../there")
    assert utterance.features == f"{tmp_path}/there/1.ark:7"
    assert Reader(8000, pytest.fail, allow_commands=True).measure(utterance.audio).seconds == 0.2
    assert read_inputs(["../there/lists/all.scp"])[0].audio.path == str(tmp_path / "there/wav/1.wav")


def test_a_kaldi_recipe_runs_from_its_own_folder(put, tmp_path):
    put({"data/en/train/split4/1/wav.scp": "a wav/1.wav\nb cat wav/1.wav |", "wav/1.wav": 0.1})
    first, second = read_data("data/en/train/split4/1")
    assert (first.audio.path, second.audio.text) == (str(tmp_path / "wav/1.wav"), "cat wav/1.wav")


def test_two_roots_with_different_files_are_both_named(put):
    put({"data/train/wav.scp": "a wav/1.wav", "wav/1.wav": 0.1, "data/train/wav/1.wav": 0.2})
    with pytest.raises(DataError, match=r"wav/1.wav could be \S+/data/train/wav/1.wav or \S+/wav/1.wav"):
        read_data("data/train")


@pytest.mark.parametrize("standing", ["mine", "."])
def test_a_list_deep_in_another_recipe_does_not_get_this_ones_audio(put, tmp_path, monkeypatch, standing):
    put({"theirs/data/train/split2/1/wav.scp": "a wav/1.wav", "theirs/wav/1.wav": 0.1, f"{standing}/wav/1.wav": 0.2})
    monkeypatch.chdir(standing)
    with pytest.raises(DataError, match=r"could be \S+/theirs/wav/1.wav or"):
        read_data(tmp_path / "theirs/data/train/split2/1")


def test_a_linked_directory_keeps_its_own_audio(put, tmp_path, monkeypatch):
    put({"theirs/data/train/wav.scp": "a wav/1.wav", "theirs/wav/1.wav": 0.1, "mine/wav/1.wav": 0.2})
    (tmp_path / "mine/linked").symlink_to(tmp_path / "theirs/data/train")
    assert paths("mine/linked") == [str(tmp_path / "theirs/wav/1.wav")]
    monkeypatch.chdir("mine")
    with pytest.raises(DataError, match="could be"):
        read_data("linked")
    (tmp_path / "theirs/wav/1.wav").unlink()  # As where a recipe's data lies on another disk.
    assert paths("linked") == [str(tmp_path / "mine/wav/1.wav")]
