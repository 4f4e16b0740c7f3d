import logging
import subprocess
import sys

import numpy as np
import pytest
import soundfile
import soxr

import gmmrec
from gmmrec.audio.synthesis import SyntheticSpeaker
from gmmrec.runtime.storage import checkpoint
from gmmrec.systems.names import BUNDLED
from gmmrec.systems.pooled import training as backend_training
from gmmrec.systems.ubm import training as ubm_training

SMALL = {"system": "ubm", "mixtures": 4, "passes": 1, "augment": 1}


@pytest.fixture(scope="module")
def model(voices):
    return gmmrec.train(voices / "train", "age", jobs=1, **SMALL)


def saved(model, path):
    model.save(path)
    return path.read_bytes()


def test_years_and_gender_beat_guessing_and_survive_the_file(model, voices, tmp_path):
    figures = gmmrec.evaluate(model, voices / "test").per_speaker
    assert figures["age_mae"].value < 0.7 * figures["age_mae"].baseline
    assert figures["gender_accuracy"].value > 0.8
    model.save(tmp_path / "m")
    assert gmmrec.predict(voices / "test", tmp_path / "m") == gmmrec.predict(voices / "test", model)


@pytest.mark.parametrize("task", ["gender", "age25"])
def test_class_tasks_beat_guessing(voices, task):
    model = gmmrec.train(voices / "train", task, **SMALL)
    accuracy = gmmrec.evaluate(model, voices / "test").per_utterance["accuracy"]
    assert accuracy.value > accuracy.baseline + 0.15


@pytest.mark.parametrize("change", [{"denoise": True}, {"rasta": True}, {"sdc": "7-1-3-7"}])
def test_front_end_options_take_effect(model, voices, change):
    changed = gmmrec.train(voices / "train", "age", **SMALL, **change)
    assert gmmrec.predict(voices / "dev", changed) != gmmrec.predict(voices / "dev", model)
    assert gmmrec.evaluate(changed, voices / "test").per_speaker["gender_accuracy"].value > 0.8


def test_dev_calibrates_but_is_not_learnt_from(model, voices):
    with_dev = gmmrec.train(voices / "train", "age", dev=voices / "dev", jobs=1, **SMALL)
    plain, tuned = (each.recogniser.backend.ages for each in (model, with_dev))
    # Ages are regressed around their mean, which dev does move.
    assert np.corrcoef(plain.experts.weights.ravel(), tuned.experts.weights.ravel())[0, 1] > 0.999
    assert not np.allclose(plain.likelihoods[0].parameters, tuned.likelihoods[0].parameters)


def test_threads_and_an_interruption_leave_the_model_as_it_is(model, voices, tmp_path, monkeypatch):
    def fail(*arguments):
        raise KeyboardInterrupt

    options = {"jobs": 3, "checkpoint": tmp_path / "checkpoint", **SMALL}
    monkeypatch.setattr(checkpoint, "SAVE_EVERY_SECONDS", 0)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(backend_training, "train_backend", fail)
        gmmrec.train(voices / "train", "age", **options)
    monkeypatch.setattr("gmmrec.gmm.ml.reestimate", fail)
    monkeypatch.setattr(ubm_training, "plan_pools", fail)
    assert saved(gmmrec.train(voices / "train", "age", **options), tmp_path / "a") == saved(model, tmp_path / "b")


def test_a_cluster_gives_the_same_answers(model, voices, needs):
    with needs("distributed").Client(processes=False, n_workers=2, dashboard_address=None) as client:
        remote = gmmrec.train(voices / "train", "age", scheduler=client, **SMALL)
    ages = [[answer.age for answer in gmmrec.predict(voices / "test", each)] for each in (model, remote)]
    assert ages[0] == pytest.approx(ages[1], abs=0.11)


@pytest.mark.parametrize("speakers", [2, 3, 5])
def test_a_handful_of_speakers_trains_or_is_refused_clearly(voices, speakers, caplog):
    few = gmmrec.read_data([voices / "train"])[: 3 * speakers]
    with caplog.at_level(logging.WARNING):
        answers = gmmrec.predict(few, gmmrec.train(few, "gender", system="ubm"))
    assert [answer.label for answer in answers] == [each.label("gender").text for each in few]
    assert ("not calibrated" in caplog.text) == (speakers == 2)
    if speakers == 2:
        with pytest.raises(gmmrec.DataError, match="too few speakers"):
            gmmrec.train(few, "age", **SMALL)


def test_the_bundled_model_is_small_and_needs_neither_scipy_nor_sklearn(tmp_path):
    assert (BUNDLED / "default.gmmrec").stat().st_size < 15e6
    soundfile.write(tmp_path / "a.wav", SyntheticSpeaker("m", 40, np.random.default_rng(0)).speak(3), 8000)
    assert gmmrec.predict(tmp_path / "a.wav").status == "ok"  # Compiling, if it is needed, does import them.
    code = "import gmmrec, sys; gmmrec.predict(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code, tmp_path / "a.wav"], text=True).split()
    assert not {"scipy.linalg", "scipy.fft", "scipy.optimize", "scipy.special", "sklearn"} & set(modules)


def test_the_bundled_model_on_a_corpus_that_it_never_met(shared):
    figures = gmmrec.evaluate("default", shared / "corpora" / "saa" / "test").per_speaker
    assert figures["age_mae"].value <= 0.85 * figures["age_mae"].baseline
    assert figures["gender_accuracy"].value >= 0.975
    assert 0.86 <= figures["interval_coverage"].value <= 0.94


def test_the_bundled_model_hears_the_voice_and_not_the_file(shared):
    model, moves = gmmrec.load(), []
    for audio in list(dict.fromkeys(each.audio for each in gmmrec.read_data([shared / "corpora/saa/test"])))[:8]:
        samples, silence = soundfile.read(audio.path, 80000)[0], np.zeros(80000)
        versions = [(samples, 8000), (0.03 * samples + 0.1, 8000), (np.r_[silence, samples, silence], 8000)]
        versions.append((soxr.resample(samples, 8000, 44100), 44100))
        plain, *others = (gmmrec.predict(version, model, rate=rate) for version, rate in versions)
        assert {other.gender for other in others} == {plain.gender}
        moves.append([abs(other.age - plain.age) for other in others])
    assert (np.median(moves, axis=0) < 1).all()
