import numpy as np
import pytest

from gmmrec.audio.synthesis import SyntheticSpeaker
from gmmrec.features.extractor import Signal
from gmmrec.features.voice.frontend import CHANNELS, F0, SPEECH, STRENGTH, VoiceFrontEnd
from gmmrec.features.voice.trajectories import STEP, Contours, TrajectoryStream
from gmmrec.runtime.batch import Batch


@pytest.fixture(scope="module")
def samples():
    return SyntheticSpeaker("f", 30, np.random.default_rng(0)).speak(2)


def extract(samples):
    return VoiceFrontEnd().extract(Signal(samples.astype(np.float32), 8000))


def test_the_spectrum_is_the_same_at_any_level_and_offset(samples):
    plain, changed = extract(samples), extract(0.03 * samples + 0.05)
    speech = plain[:, SPEECH] > 0
    assert speech.sum() > 100
    assert changed[speech, :CHANNELS] == pytest.approx(plain[speech, :CHANNELS], abs=0.05)


@pytest.mark.parametrize("length", [0, 100, 8000])
def test_silence_gives_no_frames(length):
    assert extract(np.zeros(length)).shape == (0, VoiceFrontEnd().dimension)


@pytest.mark.parametrize(
    "trajectory",
    [
        TrajectoryStream((0, 40), 20, 5, 2, centred=False),
        TrajectoryStream((12, 28), 6, 15, 4),
        TrajectoryStream((0, 40), 1, 31, 8),
    ],
)
def test_a_view_is_a_cosine_transform_of_each_span_alone(samples, trajectory):
    frames = extract(samples)
    spans = [frames[20:90], frames[60:]]
    for span, found in zip(spans, trajectory(Contours.of(Batch.of(spans))), strict=True):
        speech, times = span[:, SPEECH] > 0, np.arange(len(span))
        bands, voiced = span[:, slice(*trajectory.channels)].astype(float), speech & (span[:, F0] > 0)
        bands -= trajectory.centred * bands[speech].mean(axis=0)
        count = bands.shape[1]
        cepstra = (
            bands @ np.cos(np.pi * np.outer(np.arange(count) + 0.5, np.arange(trajectory.cepstra)) / count) / count**0.5
        )
        tracks = np.column_stack(
            [cepstra, np.interp(times, times[voiced], np.log(span[voiced, F0])), span[:, STRENGTH]]
        )
        padded = np.pad(tracks, ((trajectory.frames // 2,) * 2, (0, 0)), "edge")
        expected = [(trajectory._along @ padded[t : t + trajectory.frames]).ravel() for t in times[speech][::STEP]]
        assert found == pytest.approx(np.array(expected), abs=2e-3)
    assert trajectory._along[1:].sum(axis=1) == pytest.approx(0, abs=1e-6)


def test_a_view_of_shifted_deltas_holds_them():
    basis = TrajectoryStream.of_shifted_deltas("7-1-3-2")._along
    assert basis.tolist() == [[-1, 0, 1, 0, 0, 0], [0, 0, 0, -1, 0, 1]]
