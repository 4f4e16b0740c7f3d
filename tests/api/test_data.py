"""Recordings and labels from lists, arrays and DataFrames."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soxr

import gmmrec
from gmmrec.api.data import named_labels

SMALL = {"mixtures": 2, "mmi": 1}


def probabilities(model, held):
    return [answer.probabilities["f"] for answer in model.predict(held.paths)]


def table_of(part, **columns):
    return pd.DataFrame({"Speaker ID": part.speakers, "Sex": part.genders, "age": part.ages, **columns})


def test_arrays_paths_and_tables_train_the_model_of_the_data_directory(learn, held):
    expected = pytest.approx(probabilities(gmmrec.train(learn.directory, "gender", **SMALL), held), abs=1e-5)
    for model in (
        gmmrec.train(learn.samples, learn.genders, speakers=learn.speakers, rate=learn.rate, **SMALL),
        gmmrec.train(iter(learn.paths), np.array(learn.genders), speakers=pd.Series(learn.speakers), **SMALL),
        gmmrec.train(table_of(learn, path=learn.paths), "gender", **SMALL),
        gmmrec.train(table_of(learn, audio=learn.samples), "gender", rate=learn.rate, **SMALL),
        gmmrec.train(table_of(learn, audio=learn.samples, sampling_rate=learn.rate), "gender", **SMALL),
        gmmrec.train(table_of(learn, file=learn.paths).rename(columns={"Sex": "label"}), "gender", **SMALL),
        gmmrec.train(gmmrec.prepare(table_of(learn, file=learn.paths), audio=learn.directory), "gender", **SMALL),
    ):
        assert probabilities(model, held) == expected


def test_two_arrays_are_enough_and_their_rate_is_not_the_models(learn):
    rows = [learn.genders.index(gender) for gender in "fm"]
    pair = [soxr.resample(learn.samples[row], learn.rate, 44100) for row in rows]
    model = gmmrec.train(pair, ["f", "m"], rate=44100, **SMALL)
    assert [answer.gender for answer in model.predict(pair, rate=44100)] == ["f", "m"]
    assert model.recogniser.front_end.rate == 8000
    assert gmmrec.train(learn.paths, learn.genders, rate=16000, **SMALL).recogniser.front_end.rate == 16000


def test_an_evaluations_model_has_the_methods_however_it_was_given(gender_model, held):
    model = gmmrec.evaluate(gender_model, held.directory).model
    assert model.predict(held.paths[0]).gender == held.genders[0]


def test_evaluating_arrays_gives_the_directorys_figures_and_refuses_those_trained_on(learn, held):
    model = gmmrec.train(learn.samples, learn.genders, rate=learn.rate, **SMALL)
    expected = model.evaluate(held.directory).as_json()["per_speaker"]
    from_arrays = model.evaluate(held.samples, held.genders, speakers=held.speakers, rate=held.rate)
    assert from_arrays.as_json()["per_speaker"] == expected
    assert model.evaluate(table_of(held, file=held.paths)).as_json()["per_speaker"] == expected
    model.evaluate(held.samples, held.genders, rate=held.rate)  # Rows of the same number are not the same people.
    with pytest.raises(gmmrec.DataError):
        model.evaluate(learn.samples[::-1], learn.genders[::-1], rate=learn.rate)


@pytest.mark.parametrize(
    ("labels", "name"),
    [
        (["Female", "male", None], "gender"),
        (["man", "boy"], "class"),
        ([34, 61.5, np.nan], "age"),
        ([0, 1, 1], "class"),
        (np.array([2.0, 1.0, 3.0]), "class"),
        ([True, False], "class"),
        (["20-29", "30-39"], "class"),
        (pd.Series([1, 2, None], dtype="Int64", name="age"), "age"),
    ],
)
def test_labels_are_named_by_what_they_hold(labels, name):
    assert list(named_labels(labels)) == [name]


@pytest.mark.parametrize(
    ("task", "keys", "expected"),
    [
        (None, "ages", "age"),
        ("age25", "ages", "age25"),
        ("accent", "genders", "accent"),
        ("gender", "genders", "gender"),
    ],
)
def test_labels_serve_the_task_that_is_named(learn, task, keys, expected):
    model = gmmrec.train(learn.paths, task, labels=getattr(learn, keys), speakers=learn.speakers, mixtures=1, mmi=0)
    assert model.task.name == expected


def test_a_table_is_labelled_row_by_row(held, gender_model):
    table = pd.DataFrame({"file": held.paths[:1] * 2, "start": [0.0, 0.4], "end": [0.05, 1.4]}, index=[7, 3])
    assert [answer.status for answer in gmmrec.predict(table, gender_model)] == ["too_short", "ok"]


def test_a_table_is_prepared_as_a_sheet_is(held, tmp_path, monkeypatch):
    monkeypatch.chdir(held.directory)
    table = table_of(held, file=[f"audio/{Path(path).name}" for path in held.paths])
    table.loc[table["Speaker ID"] == held.speakers[0], "age"] = np.nan
    gmmrec.prepare(table, tmp_path / "data")
    utterances = gmmrec.read_data([tmp_path / "data"])
    assert [(str(u.audio), u.speaker, u.label("gender").text) for u in utterances] == list(
        zip(held.paths, held.speakers, held.genders, strict=True)
    )
    assert utterances[0].label("age").unknown and float(utterances[-1].label("age").text) == held.ages[-1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: gmmrec.train([x, x], ["f"], rate=8000), "2 recordings, but 1 values"),
        (lambda x: gmmrec.train([x, x], ["f", "m"]), "need their rate"),
        (lambda x: gmmrec.train([x, x], ["f", "m"], sr=8000), "Did you mean rate"),
        (lambda x: gmmrec.train([x, x], ["f", "m"], rate=8000, mixture=2), "Did you mean mixtures"),
        (lambda x: gmmrec.train([x, x], ["f", "m"], rate=8000, mmi_scal=2), "Did you mean mmi_scale"),
        (lambda x: gmmrec.train([x, x], ["f", "m"], rate=8000, speakers=["a", None]), "recording 1 has no speaker"),
        (lambda x: gmmrec.train([x, x], "gender", rate=8000), "recordings need labels"),
        (lambda x: gmmrec.train(x, ["f"], rate=8000), "one recording for each label"),
        (lambda x: gmmrec.train([x, x], None, rate=8000), "a label for each recording"),
        (lambda x: gmmrec.train(pd.DataFrame({"sex": ["f"]}), "gender"), "none is known to hold the recordings"),
        (lambda x: gmmrec.predict({"file": ["a"], "start_time": [0], "end_time": [900]}), "looks like a time"),
        (lambda x: gmmrec.train({"audio": [x], "sex": ["f"]}, "age", rate=8000), "has no labels called age"),
        (lambda x: gmmrec.read_recordings([x], sr=8000), "Did you mean rate"),
        (lambda x: gmmrec.train([x, x], y=["f", "m"], rate=8000), "Did you mean labels"),
        (lambda x: gmmrec.predict(None), "expected a path"),
        (lambda x: gmmrec.prepare({"audio": [x], "sex": ["f"]}, "data"), "lists files, not samples"),
        (lambda x: gmmrec.prepare([x], "data"), "expected a sheet"),
        (lambda x: gmmrec.prepare("a.csv", "data", column={}), "Did you mean columns"),
    ],
)
def test_a_wrong_call_says_what_is_wrong(call, message):
    with pytest.raises(gmmrec.GmmrecError, match=message):
        call(np.zeros(8000))


@pytest.mark.parametrize(
    ("labels", "kind"),
    [
        (["f", "Female", "m", None], "gender"),
        (["women", "men", "girls", "boys"], "class"),
        (["25", "43"], "age"),
        ([5, 6, 7], "age"),
        ([-1, 25, 43], "age"),
        ([-1, 1], "class"),
        ([0, 2], "class"),
        ([True, False], "class"),
    ],
)
def test_what_a_list_of_labels_holds(labels, kind):
    assert list(named_labels(labels)) == [kind]


@pytest.mark.parametrize("name", ["speaker", "speakers"])
def test_a_dict_of_labels_may_name_the_speakers(learn, name):
    model = gmmrec.train(learn.paths, {name: learn.speakers, "gender": learn.genders}, **SMALL)
    assert (model.task.name, model.info()["speakers"]) == ("gender", len(set(learn.speakers)))


def test_a_tables_id_that_recurs_names_the_speakers(learn):
    assert [u.speaker for u in gmmrec.read_recordings({"file": learn.paths, "id": learn.speakers})] == learn.speakers


def test_wrong_kinds_of_data_are_named(learn):
    for call, message in (
        (lambda: gmmrec.train(learn.paths, {"gender": learn.genders, "rate": learn.ages}), "called rate"),
        (lambda: gmmrec.train(learn.paths, {"gender": learn.genders, "start": learn.ages}), "an end"),
        (lambda: gmmrec.split(gmmrec.read_data(learn.directory), "parts"), "got Utterance"),
        (lambda: gmmrec.validate(table_of(learn, file=learn.paths)), "got DataFrame"),
    ):
        with pytest.raises(gmmrec.GmmrecError, match=message):
            call()


def test_utterances_keep_their_labels_under_other_speakers(learn):
    renamed = gmmrec.read_recordings(gmmrec.read_data(learn.directory), speakers=range(len(learn.paths)))
    assert [utterance.label("gender").text for utterance in renamed] == learn.genders
