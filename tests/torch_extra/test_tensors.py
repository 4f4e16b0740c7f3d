import pytest
import soundfile

pytest.importorskip("torch", reason="needs the torch extra")

import torch

import gmmrec
from gmmrec.interop.python.torchaudio import read_dataset


@pytest.fixture(scope="module")
def model():
    return gmmrec.load("default")


@pytest.fixture(scope="module")
def samples(voices):
    return soundfile.read(voices / "test" / "audio" / "test000-1.wav", dtype="float32")[0]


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
