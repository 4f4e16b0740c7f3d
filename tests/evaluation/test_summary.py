import json
import shutil
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import soundfile

import gmmrec
from gmmrec.corpus.targets import Targets
from gmmrec.corpus.task import find_grouping
from gmmrec.evaluation.metrics import Bootstrap
from gmmrec.evaluation.outcomes import Outcomes
from gmmrec.evaluation.summary import summarise
from gmmrec.model.provenance import Baseline, Provenance, SpeakerHashes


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
        "mean_deviation": ((0.5 + 37.5 + 20.5 + 2.5) / 4, 15),  # The range 20-29 counts in no figure in years.
        "age_mae": ((5 + 20 + 10 + 10) / 4, 15),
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
    assert "no audio" in cli("evaluate", gender_model, voices / "train", "--allow-seen-speakers").stdout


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
    speakers = SpeakerHashes.of(u.speaker + trained for u in data)
    model = replace(gmmrec.load(gender_model), provenance=Provenance(speakers=speakers))
    with pytest.raises(gmmrec.DataError, match="8 of these speakers"):
        gmmrec.evaluate(model, [u._replace(speaker=u.speaker + tested) for u in data])
