import json

import numpy as np
import pytest
import soundfile

pytest.importorskip("torch", reason="needs the torch extra")

import torch

import gmmrec
from gmmrec.audio.resampling import resample
from gmmrec.features.encoder import pooling as encoder_pooling
from gmmrec.interop.python.torchaudio import read_dataset

TINY = "openai/whisper-tiny"


@pytest.fixture(scope="module")
def model(voices):
    return gmmrec.train(voices / "train", "age", system="encoder", encoder=TINY)


@pytest.fixture(scope="module")
def samples(voices):
    return soundfile.read(voices / "test" / "audio" / "test000-1.wav", dtype="float32")[0]


@pytest.mark.parametrize("task", ["gender", "age25", "agegender7", "age"])
def test_every_task_trains_and_beats_ignoring_the_audio(cli, voices, tmp_path, task):
    path = tmp_path / "model.gmmrec"
    cli("train", voices / "train", "--task", task, "--system", "encoder", "--encoder", TINY, "-o", path)
    figures = json.loads(cli("evaluate", path, voices / "test", "--json", "--device", "cpu").stdout)["per_speaker"]
    accuracy = figures["gender_accuracy" if task == "age" else "accuracy"]
    assert accuracy["value"] > accuracy["baseline"]
    assert len(gmmrec.load(path).recogniser.front_end.encoder_revision) == 40
    assert path.stat().st_size < 300_000


def test_cached_vectors_are_not_computed_again(model, voices, monkeypatch):
    first = gmmrec.predict(voices / "dev", model)
    monkeypatch.delattr(encoder_pooling, "pool_windows")
    assert gmmrec.predict(voices / "dev", model) == first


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


def test_tensors_of_channels_by_time_are_accepted(model, samples):
    expected = gmmrec.predict(samples, model, rate=8000)
    mono = torch.from_numpy(samples)
    for tensor in (mono, mono[None], mono.repeat(2, 1).requires_grad_(), (mono * 32768).short(), mono.double()):
        assert gmmrec.predict(tensor, model, rate=8000) == expected


def test_a_dataset_of_tensors_is_accepted(model, samples):
    class Calls(torch.utils.data.Dataset):
        def __len__(self):
            return 2

        def __getitem__(self, index):
            return (torch.from_numpy(samples)[None], 8000, (torch.tensor(7), torch.tensor(8))[index], "female", 23)

    age = gmmrec.predict(samples, model, rate=8000).age
    assert [one.age for one in gmmrec.predict(Calls(), model)] == pytest.approx([age, age], abs=0.11)
    result = gmmrec.evaluate(model, read_dataset(Calls(), speaker=2, gender=3, age=4)).as_json()
    assert result["counts"]["speakers"] == 2
    assert result["per_speaker"]["age_mae"]["value"] == pytest.approx(abs(age - 23), abs=0.11)


def test_the_bundled_head_still_fits_the_vectors(shared):
    """It downloads whisper-small. A change to the extractor that the head has not been rebuilt for fails here."""
    utterances = gmmrec.read_data([shared / "corpora" / "saa" / "test"])
    speakers = sorted({utterance.speaker for utterance in utterances})[::8]
    some = [u for speaker in speakers for u in [u for u in utterances if u.speaker == speaker][:2]]
    figures = gmmrec.evaluate("accurate", some).as_json()["per_speaker"]
    assert figures["age_mae"]["value"] < 0.75 * figures["age_mae"]["baseline"]
    assert figures["gender_accuracy"]["value"] > 0.95
