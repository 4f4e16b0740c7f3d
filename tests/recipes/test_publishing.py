import runpy
import shutil
import sys

import pytest


@pytest.fixture
def run(request, tmp_path, monkeypatch):
    """Run a script in a copy of recipes/ and docs/, and give the names of the files that it changed or made."""
    for folder in ("recipes", "docs"):
        shutil.copytree(request.config.rootpath / folder, tmp_path / folder, symlinks=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("gmmrec.evaluation.report.evaluations.write_report", lambda *given, **named: None)

    def pages():
        return {(path.relative_to(tmp_path).as_posix(), path.read_bytes()) for path in tmp_path.rglob("*.md")}

    def changed_by(script, *options):
        before = pages()
        monkeypatch.syspath_prepend((tmp_path / script).parent)
        monkeypatch.delitem(sys.modules, "timing", raising=False)  # It knows where its own copy of the docs lies.
        monkeypatch.setattr(sys, "argv", [script, *map(str, options)])
        runpy.run_path(script, run_name="__main__")
        sys.modules.pop("timing", None)
        return {name for name, _ in pages() - before}

    return changed_by


def test_a_recipe_changes_the_repository_only_when_asked(run, voices):
    script = ["recipes/brno/gender.py", "--train", voices / "dev", "--test", voices / "test", "--jobs", 1]
    assert run(*script) == {"exp/brno/RESULTS.md"}
    assert run(*script, "--publish") == {"recipes/brno/RESULTS.md"}


def test_a_timing_changes_the_manual_only_when_asked(run, tmp_path):
    script = "recipes/speed/trial.py"
    (tmp_path / script).write_text("from timing import publish\npublish('Trial', 'Once.', ['seconds'], [[1]])")
    assert run(script) == {"exp/speed/performance.md"}
    assert run(script, "--work", "mine") == {"mine/performance.md"}
    assert run(script, "--publish") == {"docs/performance.md"}
