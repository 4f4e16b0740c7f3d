"""What holds without the extra `accurate`."""

import sys

import numpy as np
import pytest

from gmmrec import UsageError
from gmmrec.features.encoder.frontend import EncoderFrontEnd
from gmmrec.features.encoder.windows import speech_windows
from gmmrec.features.extractor import Signal
from tests.features.encoder.material import speech


def windows(samples):
    return list(speech_windows(Signal(samples, 8000)))


def test_a_long_recording_is_cut_into_equal_windows_that_keep_all_its_speech():
    signal = Signal(speech(30), 8000)
    found = list(speech_windows(signal))
    seconds = [len(window.samples) / 8000 for window in found]
    assert max(seconds) <= 8 and max(seconds) - min(seconds) < 0.011
    assert 0.02 * sum(window.speech.sum() for window in found) == pytest.approx(signal.voice.speech_seconds, rel=0.02)


def test_long_pauses_are_cut_out():
    pause = np.zeros(20 * 8000, np.float32)
    (window,) = windows(np.concatenate([pause, speech(2), pause, speech(2), pause]))
    assert 3 < len(window.samples) / 8000 < 4.6


def test_the_gain_does_not_count_and_the_signal_is_left_alone():
    samples = speech(2)
    (loud,), (quiet,) = windows(samples), windows(samples / 8)
    np.testing.assert_allclose(loud.samples, quiet.samples, atol=1e-5)
    np.testing.assert_array_equal(samples, speech(2))


@pytest.mark.parametrize("length", [0, 1, 199, 400, 8000])
def test_silence_has_no_windows(length):
    assert windows(np.zeros(length, np.float32)) == []


@pytest.mark.parametrize("setting", [{"rate": 44100}, {"layers": ()}, {"layers": (-1, 2)}, {"checksum": "../x"}])
def test_impossible_settings_are_refused(setting):
    with pytest.raises(UsageError, match=next(iter(setting))):
        EncoderFrontEnd(**setting)


def test_without_the_extra_the_message_says_how_to_get_it(cli, voices, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    training = ["train", voices / "train", "--task", "age", "--system", "encoder", "-o", tmp_path / "model"]
    for command in (training, ["predict", voices / "test", "--model", "accurate", "--no-cache"]):
        assert cli(*command, status=1).stderr.count("pip install '.[accurate]'") == 1
