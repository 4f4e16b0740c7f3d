import json
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
import soundfile

import gmmrec
from gmmrec.features.store import extraction
from gmmrec.gmm import ml, mmi
from gmmrec.runtime.storage import checkpoint

QUICK = ["--mixtures", 4, "--passes", 2, "--mmi", 3]


@pytest.fixture
def data(voices, tmp_path):
    return shutil.copytree(voices / "train", tmp_path / "train")


def rewrite(path, change):
    path.write_text("".join(f"{line}\n" for line in change(path.read_text().splitlines())))


def test_the_model_is_the_same_for_any_jobs_cache_or_order_of_lines(cli, data, tmp_path, monkeypatch):
    monkeypatch.setattr(extraction, "SHARD_UTTERANCES", 5)
    models = set()
    for options in (["--jobs", 1], ["--jobs", 2], ["--jobs", 7, "--no-cache"]):
        cli("train", data, "--task", "age25", *QUICK, "-o", tmp_path / "m", *options)
        models.add((tmp_path / "m").read_bytes())
        rewrite(data / "wav.scp", reversed)
    assert len(models) == 1


def test_each_pass_and_iteration_is_logged_on_standard_error(cli, voices, tmp_path):
    result = cli("train", voices / "train", "--dev", voices / "dev", "--task", "gender", *QUICK, "-o", tmp_path / "m")
    assert result.stdout == ""
    assert result.stderr.count("ML pass") == result.stderr.count("dev objective") == 4
    assert "keeping MMI iteration" in result.stderr


def test_default_sizes_and_the_front_end_are_stored(cli, voices, tmp_path):
    for task, size in (("gender", 20), ("age25", 30)):
        options = ["--passes", 1, "--mmi", 0, "--features", "MFCC_E_D_A_N", "--set", "rate=16000"]
        cli("train", voices / "train", "--task", task, *options, "-o", tmp_path / "m")
        info = json.loads(cli("info", tmp_path / "m", "--json").stdout)
        assert info["size"] == f"{size} Gaussians per class, in 38 dimensions"
        assert (info["front_end"]["kind"], info["front_end"]["rate"]) == ("MFCC_E_D_A_N", 16000)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"mmi": 1}, [8, 10, 8]),
        ({"mmi": 1, "priors": "equal"}, [1, 1, 1]),
        ({"mmi": 0}, [1, 1, 1]),
        ({"mmi": 0, "priors": "natural"}, [8, 10, 8]),
    ],
)
def test_priors(voices, options, expected):
    model = gmmrec.train(voices / "train", "age25", mixtures=1, **options)
    np.testing.assert_allclose(np.exp(model.recogniser.log_priors), np.array(expected) / sum(expected))


def test_a_users_own_labels_and_years_take_the_same_path(data, voices):
    (data / "utt2take").write_text("".join(f"{u.id} take{u.id[-1]}\n" for u in gmmrec.read_data([data])))
    assert gmmrec.train(data, "take", mixtures=1, mmi=0).task.labels == ["take1", "take2", "take3"]
    answer = gmmrec.predict(voices / "test/audio/test001-1.wav", gmmrec.train(data, "age", mixtures=2, mmi=1))
    assert (answer.label, answer.gender) == (None, "m")
    assert answer.age_low < answer.age < answer.age_high


def test_each_genders_age_bands_span_the_ages_of_both(data):
    few = gmmrec.read_data([data])[:18]  # Women of 23 to 63, men of 12 to 75.
    labels = gmmrec.train(few, "age", mixtures=1, mmi=0).task.labels
    assert labels == ["f12-24", "f25-49", "f50-75", "m12-34", "m35-64", "m65-75"]


