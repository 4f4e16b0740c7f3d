import csv
import json
import shutil

import numpy as np
import pytest

import gmmrec


def read(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_the_rows_have_predicts_answers_and_add_up_to_the_figures(cli, age_model, voices, tmp_path):
    data = shutil.copytree(voices / "test", tmp_path / "test")
    (data / "audio/test000-1.wav").unlink()
    (data / "spk2note").write_text("test001 =1+1\n")
    result = cli("evaluate", age_model, data, "--json", "--predictions", tmp_path / "rows.csv", status=1)
    figures, (*rows, lost) = json.loads(result.stdout)["per_utterance"], read(tmp_path / "rows.csv")
    assert (lost["id"], lost["status"], lost["age"]) == ("test000-1", "error", "") and lost["file"] in lost["message"]
    assert {row["true_note"] for row in rows if row["speaker"] == "test001"} == {"'=1+1"}
    assert np.mean([row["label"] == row["true_label"] for row in rows]) == pytest.approx(figures["accuracy"]["value"])
    errors = [abs(float(row["age"]) - float(row["true_age"])) for row in rows]
    assert np.mean(errors) == pytest.approx(figures["age_mae"]["value"], abs=1e-3)
    answer = gmmrec.predict(rows[7]["file"], age_model)
    assert float(rows[7]["probability_young"]) == pytest.approx(answer.probabilities["young"], abs=1e-5)


def test_a_file_of_another_kind_is_not_overwritten(cli, gender_model, voices):
    result = cli("evaluate", "--predictions", gender_model, voices / "dev", voices / "test", status=2)
    assert "left as it is" in result.stderr


def test_a_benchmarks_rows_come_from_models_that_never_met_the_speaker(cli, voices, tmp_path):
    options = ["--task", "gender", "--system", "gmm mixtures=2 mmi=0", "--folds", 2, "--snr", "clean", "-o", tmp_path]
    result = cli("benchmark", voices / "test", *options, "--json", "--predictions", tmp_path / "rows.csv")
    (cell,), rows = json.loads(result.stdout)["cells"], read(tmp_path / "rows.csv")
    assert sorted(row["id"] for row in rows) == [utterance.id for utterance in gmmrec.read_data(voices / "test")]
    for row in rows[0], rows[-1]:
        model = gmmrec.load(tmp_path / cell["models"][int(row["fold"]) - 1])
        alone = gmmrec.evaluate(model, [u for u in gmmrec.read_data(voices / "test") if u.id == row["id"]])
        assert float(row["probability_f"]) == pytest.approx(alone.predictions()[0]["probability_f"], abs=1e-4)
    assert all(row["true_gender"] == row["true_label"] and row["true_age"] for row in rows)
    assert {row["fold"] for row in rows} == {"1", "2"} and {row["system"] for row in rows} == {cell["system"]}
