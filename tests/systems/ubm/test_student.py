import numpy as np
import pytest

import gmmrec
from gmmrec.audio.synthesis import SyntheticSpeaker
from gmmrec.backend.design import Design
from gmmrec.features.extractor import Signal
from gmmrec.features.voice.frontend import VoiceFrontEnd
from gmmrec.features.voice.trajectories import Contours
from gmmrec.runtime.batch import Batch
from gmmrec.systems.ubm.student import INPUTS, Student


@pytest.fixture(scope="module")
def student():
    return Student.read("default")


def test_the_network_is_a_stack_of_dilated_convolutions(student):
    steps = np.random.default_rng(0).standard_normal((40, INPUTS)).astype(np.float32)
    states = steps @ student.first.astype(float) + student.bias
    for block in student.blocks:
        near = [
            [states[t + d] if 0 <= t + d < 40 else 0 * states[t] for d in (-block.dilation, 0, block.dilation)]
            for t in range(40)
        ]
        states = states + np.maximum(np.reshape(near, (40, -1)) @ block.expand + block.bias, 0) @ block.project
    assert student.states(steps) == pytest.approx(states @ student.whitening, abs=1e-2)


def test_a_span_gets_a_frame_for_each_40_ms_of_speech_whatever_its_neighbours(student):
    random = np.random.default_rng(0)
    signals = [Signal(SyntheticSpeaker(gender, 30, random).speak(2).astype(np.float32), 8000) for gender in "fm"]
    frames = [VoiceFrontEnd().extract(signal) for signal in signals]
    together, alone = (list(student(Contours.of(Batch.of(spans))))[-1] for spans in (frames, frames[1:]))
    assert np.array_equal(together, alone)
    assert len(alone) * 0.04 == pytest.approx(signals[1].voice.speech_seconds, rel=0.25)


def test_a_users_model_carries_the_student_of_the_default_one(voices, student, tmp_path):
    settings = {"system": "ubm", "mixtures": 4, "passes": 1, "augment": 0}
    gmmrec.train(voices / "train", "age", student="default", **settings).save(tmp_path / "m")
    assert np.array_equal(Student.read(str(tmp_path / "m")).first, student.first)
    error = gmmrec.evaluate(tmp_path / "m", voices / "test").per_speaker["age_mae"]
    assert error.value < 0.8 * error.baseline


@pytest.mark.parametrize(("name", "message"), [("accurate", "nor a model that has one"), ("absent", "No such file")])
def test_a_file_without_a_student_is_refused(name, message):
    with pytest.raises(gmmrec.ModelError, match=message):
        Student.read(name)


def test_calibration_passes_over_the_students_speakers_where_there_are_enough_others():
    speakers = np.arange(130)
    familiar, groups = (speakers < 40) | (speakers >= 110), (speakers >= 100).astype(int)
    design = Design([], np.zeros((130, 130)), speakers, 0 * speakers, 1.0 + speakers, 0.0 * speakers, familiar)
    assert np.flatnonzero(~design.strangers(groups)).tolist() == list(range(40))


def test_the_bundled_student_has_met_train_speakers_alone(student, shared):
    for part, met in (("svd/train", True), ("svd/dev", False), ("svd/test", False), ("saa/train", False)):
        speakers = [utterance.speaker for utterance in gmmrec.read_data([shared / "corpora" / part])]
        assert student.has_met(speakers).mean() == pytest.approx(float(met), abs=0.01)
