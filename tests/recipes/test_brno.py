import runpy
import shutil
import sys

import pytest

from gmmrec import read_data


@pytest.fixture
def recipe(request, tmp_path, monkeypatch, capsys):
    folder = request.config.rootpath / "recipes/brno"
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setattr(
        "gmmrec.evaluation.report.evaluations.write_report", lambda path, *rest, **options: path.touch()
    )

    def run(name, data):
        places = [
            "--train",
            data / "train",
            "--test",
            data / "test",
            "--work",
            tmp_path,
            "--results",
            tmp_path / "R.md",
        ]
        monkeypatch.setattr(sys, "argv", [name, *map(str, places)])
        runpy.run_path(str(folder / f"{name}.py"))
        assert "MMI" in capsys.readouterr().out
        return (tmp_path / "R.md").read_text()

    return run


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("age25", "| two-level deviation |"),
        ("age5", "11.38 years"),
        ("features", "| MFCC_E_D_A_N |"),
        ("noise", "white noise at 10 dB"),
        ("borders", "| border (12) |"),
    ],
)
def test_each_recipe_writes_its_section(recipe, voices, name, expected):
    assert expected in recipe(name, voices)


def test_a_rerun_trains_nothing(recipe, voices, monkeypatch):
    first = recipe("gender", voices)
    monkeypatch.delattr("gmmrec.evaluation.stages.train_model")
    assert recipe("gender", voices) == first


def test_a_list_of_noise_marks_replaces_added_noise(recipe, voices, tmp_path):
    for part in ("train", "test"):
        data = shutil.copytree(voices / part, tmp_path / "data" / part)
        marks = (f"{u.id} {'clean' if u.id.endswith('1') else 'disturbed'}\n" for u in read_data([data]))
        (data / "utt2noise").write_text("".join(marks))
    assert "| clean (26) | clean (13) |" in recipe("noise", tmp_path / "data")
