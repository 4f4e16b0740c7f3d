import runpy
import shutil
import sys
from functools import partialmethod

import pytest

from gmmrec import read_data
from gmmrec.evaluation.stages import Stages


@pytest.fixture
def recipe(request, tmp_path, monkeypatch):
    monkeypatch.setattr(
        "gmmrec.evaluation.report.evaluations.write_report", lambda path, *rest, **options: path.touch()
    )

    def run(script, *arguments, **smaller):
        path = request.config.rootpath / "recipes" / script
        monkeypatch.syspath_prepend(path.parent)
        monkeypatch.setattr(Stages, "train", partialmethod(Stages.train, **smaller))
        places = ["--work", tmp_path, "--results", tmp_path / "R.md", "--jobs", 1]
        monkeypatch.setattr(sys, "argv", [script, *map(str, [*arguments, *places])])
        runpy.run_path(str(path))
        return (tmp_path / "R.md").read_text()

    other = sys.modules.pop("paper", None)  # Several recipes have a module of this name.
    yield run
    sys.modules.pop("paper", None)
    sys.modules.update({"paper": other} if other else {})


def aged(voices, folder, ages):
    data = shutil.copytree(voices / "train", folder / "train")
    (data / "spk2age").write_text("".join(f"train{n:03d} {ages[n // 2 % len(ages)]}\n" for n in range(26)))
    return data


def test_mavaddati_with_classes_that_the_test_data_lacks(recipe, voices, tmp_path):
    data = ["--train", aged(voices, tmp_path, [10, 17, 40, 70]), "--dev", voices / "dev", "--test", voices / "test"]
    results = recipe("mavaddati/run.py", *data, atoms=12, iterations=2, frames_per_class=200)
    assert "| 0 dB, paper | 50.2 |" in results
    assert "| with rotation | 0.4" in results or "| with rotation | 0.50" in results
    assert "nan" not in results


def test_mirhassani_on_listed_vowels(recipe, voices, tmp_path):
    data = shutil.copytree(voices / "train", tmp_path / "train")
    (data / "utt2vowel").write_text("".join(f"{u.id} v{u.id[-1]}\n" for u in read_data([data])))
    results = recipe("mirhassani/vowels.py", "--train", data, "--task", "gender", "--repeats", 1, hidden=20)
    assert "| v3 |" in results
    assert "without the vowel list" in results


def test_mirhassani_takes_the_children_of_the_papers_ages(recipe, voices, tmp_path):
    data = aged(voices, tmp_path, [7, 8, 9, 10, 11, 12] * 2 + [13])
    results = recipe("mirhassani/children.py", "--train", data, "--repeats", 1, hidden=20)
    assert "of 24 speakers" in results
    assert "| found vowel 6 |" in results