def test_a_few_bad_files_are_named_and_skipped(cli, data, tmp_path):
    (data / "audio/train000-1.wav").write_text("not audio")
    soundfile.write(data / "audio/train001-1.wav", np.zeros(100), 8000)
    soundfile.write(data / "audio/train002-1.wav", np.full(8000, np.nan), 8000, "FLOAT")
    soundfile.write(data / "audio/train003-1.wav", np.zeros(16000), 8000)
    result = cli("train", data, "--task", "gender", *QUICK, "-o", tmp_path / "m")
    assert all(f"skipped train00{number}-1" in result.stderr for number in range(4))
    assert "skipped 3 of 78" in result.stderr
    assert gmmrec.load(tmp_path / "m").provenance.utterances == 74
    earlier = (tmp_path / "m").read_bytes()
    (data / "audio/train004-1.wav").unlink()
    assert "4 of 78" in cli("train", data, "--task", "gender", "-o", tmp_path / "m", status=1).stderr
    assert (tmp_path / "m").read_bytes() == earlier


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        (
            "spk2age",
            lambda lines: [*lines[:2], "train002 1234", *lines[3:]],
            "spk2age:3: train002: impossible age 1234",
        ),
        ("spk2age", lambda lines: lines[1:], "wav.scp:1): no age for train000"),
        ("spk2age", lambda lines: [*lines, lines[4]], "spk2age:27: duplicate id train004, first given on line 5"),
        (
            "spk2age",
            lambda lines: [f"{line.split()[0]} 40" for line in lines],
            "no training utterances for class young, old",
        ),
    ],
)
def test_wrong_labels_stop_training(cli, data, tmp_path, file, change, message):
    rewrite(data / file, change)
    assert message in cli("train", data, "--task", "age25", "-o", tmp_path / "m", status=1).stderr


def test_dev_speakers_must_be_new(voices):
    with pytest.raises(gmmrec.DataError, match="also in the training data"):
        gmmrec.train(voices / "train", "gender", dev=voices / "train")


@pytest.mark.parametrize("options", [["--task", "height"], ["--mixtures", 0], ["--mixtures", 10**6], ["--set", "x=1"]])
def test_wrong_usage(cli, voices, tmp_path, options):
    cli("train", voices / "train", "--task", "gender", "-o", tmp_path / "m", *options, status=2)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("module", "name", "calls"), [(ml, "reestimate", 4), (mmi, "collect", 2)])
def test_a_rerun_goes_on_from_the_checkpoint_unless_the_data_changed(
    cli, data, tmp_path, monkeypatch, module, name, calls
):
    command = ["train", data, "--task", "gender", *QUICK, "-o", tmp_path / "m"]
    cli(*command)
    whole, real = (tmp_path / "m").read_bytes(), getattr(module, name)
    monkeypatch.setattr(checkpoint, "SAVE_EVERY_SECONDS", 0)

    def interrupted_run():
        countdown = iter(range(calls - 1, -1, -1))

        def step(*arguments):
            if not next(countdown):
                raise KeyboardInterrupt
            return real(*arguments)

        with monkeypatch.context() as patch:
            patch.setattr(module, name, step)
            cli(*command, status=1)

    interrupted_run()
    resumed = cli(*command).stderr
    assert "resuming" in resumed
    assert "ML pass 1," not in resumed
    assert (tmp_path / "m").read_bytes() == whole
    assert not (tmp_path / "m.checkpoint").exists()
    interrupted_run()
    shutil.copy(data / "audio/train000-2.wav", data / "audio/train000-1.wav")
    assert "resuming" not in cli(*command).stderr


KILLED_AT_A_RENAME = """
import os, pathlib, sys
from gmmrec.cli.main import main
from gmmrec.runtime.storage import checkpoint
checkpoint.SAVE_EVERY_SECONDS = 0
countdown, replace = iter(range(int(sys.argv[1]), -1, -1)), pathlib.Path.replace
pathlib.Path.replace = lambda *paths: replace(*paths) if next(countdown) else os.kill(os.getpid(), 9)
main(sys.argv[2:])
"""


