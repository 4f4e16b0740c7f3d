"""Datasets of NumPy arrays; tests/torch_extra has those of tensors."""

import numpy as np
import pytest
import soundfile

import gmmrec
from gmmrec.interop.python.torchaudio import read_dataset


class Voices:
    """Like many datasets, it never raises IndexError."""

    def __init__(self, directory):
        self.utterances, self.reads = gmmrec.read_data([directory]), 0

    def __len__(self):
        return len(self.utterances)

    def __getitem__(self, index):
        self.reads += 1
        utterance = self.utterances[index % len(self)]
        samples, rate = soundfile.read(str(utterance.audio), dtype="float32")
        age, gender = (utterance.label(key).text for key in ("age", "gender"))
        return samples[None], rate, utterance.id, {"client": utterance.speaker, "age": np.int64(age)}, gender


FIELDS = {"id": 2, "speaker": lambda item: item[3]["client"], "age": lambda item: item[3]["age"], "gender": 4}


@pytest.mark.parametrize("task", ["gender", "age25"])
def test_a_dataset_trains_and_evaluates_like_its_data_directory(voices, task):
    def figures(read):
        model = gmmrec.train(read(voices / "train"), task, mixtures=2, mmi=0)
        return gmmrec.evaluate(model, read(voices / "test")).as_json()

    assert figures(lambda path: read_dataset(Voices(path), **FIELDS)) == figures(lambda path: path)


def test_audio_is_read_again_when_needed_and_not_held(voices, gender_model):
    dataset = Voices(voices / "dev")
    utterances = read_dataset(dataset)
    assert dataset.reads == len(dataset) and not utterances[0].speaker_named
    found = gmmrec.predict(utterances[:2], gender_model)
    assert dataset.reads == len(dataset) + 2
    assert [(one.id, one.status) for one in found] == [("Voices-0", "ok"), ("Voices-1", "ok")]


def test_a_dataset_without_a_length_is_read_once(voices, gender_model):
    dataset = Voices(voices / "dev")
    streamed = read_dataset((dataset[index] for index in range(3)), id=2)
    assert gmmrec.predict(streamed, gender_model) == gmmrec.predict(read_dataset(dataset, id=2)[:3], gender_model)


def test_faults_name_the_item():
    item = (np.zeros((1, 800), np.float32), 8000, "anna", None)
    with pytest.raises(gmmrec.UsageError, match=r"calls\[1\]: expected a tuple"):
        read_dataset([item, "b.wav"], "calls")
    with pytest.raises(gmmrec.UsageError, match=r"calls\[0\] has 4 fields"):
        read_dataset([item], "calls", speaker=7)
    with pytest.raises(gmmrec.DataError, match=r"calls\[1\]: duplicate id anna"):
        read_dataset([item, item], "calls", id=2)
    with pytest.raises(gmmrec.DataError, match=r"calls\[0\]: no gender"):
        gmmrec.train(read_dataset([item], "calls", gender=3), "gender")
