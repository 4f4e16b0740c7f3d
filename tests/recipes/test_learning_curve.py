import runpy
import shutil
import sys

import gmmrec


def test_a_draw_takes_the_speakers_that_there_are(request, voices, years_model, tmp_path, monkeypatch):
    for part, source in (("train", "test"), ("test", "dev")):
        copy = shutil.copytree(voices / source, tmp_path / "new" / part, ignore=shutil.ignore_patterns("audio"))
        (copy / "wav.scp").write_text("".join(f"{u.id} {u.audio.path}\n" for u in gmmrec.read_data(voices / source)))
    script = request.config.rootpath / "recipes/adaptation/run.py"
    options = ["--new", "new", "--parent", f"new={years_model}", "--speakers", 200, "--draws", 1, "--work", tmp_path]
    monkeypatch.syspath_prepend(script.parent)
    monkeypatch.setattr(sys, "argv", ["run.py", str(tmp_path), *map(str, options)])
    runpy.run_path(str(script), run_name="__main__")
    rows = [line.split(" | ") for line in (tmp_path / "RESULTS.md").read_text().splitlines()[-1:]]
    unadapted = gmmrec.evaluate(years_model, voices / "dev").per_speaker["age_mae"].value
    assert [(row[1], row[5]) for row in rows] == [("13", f"{unadapted:.1f}")]
