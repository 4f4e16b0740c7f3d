import numpy as np
import pytest
import soundfile

import gmmrec

SMALL = {
    "gmm": {"mixtures": 4, "mmi": 0},
    "svm": {"models": "mfcc", "C": 1.0, "gamma": 0.05, "landmarks": 32, "subset": 400},
    "snmf": {"atoms": 24},
}


@pytest.fixture(scope="module")
def clips(voices):
    return [soundfile.read(path)[0] for path in sorted((voices / "dev/audio").glob("*-1.wav"))]


def padded(samples, seconds, hiss):
    before, after = hiss * np.random.default_rng(0).standard_normal((2, seconds * 8000))
    return np.r_[before, samples, after]


@pytest.mark.parametrize("system", SMALL)
def test_silence_around_a_voice_does_not_sway_the_answer(voices, clips, system):
    model = gmmrec.train(voices / "train", "gender", system=system, **SMALL[system])

    def women(recordings):
        return [answer.probabilities["f"] for answer in model.predict(recordings, rate=8000)]

    for seconds, hiss in ((1, 0), (10, 0), (10, 3e-4)):
        assert women([padded(clip, seconds, hiss) for clip in clips]) == pytest.approx(women(clips), abs=0.15)


def test_a_stream_leaves_the_silence_out_too(gender_model, clips):
    stream, samples = gmmrec.Stream(gender_model, rate=8000), padded(clips[0], 5, 0)
    stream.feed(samples)
    expected = gmmrec.predict(samples, gender_model, rate=8000).probabilities
    assert stream.finish().probabilities == pytest.approx(expected, abs=1e-4)


def test_a_label_file_scores_every_frame_as_hvite_does(cli, gender_model, clips, tmp_path):
    soundfile.write(tmp_path / "a.wav", samples := padded(clips[0], 5, 0), 8000)
    line = cli("predict", tmp_path / "a.wav", "--model", gender_model, "--format", "mlf").stdout.splitlines()[2]
    assert int(line.split()[1]) / 1e7 == pytest.approx(len(samples) / 8000, abs=0.03)
