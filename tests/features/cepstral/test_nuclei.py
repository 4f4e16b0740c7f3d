import numpy as np
import pytest

from gmmrec.features.cepstral.nuclei import VowelFrames, find_nuclei
from gmmrec.features.extractor import Signal

RATE = 8000


def vowel(seconds, level):
    times = np.arange(round(seconds * RATE)) / RATE
    harmonics = np.arange(1, 20)[:, None]
    sound = (np.sin(2 * np.pi * harmonics * (130 * times + 20 * times**2)) / harmonics).sum(axis=0)
    return level * sound * np.hanning(len(times)) ** 0.5


def signal(*parts):
    samples = np.concatenate(parts)
    return Signal((samples + np.random.default_rng(0).normal(0, 1e-4, len(samples))).astype(np.float32), RATE)


def test_each_vowel_gives_its_middle_the_strongest_first_and_a_hiss_gives_none():
    pause, hiss = np.zeros(RATE // 5), np.random.default_rng(1).normal(0, 0.1, RATE // 5)
    sound = signal(pause, vowel(0.2, 0.05), pause, hiss, pause, vowel(0.3, 0.2), pause, vowel(0.2, 0.1), pause)
    np.testing.assert_allclose(find_nuclei(sound.voice), [1.15, 1.6, 0.3], atol=0.02)


def test_the_frame_is_the_papers_and_lies_at_the_nucleus():
    sound, extractor = signal(np.zeros(RATE // 2), vowel(0.3, 0.2), np.zeros(RATE // 5)), VowelFrames()
    assert (extractor.analysis.window_ms, extractor.statics, extractor.dimension) == (55, 40, 120)
    (frame,), every = extractor.extract(sound), extractor.analysis.extract(sound)
    assert extractor.analysis.centres(len(every))[(every == frame).all(axis=1)] == pytest.approx([0.65], abs=0.02)


@pytest.mark.parametrize("samples", [0, 100, 400, RATE])
def test_silence_gives_no_frames(samples):
    assert VowelFrames().extract(Signal(np.zeros(samples, np.float32), RATE)).shape == (0, 120)
