"""--at-least and --age-prior."""

import csv
import json

import numpy as np
import pytest
import soundfile

import gmmrec

ASKED = ("--at-least", 18, "--at-least", 60, "--at-least", "18.0")


def test_every_format_gives_the_tail_of_the_distribution(cli, voices, years_model):
    command = ("predict", voices / "test", "--model", years_model, "--per-speaker", *ASKED, "--format")
    lines = [json.loads(line) for line in cli(*command, "jsonl").stdout.splitlines()]
    for line, row in zip(lines, csv.DictReader(cli(*command, "csv").stdout.splitlines()), strict=True):
        assert line["at_least"] == {"18": float(row["at_least_18"]), "60": float(row["at_least_60"])}
        for years, probability in line["at_least"].items():
            ends = [line[name] > int(years) - 0.5 for name in ("age_low", "age", "age_high")]
            assert [probability > level for level in (0.95, 0.5, 0.05)] == ends
    answers = gmmrec.predict(voices / "test", years_model, per_speaker=True, at_least=[18, 60])
    assert [answer.as_json() for answer in answers] == lines
    table = cli(*command, "table").stdout
    assert table.count("at least 18") == table.count("at least 60") == 1 and "<1 %" in table


def test_each_side_of_a_call_has_its_own_and_silence_has_none(voices, age_model):
    sides = [soundfile.read(voices / f"dev/audio/dev00{side}-1.wav")[0] for side in (0, 5)]
    call = np.column_stack([np.r_[sides[0], 0 * sides[1]], np.r_[0 * sides[0], sides[1]]])
    young, old = gmmrec.predict(call, age_model, rate=8000, at_least=50).speakers
    alone = [gmmrec.predict(side, age_model, rate=8000, at_least=50) for side in sides]
    assert [young.label, old.label] == [each.label for each in alone]  # The other side's turn is silence to each.
    assert young.at_least["50"] < 0.5 < old.at_least["50"]
    assert "at_least" not in gmmrec.predict(np.zeros(8000), age_model, rate=8000, at_least=50).as_json()


def test_a_prior_reaches_predict_and_evaluate(cli, voices, age_model):
    options = ("--age-prior", "60-79", "--at-least", 60)
    line = cli("predict", voices / "dev/audio/dev000-1.wav", "--model", age_model, *options, "--format", "jsonl")
    assert (json.loads(line.stdout)["label"], json.loads(line.stdout)["at_least"]) == ("old", {"60": 1})
    figures = json.loads(cli("evaluate", age_model, voices / "test", *options, "--json").stdout)["per_speaker"]
    assert figures["accuracy"]["value"] == figures["accuracy"]["baseline"] == pytest.approx(4 / 13)


def test_wrong_questions_are_refused_before_any_output(cli, voices, age_model, gender_model):
    for model, options, cause in [
        (gender_model, ASKED, "for gender"),
        (age_model, ("--at-least", 0), "an age lies"),
        (age_model, ("--age-prior", ""), "not a file"),
        (age_model, ("--age-prior", "60-79", "--format", "mlf"), "mlf"),
    ]:
        result = cli("predict", voices / "dev", "--model", model, "--format", "csv", *options, status=2)
        assert cause in result.stderr and not result.stdout
