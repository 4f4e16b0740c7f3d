from dataclasses import replace

import numpy as np
import pytest

import gmmrec
from gmmrec.errors import UsageError
from gmmrec.runtime.batch import Batch
from gmmrec.systems.snmf.preparation import SignSplit
from gmmrec.systems.snmf.recogniser import SnmfRecogniser, SnmfSettings

SMALL = {"system": "snmf", "atoms": 20, "iterations": 3, "frames_per_class": 1000, "corrections": 1}


@pytest.fixture(scope="module")
def model(voices):
    return gmmrec.train(voices / "train", "gender", jobs=1, **SMALL)


def test_the_front_end_is_the_papers():
    front_end = SnmfSettings().front_end
    assert (front_end.rate, front_end.dimension, front_end.channels, front_end.window_ms) == (8000, 39, 12, 37.5)
    assert 1 - front_end.shift_ms / front_end.window_ms == pytest.approx(0.4)


def test_the_class_whose_atoms_take_most_energy_wins():
    front_end = replace(SnmfSettings().front_end, kind="MFCC", cepstra=2)
    atoms = np.eye(4, dtype=np.float32).reshape(2, 2, 4)  # Positive values belong to class 0, negative ones to 1.
    recogniser = SnmfRecogniser(front_end, SignSplit(np.zeros(2), np.ones(2)), atoms, 2, np.zeros(2))
    evidence = recogniser.evidence(Batch.of([np.array([[3, -4], [0, -9]]), np.array([[4, -3]])]))
    np.testing.assert_allclose(evidence, [[2, 0.36, 1.64], [1, 0.64, 0.36]], atol=1e-6)
    assert recogniser.decide(evidence).classes.argmax(axis=1).tolist() == [1, 0]


def test_a_saved_model_recognises_unseen_voices(model, voices, tmp_path):
    model.save(tmp_path / "model")
    assert gmmrec.predict(voices / "test", tmp_path / "model") == gmmrec.predict(voices / "test", model)
    assert gmmrec.evaluate(tmp_path / "model", voices / "test").per_speaker["accuracy"].value > 0.8


def test_the_log_follows_each_step(model):
    learnt, *_, rotated = model.info()["log"]["stages"]
    assert learnt["coherence"] > 0.5 >= rotated["coherence"]


def test_threads_change_nothing(model, voices):
    other = gmmrec.train(voices / "train", "gender", jobs=3, **SMALL)
    np.testing.assert_array_equal(other.recogniser.atoms, model.recogniser.atoms)


@pytest.mark.parametrize("task", ["age", "age5", "agegender4"])
def test_any_task(voices, task):
    model = gmmrec.train(voices / "train", task, dev=voices / "dev", **SMALL)
    prediction = gmmrec.predict(voices / "test/audio/test000-1.wav", model)
    assert prediction.age_low < prediction.age < prediction.age_high


def test_natural_priors_favour_the_common_class(voices):
    data = [u for u in gmmrec.read_data([voices / "train"]) if u.label("gender").text == "m" or u.id.endswith("-1")]
    rare, common = gmmrec.train(data, "gender", priors="natural", **SMALL).recogniser.offsets
    assert rare < common


def test_every_class_gets_as_many_atoms_as_the_smallest_can_fill(voices, caplog):
    data = [u._replace(end=0.6) for u in gmmrec.read_data([voices / "train"])[:4]]
    atoms = gmmrec.train(data, "gender", system="snmf").recogniser.atoms
    assert atoms.shape[1] < 30
    assert f"class m has only {atoms.shape[1]} frames" in caplog.text


def test_an_unreachable_coherence_is_reported(voices, caplog):
    gmmrec.train(voices / "train", "gender", coherence=0.2, rank=5, **SMALL)
    assert "coherence stays at" in caplog.text


@pytest.mark.parametrize("change", [{"atoms": 0}, {"cardinality": 65}, {"coherence": 2}, {"frames_per_class": 10}])
def test_wrong_settings_are_refused(voices, change):
    with pytest.raises(UsageError, match=next(iter(change))):
        gmmrec.train(voices / "train", "gender", system="snmf", **change)


def test_parts_that_do_not_fit_are_refused(model):
    with pytest.raises(ValueError, match="do not fit"):
        replace(model.recogniser, atoms=model.recogniser.atoms[..., 1:])


def test_unseen_children_are_told_from_adults(shared, tmp_path):
    (tmp_path / "kinds").write_text("child age=6-13\nman gender=m age=14-90\nwoman gender=f age=14-90\n")
    corpus = shared / "corpora/speechocean762"
    model = gmmrec.train(corpus / "dev", tmp_path / "kinds", **SMALL | {"atoms": 64, "frames_per_class": 3000})
    assert gmmrec.evaluate(model, corpus / "test").per_utterance["mean_recall"].low > 0.5
