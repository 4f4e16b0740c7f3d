import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, GroupKFold, StratifiedGroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import gmmrec
from gmmrec import AgeRegressor, SpeechClassifier

SMALL = {
    "gmm": {"mixtures": 2, "mmi": 0},
    "ubm": {},
    "svm": {},
    "snmf": {"atoms": 12, "iterations": 2, "frames_per_class": 200},
    "vowel-elm": {"hidden": 20},
}


@pytest.mark.parametrize("system", SMALL)
def test_each_system_answers_in_the_callers_own_labels(system, learn, held):
    codes = {"f": 10, "m": 2}  # As numbers they sort the other way round from their text.
    classifier = clone(SpeechClassifier(system, rate=learn.rate, **SMALL[system]))
    classifier.fit(learn.samples, [codes[gender] for gender in learn.genders], learn.speakers)
    assert classifier.classes_.tolist() == [2, 10]
    assert classifier.score(held.paths, [codes[gender] for gender in held.genders]) > 0.7
    assert classifier.predict_proba(held.samples).sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("system", ["gmm", "ubm"])
def test_the_regressor_gives_the_models_ages(system, learn, held):
    regressor = clone(AgeRegressor(system, **SMALL[system])).fit(learn.paths, learn.ages, learn.speakers)
    answers = pickle.loads(pickle.dumps(regressor)).model_.predict(held.paths)
    assert regressor.predict(pd.Series(held.paths)).tolist() == [answer.age for answer in answers]
    assert regressor.predict_interval(held.paths).tolist() == [[answer.age_low, answer.age_high] for answer in answers]


@pytest.mark.parametrize("routed", [False, True])
def test_grouped_cross_validation_of_a_pipeline_hands_the_speakers_to_fit(routed, learn, caplog):
    halve = FunctionTransformer(lambda X: [samples / 2 for samples in X])
    pipeline = make_pipeline(halve, SpeechClassifier(rate=learn.rate, **SMALL["gmm"]))
    words = np.where(np.array(learn.genders) == "f", "woman", "man")
    given = {"groups": learn.speakers, "params": {"speechclassifier__speakers": learn.speakers}}
    with sklearn.config_context(enable_metadata_routing=routed), caplog.at_level("INFO", "gmmrec"):
        given = {"params": {"groups": learn.speakers}} if routed else given
        found = cross_val_predict(pipeline, learn.samples, words, cv=GroupKFold(3), **given)
    assert np.mean(found == words) > 0.8 and "name no speaker" not in caplog.text


def test_a_search_varies_a_setting_of_the_system(learn):
    table = pd.DataFrame({"path": learn.paths, "speaker": learn.speakers})
    search = GridSearchCV(SpeechClassifier(mmi=0), {"mixtures": [3]}, cv=StratifiedGroupKFold(2), error_score="raise")
    search.fit(table, learn.genders, groups=learn.speakers)
    info = search.best_estimator_.model_.info()
    assert (info["settings"]["mixtures"], info["speakers"], info["task"]) == (3, 13, "gender")
    assert repr(search.best_estimator_) == "SpeechClassifier(mixtures=3, mmi=0)"


def test_silence_gets_the_prior_and_an_unreadable_file_raises(learn, caplog):
    classifier = SpeechClassifier(rate=8000, **SMALL["gmm"])
    with pytest.raises(NotFittedError):
        classifier.predict(learn.paths)
    classifier.fit(learn.paths, learn.genders, learn.speakers)
    share = learn.genders.count("f") / len(learn.genders)
    assert classifier.predict_proba([learn.paths[0], np.zeros(8000)])[1] == pytest.approx([share, 1 - share])
    assert "such as sample 1: no speech" in caplog.text
    with pytest.raises(gmmrec.AudioError, match="sample 1"):
        classifier.predict([learn.paths[0], "missing.wav"])