@pytest.mark.parametrize("renames", [1, 4, 9, 12])  # In the cache, in ML, in MMI, and of the model itself.
def test_kill_9_in_mid_write_then_a_rerun(cli, voices, gender_model, tmp_path, monkeypatch, renames):
    command = [str(word) for word in ("train", voices / "train", "--task", "gender", *QUICK, "--jobs", 1, "-o")]
    cli(*command, tmp_path / "whole", "--no-cache")
    monkeypatch.setenv("GMMREC_CACHE", str(tmp_path / "cache"))
    shutil.copy(gender_model, tmp_path / "m")
    killed = subprocess.run(
        [sys.executable, "-c", KILLED_AT_A_RENAME, str(renames), *command, tmp_path / "m"], capture_output=True
    )
    assert killed.returncode == -signal.SIGKILL
    assert (tmp_path / "m").read_bytes() == gender_model.read_bytes()
    cli(*command, tmp_path / "m")
    assert (tmp_path / "m").read_bytes() == (tmp_path / "whole").read_bytes()


def test_mmi_raises_its_objective_and_beats_ml_on_real_speech(shared):
    train, dev = shared / "corpora/cremad/train", shared / "corpora/cremad/dev"
    iterations = gmmrec.train(train, "gender", dev=dev, mixtures=8, passes=4, mmi=8).provenance.log["mmi"]
    assert np.diff([done["objective"] for done in iterations]).min() > 0
    assert iterations[-1]["dev_objective"] > iterations[0]["dev_objective"]


def test_a_class_of_digital_silence_is_not_learnt(data):
    few = gmmrec.read_data([data])[:12]
    for utterance in few[3:6] + few[9:]:
        soundfile.write(utterance.audio.path, np.zeros(16000), 8000)
    with pytest.raises(gmmrec.DataError, match="no training utterances for class m"):
        gmmrec.train(few, "gender", mixtures=2, mmi=0)


def test_two_speakers_to_a_group_still_give_ages_that_follow_the_voice(voices):
    model = gmmrec.train(voices / "train", "age5", mixtures=4, mmi=3)
    figures = gmmrec.evaluate(model, voices / "test").per_speaker
    assert model.provenance.calibrated_on == "training speakers"
    assert figures["age_mae"].value < figures["age_mae"].baseline / 2
    assert figures["interval_coverage"].value > 0.8


@pytest.mark.parametrize("speakers", [2, 4])
def test_a_handful_of_speakers_give_neither_certainty_nor_a_shrug(voices, speakers):
    model = gmmrec.train(gmmrec.read_data([voices / "train"])[: 3 * speakers], "gender", mixtures=4, mmi=3)
    confidences = [answer.gender_probability for answer in gmmrec.predict(voices / "test", model)]
    assert np.mean(confidences) > 0.6
    assert max(confidences) < 0.99


def test_dev_without_the_genders_of_the_age_bands_is_refused(voices, tmp_path):
    dev = shutil.copytree(voices / "dev", tmp_path / "dev")
    (dev / "spk2gender").unlink()
    with pytest.raises(gmmrec.DataError, match="no dev utterance has a gender label"):
        gmmrec.train(voices / "train", "age", dev=dev)


def test_an_age_model_that_will_give_no_gender_says_so(data, caplog):
    rewrite(data / "spk2gender", lambda lines: lines[1:])
    assert not gmmrec.train(data, "age", mixtures=1, mmi=0).task.knows_gender
    assert "will give no gender" in caplog.text


def test_ages_given_as_decades_all_count_for_years(data, caplog):
    rewrite(data / "spk2age", lambda lines: [f"{line[:-1]}0-{line[-2]}9" for line in lines])
    assert gmmrec.train(data, "age", mixtures=1, mmi=0).provenance.utterances == 78
    assert "gender" not in caplog.text


@pytest.mark.parametrize("settings", [{"system": "ubm", "augment": 0}, {"mmi": 0}])
def test_ages_with_fractions_of_a_year_are_not_answered_too_low(data, voices, tmp_path, settings):
    def ages():
        gmmrec.train(data, "age", mixtures=2, **settings).save(tmp_path / "m")
        return np.array([answer.age for answer in gmmrec.predict(voices / "test", tmp_path / "m")])

    whole = ages()
    rewrite(data / "spk2age", lambda lines: [f"{line}.6" for line in lines])
    assert np.mean(ages() - whole) == pytest.approx(0.6, abs=0.25)
