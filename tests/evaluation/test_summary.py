import json
import shutil
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from scipy import stats

import gmmrec
from gmmrec.corpus.targets import Targets
from gmmrec.corpus.task import Task, find_grouping
from gmmrec.evaluation.metrics import Bootstrap
from gmmrec.evaluation.outcomes import Outcomes
from gmmrec.evaluation.summary import summarise
from gmmrec.model.hashes import SpeakerHashes
from gmmrec.model.provenance import Baseline, Provenance


def test_a_worked_example():
    truth, answers = np.array([0, 0, 0, 1, 2]), np.array([0, 0, 2, 0, 2])
    ages, exact = np.array([20, 24.5, 30, 40, 70]), np.array([True, False, True, True, True])
    targets = Targets(truth, ages, ages[:, None] + np.outer(~exact, [-4.5, 4.5]), np.full(5, -1), np.arange(5))
    estimates = np.array([25.0, 25, 50, 30, 60])[:, None] + [-10, 0, 10]
    outcomes = Outcomes(
        list("abcde"), targets, ["ok"] * 5, np.ones(5, bool), np.ones(5), np.eye(3)[answers], None, estimates
    )
    summary = summarise(find_grouping("age25"), outcomes, Baseline(label=0, age=30.0))
    expected = {
        "accuracy": (3 / 5, 3 / 5),
        "mean_recall": ((2 / 3 + 0 + 1) / 3, 1 / 3),
        "one_level_deviation": (1 / 5, 1 / 5),
        "two_level_deviation": (1 / 5, 1 / 5),
        "mean_deviation": ((0.5 + 37.5 + 20.5 + 2.5) / 4, 15),  # The range 20-29 has figures of its own.
        "age_mae": ((5 + 20 + 10 + 10) / 4, 15),
        "age_bias": ((5 + 20 - 10 - 10) / 4, -10),
        "range_distance": (0, 1),
        "range_middle_mae": (0.5, 5.5),
        "range_coverage": (1, None),
        "interval_coverage": (3 / 4, None),
        "interval_width": (20, None),
    }
    assert {
        name: pytest.approx((figure.value, figure.baseline)) for name, figure in summary.figures.items()
    } == expected
    assert summary.confusion == [[2, 0, 1], [1, 0, 0], [0, 0, 1]]
    assert summary.recall["young"].value == pytest.approx(2 / 3)


def test_intervals_come_from_speakers_not_utterances():
    right = np.arange(400) < 320
    bootstrap = Bootstrap(np.repeat(np.arange(400), 10))
    figure = bootstrap.figure(bootstrap.means, np.repeat(right, 10))
    margin = 1.96 * np.sqrt(0.8 * 0.2 / 400)
    assert (figure.low, figure.value, figure.high) == pytest.approx((0.8 - margin, 0.8, 0.8 + margin), abs=0.006)


def test_ranges_are_judged_as_ranges_and_an_open_one_has_no_middle():
    ranges = np.array([[20, 29], [40, 49], [60, 69], [60, 120.0]])
    targets = Targets(np.full(4, -1), ranges.mean(axis=1), ranges, np.full(4, -1), np.arange(4))
    ages = np.array([[18, 26, 40], [25, 35, 43.5], [20, 30, 50], [40, 56, 80]])
    outcomes = Outcomes(list("abcd"), targets, ["ok"] * 4, np.ones(4, bool), np.ones(4), None, None, ages)
    figures = summarise(Task("age", (), True), outcomes, Baseline(age=30.0)).figures
    assert {name: pytest.approx((figure.value, figure.baseline)) for name, figure in figures.items()} == {
        "range_distance": ((0 + 5 + 30 + 4) / 4, (1 + 10 + 30 + 30) / 4),
        "range_middle_mae": ((1.5 + 9.5 + 34.5) / 3, (5.5 + 14.5 + 34.5) / 3),
        "range_coverage": ((1 + 0.4 + 0) / 3, None),
        "interval_width": ((22 + 18.5 + 30 + 40) / 4, None),
    }


