import csv
import json
import shutil

import numpy as np
import pytest
import soundfile

import gmmrec
from gmmrec.audio.resampling import resample
from gmmrec.audio.sources import Recording
from gmmrec.corpus.utterance import Utterance


@pytest.fixture
def clip(voices):
    return voices / "test/audio/test001-1.wav"


def lines(result):
    return [json.loads(line) for line in result.stdout.splitlines()]


def test_json_lines_follow_the_contract(cli, clip, gender_model, age_model):
    (gender,) = lines(cli("predict", clip, "--model", gender_model, "--format", "jsonl"))
    assert set(gender) == {"id", "status", "label", "probabilities", "gender", "gender_probability", "speech_seconds"}
    assert (gender["id"], gender["status"], gender["label"], gender["gender"]) == (str(clip), "ok", "m", "m")
    (age,) = lines(cli("predict", "-", "--model", age_model, "--format", "jsonl", stdin=clip.read_bytes()))
    assert set(age) == {"id", "status", "label", "probabilities", "age", "age_low", "age_high", "speech_seconds"}
    assert sum(age["probabilities"].values()) == pytest.approx(1)
    assert age["age_low"] < age["age"] < age["age_high"]


def test_a_batch_goes_on_past_bad_files_in_the_order_given(cli, clip, gender_model, tmp_path):
    soundfile.write(tmp_path / "silent.wav", np.zeros(16000), 8000)
    soundfile.write(tmp_path / "tiny.wav", np.full(50, 0.1), 8000)
    soundfile.write(tmp_path / "empty.wav", np.zeros(0), 8000)
    soundfile.write(tmp_path / "nan.wav", np.full(8000, np.nan), 8000, "FLOAT")
    (tmp_path / "text.wav").write_text("hello")
    inputs = [clip, *(tmp_path / f"{name}.wav" for name in ("silent", "tiny", "empty", "nan", "text", "absent")), clip]
    answers = lines(cli("predict", *inputs, "--model", gender_model, "--format", "jsonl", status=1))
    assert [answer["id"] for answer in answers] == list(map(str, inputs))
    assert [answer["status"] for answer in answers] == ["ok", "no_speech", *["too_short"] * 2, *["error"] * 3, "ok"]
    assert all(set(answer) == {"id", "status", "message"} for answer in answers[1:-1])
    cli("predict", *inputs[:4], "--model", gender_model)


def test_every_form_of_input_gives_the_same_answer(clip, gender_model):
    model = gmmrec.load(gender_model)
    expected = gmmrec.predict(clip, model).probabilities
    floats, integers = soundfile.read(clip)[0], soundfile.read(clip, dtype="int16")[0]
    forms = [clip.read_bytes(), (floats, 8000), (integers, 8000), (np.stack([floats, floats]), 8000)]
    assert [answer.probabilities for answer in gmmrec.predict(forms, model)] == [expected] * 4
    assert gmmrec.predict(resample(floats, 8000, 44100), model, rate=44100).probabilities == pytest.approx(
        expected, abs=0.05
    )
    with pytest.raises(gmmrec.UsageError, match="need their rate"):
        gmmrec.predict(floats, model)


def test_a_speaker_pools_only_the_utterances_with_speech(voices, clip, gender_model, tmp_path):
    soundfile.write(tmp_path / "hiss.wav", np.random.default_rng(0).normal(0, 0.1, 160000), 8000)
    paths = {
        "a": [clip, tmp_path / "hiss.wav", tmp_path / "absent.wav"],
        "b": [tmp_path / "hiss.wav"],
        "c": [tmp_path / "absent.wav"],
    }
    utterances = [Utterance(f"{s}{n}", s, Recording(str(p))) for s, files in paths.items() for n, p in enumerate(files)]
    a, b, c = gmmrec.predict(utterances, gender_model, per_speaker=True)
    assert a.probabilities == gmmrec.predict(clip, gender_model).probabilities
    assert [(p.id, p.status) for p in (a, b, c)] == [("a", "ok"), ("b", "no_speech"), ("c", "error")]
    assert len(gmmrec.predict(voices / "test", gender_model, per_speaker=True)) == 13


def test_csv_keeps_a_file_name_as_text(cli, clip, age_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(clip, "=1+1.wav")
    (row,) = csv.DictReader(cli("predict", "=1+1.wav", "--model", age_model, "--format", "csv").stdout.splitlines())
    assert row["id"] == "'=1+1.wav"
    assert float(row["age"]) == gmmrec.predict(clip, age_model).age
