import shutil
from dataclasses import replace
from itertools import compress

import numpy as np
import pytest

import gmmrec
from gmmrec.corpus.folds import speaker_folds
from gmmrec.errors import DataError, UsageError
from gmmrec.inference.scoring import score
from gmmrec.runtime.options import Runtime

SMALL = {"system": "vowel-elm", "hidden": 60}


@pytest.fixture(scope="module")
def model(voices):
    return gmmrec.train(voices / "train", "gender", jobs=1, **SMALL)


def with_list(voices, folder, part, name=lambda utterance: "aiu"[int(utterance.id[-1]) - 1]):
    data = shutil.copytree(voices / part, folder / part)
    lines = (f"{utterance.id} {name(utterance)}\n" for utterance in gmmrec.read_data([data]) if name(utterance))
    (data / "utt2vowel").write_text("".join(lines))
    return data


def vowel_counts(model, utterances):
    evidence = np.concatenate([evidence for _, evidence in score(model.recogniser, utterances, Runtime(1))])
    return model.recogniser.verdicts(evidence)[1]


def test_a_saved_model_recognises_unseen_voices(model, voices, tmp_path):
    model.save(tmp_path / "model")
    assert "6 found vowels, on 120 coefficients" in gmmrec.load(tmp_path / "model").info()["size"]
    assert gmmrec.predict(voices / "test", tmp_path / "model") == gmmrec.predict(voices / "test", model)
    assert gmmrec.evaluate(tmp_path / "model", voices / "test").per_speaker["accuracy"].value > 0.8


def test_threads_change_nothing(model, voices):
    other = gmmrec.train(voices / "train", "gender", jobs=3, **SMALL)
    assert gmmrec.predict(voices / "test", other) == gmmrec.predict(voices / "test", model)


@pytest.mark.parametrize(
    ("task", "change"),
    [
        ("age", {"activation": "sin"}),
        ("age5", {"classifier": "svm"}),
        ("agegender4", {"classifier": "knn", "vowels": 1}),
    ],
)
def test_any_task_and_classifier(voices, tmp_path, task, change):
    gmmrec.train(voices / "train", task, priors="natural", **SMALL, **change).save(tmp_path / "model")
    prediction = gmmrec.predict(voices / "test/audio/test000-1.wav", tmp_path / "model")
    assert prediction.age_low < prediction.age < prediction.age_high


def test_one_speaker_per_class_is_enough(voices):
    data = gmmrec.read_data([voices / "train"])[:6]
    model = gmmrec.train(data, "gender", **SMALL)
    assert [each.label for each in gmmrec.predict(data, model, per_speaker=True)] == ["f", "m"]


def test_the_list_names_the_expert_and_sound_stands_in_where_it_is_silent(voices, tmp_path, caplog):
    model = gmmrec.train(with_list(voices, tmp_path, "train"), "gender", **SMALL)
    assert model.recogniser.names == ("a", "i", "u")
    test = with_list(voices, tmp_path, "test", lambda u: {"1": "u", "2": "y"}.get(u.id[-1]))
    listed, unknown, unlisted = vowel_counts(model, gmmrec.read_data([test])[:3])
    assert listed.tolist() == [0, 0, 1]
    assert min(unknown.sum(), unlisted.sum()) > 3
    assert "utt2vowel:2: the model knows the vowels a i u, but not y" in caplog.text


def test_a_partial_list_teaches_the_sorter(voices, tmp_path):
    data = with_list(voices, tmp_path, "train", lambda utterance: {"1": "a", "2": "i"}.get(utterance.id[-1]))
    vowels = gmmrec.train(data, "gender", **SMALL).info()["log"]["vowels"]
    assert [vowel["name"] for vowel in vowels] == ["a", "i"]
    assert sum(vowel["frames"] for vowel in vowels) > 2 * 26 + 3 * 26


@pytest.mark.parametrize(("task", "change"), [("vowel", {}), ("gender", {"vowel_list": False})])
def test_the_list_is_not_used_when_it_is_the_answer_or_switched_off(voices, tmp_path, task, change):
    assert gmmrec.train(with_list(voices, tmp_path, "train"), task, **SMALL, **change).recogniser.names == ()


def test_a_list_of_too_many_vowels_is_refused(voices, tmp_path, monkeypatch):
    monkeypatch.setattr("gmmrec.systems.vowel_elm.recogniser.MAX_VOWELS", 10)
    with pytest.raises(DataError, match="names 78 vowels"):
        gmmrec.train(with_list(voices, tmp_path, "train", lambda utterance: utterance.id), "gender", **SMALL)


@pytest.mark.parametrize("change", [{"activation": "relu"}, {"hidden": 0}, {"gamma": 2}, {"sigma": 0}, {"vowels": 0}])
def test_wrong_settings_are_refused(voices, change):
    with pytest.raises(UsageError, match=next(iter(change))):
        gmmrec.train(voices / "train", "gender", system="vowel-elm", **change)


def test_parts_that_do_not_fit_are_refused(model):
    with pytest.raises(ValueError, match="do not fit"):
        replace(model.recogniser, experts=model.recogniser.experts[1:])


def test_real_vowels_of_unseen_speakers(shared):
    data = gmmrec.read_data([shared / "corpora/hillenbrand/all"])
    folds, answers, truths, sorted_rightly = speaker_folds(data, 3), [], [], []
    for fold in range(3):
        model = gmmrec.train([*compress(data, folds != fold)], "group", system="vowel-elm")
        held = [*compress(data, folds == fold)]
        trial = gmmrec.evaluate(model, held).trial
        assert trial.utterances.has_frames.all()
        answers += trial.speakers.probabilities.argmax(axis=1).tolist()
        truths += trial.speakers.targets.classes.tolist()
        by_sound = vowel_counts(model, [utterance._replace(labels=None) for utterance in held]).argmax(axis=1)
        sorted_rightly += (by_sound == model.recogniser.hints(held) - 1).tolist()
    assert np.mean([np.mean(np.array(answers)[np.equal(truths, label)] == label) for label in range(4)]) >= 0.7
    assert np.mean(sorted_rightly) > 0.7