@pytest.mark.parametrize("speakers", [1, 6, 200])
def test_an_interval_leaves_room_for_errors_that_no_speaker_showed(speakers):
    bootstrap, right = Bootstrap(np.repeat(np.arange(speakers), 20)), np.ones(20 * speakers, bool)
    bound = stats.binomtest(speakers, speakers).proportion_ci().low
    perfect, hopeless = bootstrap.mean(right, share=True), bootstrap.mean(~right, share=True)
    assert (perfect.low, perfect.high, hopeless.low, hopeless.high) == pytest.approx((bound, 1, 0, 1 - bound))
    right[0] = False
    assert bootstrap.mean(right, share=True).low <= perfect.low
    assert (bootstrap.mean(np.arange(20 * speakers)).low is None) == (speakers == 1)


def test_evaluate_counts_what_predict_answers(cli, voices, age_model):
    result = json.loads(cli("evaluate", age_model, voices / "test", "--json").stdout)
    ages = dict(line.split() for line in (voices / "test/spk2age").read_text().splitlines())
    for level, pooled in (("per_utterance", False), ("per_speaker", True)):
        errors = [
            abs(p.age - int(ages[p.id[:7]])) for p in gmmrec.predict(voices / "test", age_model, per_speaker=pooled)
        ]
        assert result[level]["count"] == len(errors)
        assert result[level]["age_mae"]["value"] == pytest.approx(np.mean(errors), abs=0.05)


def test_training_speakers_are_refused_unless_allowed(cli, voices, gender_model):
    assert "26 of these speakers" in cli("evaluate", gender_model, voices / "train", status=1).stderr
    assert "baseline" in cli("evaluate", gender_model, voices / "train", "--allow-seen-speakers").stdout


def test_bad_utterances_are_counted_and_explained(cli, voices, gender_model, tmp_path):
    data = shutil.copytree(voices / "test", tmp_path / "test")
    (data / "audio/test000-1.wav").unlink()
    soundfile.write(data / "audio/test001-1.wav", np.zeros(50), 8000)
    soundfile.write(data / "audio/test002-1.wav", np.zeros(8000), 8000)
    counts = gmmrec.evaluate(gender_model, data).counts
    assert [
        counts[name] for name in ("utterances", "unreadable", "too_short", "no_speech", "given_baseline_answer")
    ] == [38, 1, 1, 1, 1]
    result = cli("evaluate", gender_model, data, status=1)
    assert "no answer for 2 utterances" in result.stdout
    assert "test000-1" in result.stderr


def test_added_noise_is_seeded_and_hurts(voices, gender_model):
    clean, noisy, again = (
        gmmrec.evaluate(gender_model, voices / "test", snr=snr, cache=False) for snr in (None, -20, -20)
    )
    assert noisy.as_json() == again.as_json()
    assert noisy.per_utterance["accuracy"].value < clean.per_utterance["accuracy"].value


def test_resampling_takes_about_a_byte_for_each_speaker_and_draw():
    tracemalloc.start()
    means = Bootstrap(np.arange(5000)).means(np.arange(5000) % 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert means[0] == 0.5
    assert means.std() == pytest.approx(0.5 / 5000**0.5, rel=0.1)
    assert peak < 2 * 5000 * len(means)


@pytest.mark.parametrize(("trained", "tested"), [("", "-ch2"), ("-ch1", "")])
def test_training_speakers_are_known_however_their_channels_are_taken(voices, gender_model, trained, tested):
    data = gmmrec.read_data([voices / "dev"])
    speakers = SpeakerHashes.of([u._replace(speaker=u.speaker + trained) for u in data])
    model = replace(gmmrec.load(gender_model), provenance=Provenance(speakers=speakers))
    with pytest.raises(gmmrec.DataError, match="8 of these speakers"):
        gmmrec.evaluate(model, [u._replace(speaker=u.speaker + tested) for u in data])
