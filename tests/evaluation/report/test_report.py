import base64
import json
import re
import shutil
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
import soundfile

import gmmrec
from gmmrec.corpus.task import Group
from gmmrec.evaluation.meanings import meaning
from gmmrec.evaluation.report.comparison import write_comparison
from gmmrec.evaluation.report.evaluations import write_report
from gmmrec.evaluation.report.plots.outcomes import calibration_plot, confusion_plot
from gmmrec.evaluation.text import amount, with_interval


class Report(HTMLParser):
    """Its tables as rows of text, the words in each of its plots, and its tags."""

    def __init__(self, path):
        super().__init__()
        self.tables, self.plots, self.tags, self.links, self.text, self._cell = [], {}, set(), [], "", False
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        self.tags.add(tag)
        self.links += [attributes[name] for name in ("src", "href") if name in attributes]
        if tag == "img":
            svg = base64.b64decode(attributes["src"].partition(",")[2])
            self.plots.setdefault(attributes["alt"].removeprefix("Plot: "), words(svg))
        elif tag == "table":
            self.tables.append([])
        elif tag == "tr":
            self.tables[-1].append([])
        elif tag in ("td", "th"):
            self.tables[-1][-1].append("")
            self._cell = True

    def handle_endtag(self, tag):
        self._cell &= tag not in ("td", "th")

    def handle_data(self, data):
        self.text += data
        if self._cell:
            self.tables[-1][-1][-1] += data

    def table(self, *header):
        return next(rows for first, *rows in self.tables if first[: len(header)] == list(header))


