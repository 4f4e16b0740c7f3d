import csv
import json
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy import signal

import gmmrec
from gmmrec.features.speech_gate import SpeechGate


def test_a_speakers_row_pools_their_utterances_and_has_their_labels(voices):
    singly, pooled = gmmrec.measure(voices / "dev"), gmmrec.measure(voices / "dev", per_speaker=True)
    genders = dict(line.split() for line in (voices / "dev/spk2gender").read_text().splitlines())
    assert {row["id"]: row["gender"] for row in pooled} == genders
    own = [row for row in singly if row["speaker"] == pooled[3]["id"]]
    mean = np.average([row["f0_mean_hz"] for row in own], weights=[row["voiced_seconds"] for row in own])
    assert pooled[3]["f0_mean_hz"] == pytest.approx(mean, abs=0.01)
    assert pooled[3]["syllable_count"] == sum(row["syllable_count"] for row in own) > 0


def test_the_command_gives_a_row_and_a_vector_for_every_input_and_keeps_nothing(cli, voices, tmp_path, monkeypatch):
    monkeypatch.setenv("GMMREC_CACHE", str(tmp_path / "cache"))
    soundfile.write(tmp_path / "silence.wav", np.zeros(8000), 8000)
    (tmp_path / "broken.wav").write_text("not audio")
    inputs = [tmp_path / "silence.wav", tmp_path / "broken.wav", voices / "dev"]
    result = cli("measure", *inputs, "--format", "csv", "--vectors", tmp_path / "v.npz", status=1)
    rows, saved = list(csv.DictReader(result.stdout.splitlines())), np.load(tmp_path / "v.npz")
    assert [row["status"] for row in rows[:3]] == ["no_speech", "error", "ok"] and rows[0]["jitter_percent"] == ""
    assert saved["ids"].tolist() == [row["id"] for row in rows]
    assert np.isnan(saved["vectors"][:2]).all() and np.isfinite(saved["vectors"][2:]).all()
    assert f"2 of {len(rows)} vectors are NaN" in result.stderr
    assert not list(Path(os.environ["GMMREC_CACHE"]).rglob("*"))
    assert "no_speech: 0.00 s of voice" in cli("measure", inputs[0]).stdout


def test_standard_input_serves_both_the_table_and_the_vectors(cli, voices, tmp_path):
    path = voices / "test/audio/test000-1.wav"
    result = cli("measure", "-", "--format", "jsonl", "--vectors", tmp_path / "v.npz", stdin=path.read_bytes())
    assert json.loads(result.stdout) == gmmrec.measure(path)[0] | {"id": "-"}
    assert np.load(tmp_path / "v.npz")["vectors"] == pytest.approx(gmmrec.speaker_vectors(path).vectors, abs=1e-4)


def test_a_vector_lies_nearest_to_its_own_speakers(shared):
    utterances = gmmrec.read_data(shared / "corpora/saa/dev")
    chosen = [each for each in utterances if each.speaker in {each.speaker for each in utterances[:50]}]
    probes = list({each.speaker: each for each in chosen}.values())
    enrolled = gmmrec.speaker_vectors([each for each in chosen if each not in probes], per_speaker=True)
    ours, theirs = (each.vectors - each.vectors.mean(axis=0) for each in (gmmrec.speaker_vectors(probes), enrolled))
    nearest = (ours @ theirs.T / np.linalg.norm(theirs, axis=1)).argmax(axis=1)
    assert np.mean([enrolled.ids[row] == each.speaker for row, each in zip(nearest, probes, strict=True)]) > 0.7


def test_a_model_without_vectors_is_refused(cli, voices, gender_model, tmp_path):
    result = cli("measure", voices / "dev", "--model", gender_model, "--vectors", tmp_path / "v.npz", status=2)
    assert "gmm has no speaker vectors" in result.stderr and not (tmp_path / "v.npz").exists()


def test_a_speakers_held_vowels_count_though_the_speech_detector_refuses_them():
    times = np.arange(16000) / 8000
    vowels = [0.2 * signal.sawtooth(2 * np.pi * hertz * times) for hertz in (100, 200)]
    (row,) = gmmrec.measure(gmmrec.read_recordings(vowels, rate=8000, speakers=["a", "a"]), per_speaker=True)
    assert (row["status"], row["speech_seconds"], row["f0_mean_hz"]) == ("ok", 0, pytest.approx(150, abs=2))


def test_a_model_that_answers_on_held_vowels_gives_their_vectors(years_model):
    model, phases = gmmrec.load(years_model), 2 * np.pi * 200 * np.arange(12000) / 8000
    held = sum(np.sin(harmonic * phases) / harmonic for harmonic in range(1, 15)) / 10
    model = replace(model, recogniser=replace(model.recogniser, fitted_gate=SpeechGate("voicing", 0.1)))
    assert gmmrec.measure(held, rate=8000)[0]["speech_seconds"] == 0
    assert gmmrec.predict(held, model, rate=8000).status == "ok"
    assert np.isfinite(gmmrec.speaker_vectors(held, model, rate=8000).vectors).all()
