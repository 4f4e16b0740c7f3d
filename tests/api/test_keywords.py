import dataclasses
import inspect
import pickle
import sys

import pytest

import gmmrec
from gmmrec.runtime.options import Runtime, RuntimeOptions


def test_every_runtime_field_is_a_keyword():
    fields = {field.name for field in dataclasses.fields(Runtime)}
    assert fields - {"checkpoint"} == RuntimeOptions.__optional_keys__ - {"progress"}


@pytest.mark.parametrize("name", ["predict", "iter_predict", "evaluate", "segment"])
def test_a_method_shows_the_keywords_of_its_function(name):
    function, method = (inspect.signature(getattr(owner, name)).parameters for owner in (gmmrec, gmmrec.Model))
    assert list(method) == ["self", *(name for name in function if name != "model")]
    assert method["allow_commands"].default is False and method["allow_commands"].annotation is bool
    assert all(parameter.kind is not parameter.VAR_KEYWORD for parameter in method.values())


@pytest.mark.parametrize(("wrong", "right"), [("sr", "rate"), ("n_jobs", "jobs"), ("per_speakers", "per_speaker")])
def test_a_wrong_keyword_names_the_right_one(gender_model, wrong, right):
    with pytest.raises(gmmrec.UsageError, match=rf"predict has no keyword {wrong}\. Did you mean {right}\?"):
        gmmrec.load(gender_model).predict("x.wav", **{wrong: 1})


def test_every_way_to_a_model_gives_one_with_methods(gender_model, voices, tmp_path):
    model, file = gmmrec.load(gender_model), voices / "test/audio/test000-1.wav"
    gmmrec.export_model(model, tmp_path / "htk", "htk")
    others = [
        gmmrec.train(voices / "dev", "gender", mixtures=1, mmi=0),
        gmmrec.import_model(tmp_path / "htk"),
        gmmrec.from_sklearn(gmmrec.to_sklearn(model), gmmrec.FrontEnd()),
        pickle.loads(pickle.dumps(model)),
    ]
    for other in others:
        assert isinstance(other, gmmrec.Model) and other.predict(file) == gmmrec.predict(file, other)
    assert model.segment(file) == gmmrec.segment(file, gender_model)
    assert model.evaluate(voices / "test").as_json() == gmmrec.evaluate(gender_model, voices / "test").as_json()


def test_only_the_export_to_hmmlearn_needs_it(gender_model, voices, monkeypatch):
    for name in ("hmmlearn", "hmmlearn.base", "hmmlearn.hmm"):
        monkeypatch.setitem(sys.modules, name, None)
    model = gmmrec.load(gender_model)
    assert "f" in [segment.label for segment in model.segment(voices / "test/audio/test000-1.wav")]
    with pytest.raises(gmmrec.GmmrecError, match="pip install hmmlearn"):
        gmmrec.to_hmmlearn(model)


@pytest.mark.parametrize("name", [name for name in gmmrec.__all__ if not name.endswith("Error")])
def test_an_editor_can_read_every_public_signature(name):
    public = getattr(gmmrec, name)
    methods = inspect.getmembers(public, inspect.isfunction) if inspect.isclass(public) else []
    for function in [public, *(method for title, method in methods if not title.startswith("_"))]:
        assert str(inspect.signature(function)).startswith("(")
