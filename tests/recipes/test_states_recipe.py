import runpy
import sys


def test_states_are_compared_on_held_out_speakers(request, voices, tmp_path, monkeypatch):
    folder = request.config.rootpath / "recipes/states"
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setattr("grid.KINDS", ("PLP_0",))
    monkeypatch.setattr("gmmrec.evaluation.report.evaluations.write_report", lambda *arguments, **options: None)
    for script, options in (
        ("vowels", ["--task", "gender"]),
        ("speakers", ["--dev", voices / "dev", "--test", voices / "test"]),
    ):
        arguments = [script, "--train", voices / "train", "--work", tmp_path, *options]
        monkeypatch.setattr(sys, "argv", list(map(str, arguments)))
        runpy.run_path(str(folder / f"{script}.py"))
    results = (tmp_path / "RESULTS.md").read_text()
    assert "of 9 speakers" in results
    assert (results.count("| 5 x 2, chain |"), results.count("| 3 x 8, ergodic |")) == (1, 2)
