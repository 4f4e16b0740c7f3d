import shutil

import numpy as np
import pytest
import soundfile

import gmmrec
from gmmrec.audio import cutting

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


def test_a_streams_running_answer_outlasts_blocks_of_silence(gender_model, clips):
    for clip in clips[:2]:
        stream = gmmrec.Stream(gender_model, rate=8000)
        first = stream.feed(np.r_[clip, np.zeros(16000)]).probabilities
        assert stream.feed(np.zeros(35 * 8000)).probabilities == pytest.approx(first, abs=0.02)


def test_a_long_recordings_silent_pieces_are_not_scored(gender_model, clips, monkeypatch):
    monkeypatch.setattr(cutting, "PIECE_SECONDS", 10)
    monkeypatch.setattr(cutting, "SHORTEST_LAST_PIECE_SECONDS", 1)
    for clip in clips[:2]:
        short, long = (gmmrec.predict(padded(clip, seconds, 0), gender_model, rate=8000) for seconds in (1, 21))
        assert long.probabilities == pytest.approx(short.probabilities, abs=0.02)
    assert gmmrec.predict(np.zeros(25 * 8000), gender_model, rate=8000).status == "no_speech"


def test_segment_leaves_out_the_silence_within_a_speaker(gender_model, clips):
    gaps = []
    for clip in clips:
        broken = np.concatenate([padded(part, 1, 0) for part in np.array_split(clip, 2)])
        found = gmmrec.segment(broken, gender_model, rate=8000, speakers=1).speakers[0]
        gaps.append(found.probabilities["f"] - gmmrec.predict(broken, gender_model, rate=8000).probabilities["f"])
    assert np.abs(gaps).mean() < 0.08


@pytest.fixture(scope="module")
def silent_dev(voices, tmp_path_factory):
    """The dev speakers, with silence around each utterance."""
    folder = shutil.copytree(voices / "dev", tmp_path_factory.mktemp("pauses") / "dev")
    for path in (folder / "audio").iterdir():
        soundfile.write(path, padded(soundfile.read(path)[0], 5, 0), 8000)
    lists = folder / "wav.scp"
    lists.write_text(lists.read_text().replace(str(voices / "dev"), str(folder)))
    return folder


def test_silence_in_the_dev_data_does_not_spoil_the_calibration(voices, silent_dev):
    def gain(dev):
        return gmmrec.train(voices / "train", "gender", mixtures=4, passes=2, mmi=0, dev=dev).calibration.gain

    assert gain(silent_dev) == pytest.approx(gain(voices / "dev"), rel=0.2)


def test_adapting_reports_what_evaluate_finds(gender_model, silent_dev):
    model = gmmrec.load(gender_model)
    before = model.adapt(silent_dev).provenance.adaptations[-1].figures["accuracy"].before
    assert before == pytest.approx(model.evaluate(silent_dev).per_speaker["accuracy"].value, abs=0.05)