def words(svg):
    return [element.text for element in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")]


def cell(figure):
    return with_interval(figure, True)


def test_evaluate_writes_a_report_that_agrees_with_its_figures(cli, gender_model, voices, tmp_path):
    options = ["--json", "--report", tmp_path / "new/report.html", "--noise-levels", "0,10", "--snr", "10"]
    result = json.loads(cli("evaluate", gender_model, voices / "test", *options).stdout)
    report = Report(tmp_path / "new/report.html")
    assert set(report.plots) == {"confusion", "calibration", "errors", "decision-gender", "noise", "training"}
    assert all(link.startswith(("data:", "#")) for link in report.links) and "script" not in report.tags
    assert str(voices) not in report.text

    utterance, speaker = (result[level]["accuracy"] for level in ("per_utterance", "per_speaker"))
    assert report.table("Figure")[0][:4] == [
        "Accuracy",
        cell(utterance),
        amount(utterance["baseline"], True),
        cell(speaker),
    ]
    runs = {
        name: gmmrec.evaluate(gender_model, voices / "test", snr=snr)
        for name, snr in (("clean", None), ("10 dB", 10), ("0 dB", 0))
    }
    assert report.table("Noise")[-1] == ["baseline", amount(utterance["baseline"], True)]
    assert report.table("Noise")[:-1] == [
        [name, cell(run.as_json()["per_utterance"]["accuracy"])] for name, run in runs.items()
    ]
    # A gender model is broken down by age too: the voices of 12 and 18 are two speakers.
    errors = report.plots["errors"]
    assert errors[errors.index("10-19") + 1] == "(2)" and "female" in errors
    assert {"ML: likelihood", "MMI: objective"} <= set(report.plots["training"])


def test_the_worst_errors_are_the_wrong_answers_surest_first(age_model, voices, tmp_path):
    evaluation = gmmrec.evaluate(age_model, voices / "test")
    write_report(tmp_path / "report.html", evaluation)
    report = Report(tmp_path / "report.html")
    rows = report.table("Utterance")
    confusion = np.array(evaluation.per_utterance.confusion)
    assert 0 < len(rows) == min(20, confusion.sum() - confusion.trace())
    predictions = {prediction.id: prediction for prediction in gmmrec.predict(voices / "test", age_model)}
    assert all(truth != answer == predictions[name].label for name, truth, answer, *_ in rows)
    left = [predictions[name].probabilities[truth] for name, truth, *_ in rows]
    assert left == sorted(left)
    assert {"ages", "coverage", "errors", "errors-age"} <= set(report.plots) and "noise" not in report.plots
    recall, precision = confusion[0, 0] / confusion[0].sum(), confusion[0, 0] / confusion[:, 0].sum()
    young = ["young aged 9-30", str(confusion[0].sum()), amount(recall, True), amount(precision, True)]
    assert report.table("Class")[0] == young


def test_a_model_of_years_lists_its_largest_errors_and_shows_its_gender_too(voices, tmp_path):
    evaluation = gmmrec.evaluate(gmmrec.train(voices / "train", "age", mixtures=2, mmi=0), voices / "test")
    write_report(tmp_path / "report.html", [evaluation, gmmrec.evaluate(evaluation.model, voices / "test", snr=0)])
    report, outcomes = Report(tmp_path / "report.html"), evaluation.trial.utterances
    largest = np.sort(abs(outcomes.ages[:, 1] - outcomes.targets.ages))[::-1][:20]
    assert [abs(float(row[4])) for row in report.table("Utterance")] == pytest.approx(largest, abs=0.051)
    assert "True gender" in report.plots["confusion"] and "MMI: objective" not in report.plots["training"]
    assert {"errors-age", "errors-gender", "noise-age", "noise-gender"} <= set(report.plots)
    figures = evaluation.as_json()["per_utterance"]
    assert report.table("Noise")[0] == [
        "clean",
        with_interval(figures["age_mae"], False),
        cell(figures["gender_accuracy"]),
    ]
    right = sum(int(count) * float(recall.rstrip("%")) for _, count, recall, _ in report.table("Gender"))
    assert right / len(outcomes.ids) == pytest.approx(100 * figures["gender_accuracy"]["value"], abs=0.06)


@pytest.mark.parametrize(
    ("group", "expected"),
    [
        (Group("SF", "f", (65, 90)), "female, aged 65-90"),
        (Group("9-15", None, (9, 15)), ""),
        (Group("female", "f"), ""),
        (Group("six", None, (6, 6)), "aged 6"),
        (Group("irish", values={"accent": ("irish",)}), ""),
        (Group("celtic", values={"accent": ("irish", "welsh")}), "accent irish or welsh"),
    ],
)
def test_a_class_is_explained_where_its_name_does_not_say_all(group, expected):
    assert meaning(group) == expected


def test_one_silent_utterance_and_a_missing_file_still_give_a_report(cli, gender_model, tmp_path):
    soundfile.write(tmp_path / "a.wav", np.zeros(10), 8000)
    (tmp_path / "wav.scp").write_text(f"a {tmp_path}/a.wav\nb {tmp_path}/<b>.wav\n")
    (tmp_path / "utt2spk").write_text("a s\nb s\n")
    (tmp_path / "spk2gender").write_text("s m\n")
    result = cli("evaluate", gender_model, tmp_path, "--report", tmp_path / "r.html", "--noise-levels", "5", status=1)
    ((name, reason),) = Report(tmp_path / "r.html").table("Utterance", "Reason")
    assert name == "b" and "<b>.wav" in reason
    assert result.stderr.count("<b>.wav") == 1


@pytest.mark.parametrize(("kind", "signature"), [("pdf", b"%PDF"), ("png", b"\x89PNG")])
def test_plots_are_saved_for_a_paper(cli, gender_model, voices, tmp_path, kind, signature):
    cli("evaluate", gender_model, voices / "test", "--plots", tmp_path, "--plot-format", kind, "--noise-levels", "none")
    assert {path.name for path in tmp_path.iterdir()} == {
        f"{name}.{kind}" for name in ("confusion", "calibration", "errors", "decision-gender", "training")
    }
    assert all(
        path.read_bytes().startswith(signature) and b"/Type3" not in path.read_bytes() for path in tmp_path.iterdir()
    )


def test_wrong_options_are_refused_before_anything_is_lost(cli, gender_model, voices, tmp_path):
    model = shutil.copy(gender_model, tmp_path)
    assert "left as it is" in cli("evaluate", "--report", model, voices / "dev", voices / "test", status=2).stderr
    for levels in ("loud", "nan", "1e9", ""):
        assert "20,10,0" in cli("evaluate", model, voices / "test", "--noise-levels", levels, status=2).stderr


def test_models_on_the_same_utterances_are_ranked(gender_model, voices, tmp_path):
    right = gmmrec.evaluate(gender_model, voices / "test")
    outcomes = replace(right.trial.utterances, probabilities=right.trial.utterances.probabilities[:, ::-1])
    wrong = replace(right, trial=replace(right.trial, utterances=outcomes))
    write_report(tmp_path / "report.html", {"../wrong": wrong, "right": right})
    report = Report(tmp_path / "report.html")
    assert [row[0] for row in report.table("System")] == ["1. right", "2. ../wrong", "baseline"]
    assert {"confusion-1", "confusion-2"} <= set(report.plots)
    assert re.search(r"On clean audio, right wins \(accuracy: .* for ../wrong\). The gap is real", report.text)


def test_the_report_says_for_whom_the_interval_fails_and_lists_wrong_genders(voices, tmp_path):
    evaluation = gmmrec.evaluate(
        gmmrec.train(voices / "train", "age", mixtures=2, mmi=0), voices / "train", allow_seen_speakers=True
    )
    outcomes = evaluation.trial.utterances
    ages = np.minimum(outcomes.targets.ages, 30)[:, None] + [-9.5, 0, 9.5]  # Right only for those under 40.
    genders = np.eye(2)[outcomes.targets.genders]
    genders[5] = 0.9 - 0.8 * genders[5]
    trial = replace(evaluation.trial, utterances=replace(outcomes, ages=ages, genders=genders))
    write_report(tmp_path / "report.html", {"mine": replace(evaluation, trial=trial)})
    report = Report(tmp_path / "report.html")
    shares = {group: share.split()[0] for group, _, share in report.table("True age or gender")}
    assert (shares["Aged 20-29"], shares["Aged 60-69"]) == ("100.0", "0.0")
    assert "True age (years)" in report.plots["coverage-true-age"]
    assert re.search(r"who are aged 40-49 \(0.0 %\), aged 50-59", report.text)
    assert [(row[0], row[4]) for row in report.table("Utterance", "True gender")] == [(outcomes.ids[5], "90.0 %")]
    assert "mine" in report.plots["errors-age"] and "model" not in report.plots["errors-age"]


def test_ranges_groups_and_decisions_are_reported(cli, age_model, voices, tmp_path):
    data = shutil.copytree(voices / "test", tmp_path / "test")
    (data / "spk2age").write_text("".join(f"test{n:03} {['20-29', '40-49', '60+'][n % 3]}\n" for n in range(13)))
    options = ["--by", "gender", "--at-least", 40, "--report", tmp_path / "r.html", "--noise-levels", "none", "--json"]
    result = json.loads(cli("evaluate", age_model, data, *options).stdout)
    report, figures = Report(tmp_path / "r.html"), result["per_utterance"]
    assert {"ages", "coverage", "errors-age", "decision-at-least-40"} <= set(report.plots)
    assert "Error against the range's middle (years)" in report.plots["errors-age"]
    assert report.table("Yes for", "Per", "Targets")[0][4] == cell(
        figures["decisions"]["at least 40"]["equal_error_rate"]
    )
    assert report.table("Gender", "Utterances", "Speakers")[1][3] == cell(
        result["by"]["gender"]["male"]["per_utterance"]["accuracy"]
    )


def result(system, snr_db, error):
    figures = {"age_mae": {"value": error, "low": error - 1, "high": error + 1, "baseline": 11.0}}
    return {
        "system": system,
        "task": "age",
        "test": "../x",
        "snr_db": snr_db,
        "per_utterance": figures,
        "per_speaker": figures,
    }


def test_a_comparison_ranks_errors_upwards_and_follows_them_into_noise(tmp_path):
    results = [result("<i>a", 0.0, 12), result("<i>a", None, 9), result("_b", None, 7) | {"columns": {"size": "1 MB"}}]
    write_comparison(
        tmp_path / "r.html", results, overview=[("All", ["Name", "Rank"], [["_b", "1"]])], plots=tmp_path / "p"
    )
    report = Report(tmp_path / "r.html")
    assert [(row[0], row[-1]) for row in report.table("System", "Per utterance")] == [
        ("1. _b", "1 MB"),
        ("2. <i>a", ""),
        ("baseline", ""),
    ]
    assert report.table("System", "Per utterance")[-1][1:3] == ["11.0 years", "11.0 years"]
    assert report.table("System", "clean", "0 dB")[1] == ["<i>a", "9.0 years (8.0-10.0)", "12.0 years (11.0-13.0)"]
    assert {"_b", "<i>a", "baseline"} <= set(report.plots["noise-age"]) and report.table("Name") == [["_b", "1"]]
    assert sorted(path.name for path in (tmp_path / "p").iterdir()) == [
        f"2-ranking-for-age-on-x-{name}.pdf" for name in ("noise-age", "ranking")
    ]


def test_labels_stay_text_in_a_plot_which_is_repeatable_and_leaves_the_style_alone():
    labels = ["$\\frac{$", "<b>&", "男\x07"]
    before = matplotlib.rcParams["font.size"]
    plot = confusion_plot("class", labels, np.array([[3, 1, 0], [0, 2, 0], [0, 0, 0]]))
    assert {"$\\frac{$", "<b>&", "男\\x07", "75 %"} <= set(words(plot.render("svg")))
    assert plot.render("svg") == plot.render("svg") and matplotlib.rcParams["font.size"] == before


def test_calibration_is_off_by_the_gap_between_probability_and_accuracy():
    truth = np.array([0] * 6 + [1] * 4)
    plot = calibration_plot("class", np.tile([0.85, 0.15], (10, 1)), truth, np.arange(10))
    assert re.search(r"off by (\S+) points", plot.caption)[1] == "25.0"
