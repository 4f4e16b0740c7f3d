"""The speakers of the corpora, each as one recording, and the copies of them that the speaker network learns from."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gmmrec.audio.augmentation import RandomChannel
from gmmrec.audio.noise import seeded
from gmmrec.features.speakers.inputs import speaker_inputs
from gmmrec.features.voice.analysis import track_voice
from recipes.voice.corpora import RATE, load
from recipes.voice.veto_clips import at_speed

TRAINING_CORPORA = ("commonvoice", "speechocean762", "cremad", "pvqd", "svd")
SPEEDS = (0.89, 1.0, 1.12)  # At another speed, a voice is another person's with the same words and microphone.
NETWORK_FILE = "speaker_network.npz"  # In the folder of the run.
CHANNELS = 3  # The first is the recording's own.


class Speaker(NamedTuple):
    corpus: str
    name: str
    gender: str
    utterances: list[np.ndarray]

    @property
    def samples(self) -> np.ndarray:
        return np.concatenate(self.utterances)


class Copies(NamedTuple):
    """One speaker at one speed."""

    corpus: str
    inputs: list[np.ndarray]  # (T, INPUTS) float16 through each channel


def speakers(corpora: Path, corpus: str, part: str) -> list[Speaker]:
    found: dict[str, Speaker] = {}
    for utterance, samples in load(corpora / corpus / part):
        gender = utterance.labels.label("gender", utterance).text
        found.setdefault(utterance.speaker, Speaker(corpus, utterance.speaker, gender, [])).utterances.append(samples)
    return list(found.values())


def through_channel(samples: np.ndarray, *name: object) -> np.ndarray:
    return RandomChannel(repr(name))(samples, RATE, seeded(repr(name)))


def copies(people: list[Speaker]) -> Iterator[Copies]:
    for speaker in people:
        for speed in SPEEDS:
            samples = at_speed(speaker.samples, speed)
            heard = [samples, *(through_channel(samples, speaker.name, speed, n) for n in range(1, CHANNELS))]
            yield Copies(speaker.corpus, [speaker_inputs(track_voice(each)).astype(np.float16) for each in heard])
