from types import SimpleNamespace

import pytest
import soundfile

import gmmrec


def _in_memory(directory):
    utterances = gmmrec.read_data([directory])
    paths = [str(utterance.audio) for utterance in utterances]
    samples, rates = zip(*map(soundfile.read, paths), strict=True)
    return SimpleNamespace(
        directory=directory,
        paths=paths,
        samples=list(samples),
        rate=rates[0],
        speakers=[utterance.speaker for utterance in utterances],
        genders=[utterance.label("gender").text for utterance in utterances],
        ages=[float(utterance.label("age").text) for utterance in utterances],
    )


@pytest.fixture(scope="session")
def learn(voices):
    return _in_memory(voices / "test")


@pytest.fixture(scope="session")
def held(voices):
    return _in_memory(voices / "dev")
