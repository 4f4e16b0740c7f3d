import re
from pathlib import Path

from gmmrec.cli.demo import write_sheet
from gmmrec.corpus.synthetic import write_synthetic_corpus


def test_the_examples_of_the_manual_run(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("gmmrec.write_report", lambda path, evaluations: Path(path).write_text(str(len(evaluations))))
    parts = tuple(write_synthetic_corpus(Path("voices"), name, 8, 2) for name in ("train", "dev", "test"))
    write_sheet(Path("voices/labels.csv"), parts)
    Path("data").symlink_to("voices")
    page, names = (request.config.rootpath / "docs/python.md").read_text(encoding="utf-8"), {}
    for example in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(example, names)
    assert names["accuracy"].value > names["accuracy"].baseline
    assert names["answers"]["id"].tolist() == names["test"]["file"].tolist()
    assert Path("gender.html").read_text() == "3"
