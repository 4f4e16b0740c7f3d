import runpy
import sys

import pytest


@pytest.fixture
def recipe(request, voices, tmp_path, monkeypatch):
    monkeypatch.setattr("gmmrec.evaluation.report.evaluations.write_report", lambda *given, **named: None)
    monkeypatch.setattr("gmmrec.evaluation.report.comparison.write_comparison", lambda *given, **named: None)

    def run(script, *options):
        path = request.config.rootpath / "recipes" / script
        places = ["--train", voices / "test", "--test", voices / "dev", "--work", tmp_path, "--results", tmp_path / "R"]
        monkeypatch.syspath_prepend(path.parent)
        monkeypatch.setattr(sys, "argv", [script, *map(str, [*places, *options])])
        runpy.run_path(str(path))
        return (tmp_path / "R").read_text()

    return run


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("models", "| 0.6 pitch + 0.4 MFCC |"),
        ("closed_set", "| models | seen | unseen |"),
        ("approximation", "| gender | mfcc | approximate, all frames |"),
        ("front_end", "| RASTA in its place |"),
    ],
)
def test_each_of_erokyars_recipes_writes_its_section(recipe, monkeypatch, name, expected):
    monkeypatch.setattr("gmmrec.systems.svm.search.COSTS", (2.0,))
    monkeypatch.setattr("gmmrec.systems.svm.search.GAMMAS", (0.75,))
    monkeypatch.setattr("gmmrec.systems.svm.training.EXACT_SEARCH_POINTS", 200)
    monkeypatch.setattr("gmmrec.systems.svm.solvers.MAX_PASSES", 3)
    assert expected in recipe(f"erokyar/{name}.py")


def test_the_ranking_replaces_its_section_of_the_page(recipe, tmp_path):
    page = tmp_path / "systems.md"
    page.write_text("# Systems\n\n## Ranking\n\nstale\n\n## Kept\n")
    results = recipe("ranking/run.py", "--systems", "gmm,vowel-elm", "--page", page)
    assert "--task gender --task age --system gmm --system vowel-elm" in results
    rows = [line for line in page.read_text().splitlines() if line.startswith("|")]
    assert len(rows) == 5 and all(row in results for row in rows)
    assert "stale" not in page.read_text() and page.read_text().endswith("## Kept\n")
