"""Whole models on real encoders, which are downloaded."""

import json

import numpy as np
import pytest
import soundfile

import gmmrec
from gmmrec.audio.resampling import resample
from gmmrec.features.encoder.frontend import EncoderFrontEnd
from tests.features.encoder.material import WHISPER


@pytest.fixture(scope="module", autouse=True)
def extra(needs):
    needs("onnx")


@pytest.fixture(scope="module")
def model(voices):
    return gmmrec.train(voices / "train", "age", system="encoder", encoder=WHISPER)


@pytest.fixture(scope="module")
def samples(voices):
    return soundfile.read(voices / "test" / "audio" / "test000-1.wav", dtype="float32")[0]


@pytest.mark.parametrize("task", ["gender", "age25", "agegender7", "age"])
def test_every_task_trains_and_beats_ignoring_the_audio(cli, voices, tmp_path, task):
    path = tmp_path / "model.gmmrec"
    cli("train", voices / "train", "--task", task, "--system", "encoder", "--encoder", WHISPER, "-o", path)
    figures = json.loads(cli("evaluate", path, voices / "test", "--json", "--device", "cpu").stdout)["per_speaker"]
    accuracy = figures["gender_accuracy" if task == "age" else "accuracy"]
    assert accuracy["value"] > accuracy["baseline"]
    assert len(gmmrec.load(path).recogniser.front_end.encoder_revision) == 40
    assert path.stat().st_size < 300_000


def test_cached_vectors_are_not_computed_again(model, voices, monkeypatch):
    first = gmmrec.predict(voices / "dev", model, cache=True)
    monkeypatch.delattr(EncoderFrontEnd, "pool")
    assert gmmrec.predict(voices / "dev", model, cache=True) == first


def test_sound_without_speech_gets_no_estimate(model):
    hiss = np.random.default_rng(0).normal(0, 0.05, 24000)
    found = gmmrec.predict([hiss, np.zeros(24000), hiss[:100], hiss[:0]], model, rate=8000)
    assert [one.status for one in found] == ["no_speech", "no_speech", "too_short", "too_short"]
    assert all(one.age is None for one in found)


def test_sound_above_the_training_band_is_not_heard(model, samples):
    wide = resample(samples, 8000, 48000)
    whistle = 0.2 * np.sin(2 * np.pi * 6000 / 48000 * np.arange(len(wide))) * np.hanning(len(wide))
    plain, whistled = gmmrec.predict([wide, wide + whistle], model, rate=48000)
    assert whistled.age == pytest.approx(plain.age, abs=0.3)


@pytest.mark.parametrize("name", ["encoder-v1", "encoder-v2"])
def test_the_frozen_whisper_model_gives_its_answers(check_frozen, name):
    check_frozen(name, tolerance=0.05)  # Rounding to 8 bits magnifies the last digits of float32.


def test_the_bundled_head_still_fits_the_vectors(shared):
    """A change to the extractor that the head has not been rebuilt for fails here."""
    utterances = gmmrec.read_data([shared / "corpora" / "saa" / "test"])
    speakers = sorted({utterance.speaker for utterance in utterances})[::8]
    some = [u for speaker in speakers for u in [u for u in utterances if u.speaker == speaker][:2]]
    figures = gmmrec.evaluate("accurate", some).as_json()["per_speaker"]
    assert figures["age_mae"]["value"] < 0.75 * figures["age_mae"]["baseline"]
    assert figures["gender_accuracy"]["value"] > 0.95
