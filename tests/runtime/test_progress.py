import sys
from types import SimpleNamespace

import pytest

import gmmrec


@pytest.fixture
def bars(monkeypatch):
    """The titles of the bars that a notebook would show."""
    titles = []
    monkeypatch.setitem(sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: SimpleNamespace(kernel=object())))
    monkeypatch.setattr("tqdm.tqdm", lambda items, title, *given, **named: titles.append(title) or items)
    return titles


def test_a_notebook_shows_progress_unless_told_not_to(gender_model, voices, bars):
    model = gmmrec.load(gender_model)
    model.predict(voices / "dev", progress=False)
    gmmrec.train(voices / "dev", "gender", mixtures=1, mmi=0, progress=False)
    answers = model.iter_predict(voices / "dev", progress=False)
    assert next(answers).status == "ok" and not bars
    model.predict(voices / "dev")
    assert bars == ["scoring"]
