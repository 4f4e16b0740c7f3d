import hashlib
import json
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import soundfile

import gmmrec
from gmmrec.audio.noise import seeded
from gmmrec.backend.scores import HeldOut, Scores
from gmmrec.corpus.synthetic import write_synthetic_corpus
from gmmrec.corpus.targets import Targets
from gmmrec.corpus.task import find_grouping
from gmmrec.features.store.extraction import Extraction
from gmmrec.model.model import Model
from gmmrec.runtime.options import Runtime
from gmmrec.systems.examples import Examples, in_task
from gmmrec.training.adaptation.mixtures import MixtureLearner
from gmmrec.training.adaptation.selection import CLASSES, Penalties, select


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    """A data directory of speakers whom no model has met."""
    return write_synthetic_corpus(tmp_path_factory.mktemp("own"), "own", 26, utterances=2)


def relabelled(directory, older=0, keep=lambda gender, age: True, change=None, keys=("gender", "age"), prefix=""):
    """Its speakers, as a population that sounds younger than it is, or whose samples undergo a `change`."""
    rows = [(u, u.label("gender").text, int(u.label("age").text)) for u in gmmrec.read_data(directory)]
    utterances, genders, ages = zip(*(row for row in rows if keep(*row[1:])), strict=True)
    audio = [change(soundfile.read(u.audio.path)[0]) if change else u.audio.path for u in utterances]
    labels = {"gender": genders, "age": [age + older for age in ages]}
    speakers = [prefix + u.speaker for u in utterances]
    return gmmrec.read_recordings(
        audio, rate=8000 if change else None, speakers=speakers, **{key: labels[key] for key in keys}
    )


def in_noise(samples, level=1.0):
    return (samples + seeded("noise", len(samples)).normal(0, level * samples.std(), len(samples))) / 4


def slower(samples, factor=1.35):
    """Pitch and formants fall, so that women sound like men."""
    return np.interp(np.arange(0, len(samples), 1 / factor), np.arange(len(samples)), samples)


def figure(model, data, name):
    return model.evaluate(data).per_speaker[name].value


@pytest.fixture(scope="module", params=["ubm", "format 1", "gmm"])
def parent(request, voices, synthetic):
    if request.param == "gmm":
        return gmmrec.train(voices / "train", "age", mixtures=4, mmi=2)
    is_old = request.param == "format 1"
    return gmmrec.load(synthetic.parent / "frozen/ubm-v1.gmmrec" if is_old else request.getfixturevalue("years_model"))


def test_ages_and_intervals_follow_new_speakers(parent, own, voices, tmp_path):
    shift = {"change": in_noise} if parent.recogniser.tag == "gmm" else {"older": 15}
    parent.adapt(relabelled(own, **shift)).save(tmp_path / "new.gmmrec")
    adapted, test = gmmrec.load(tmp_path / "new.gmmrec"), relabelled(voices / "test", **shift)
    held_out = adapted.adaptation.figures["age_mae"]
    assert held_out.after < 0.7 * held_out.before
    assert figure(adapted, test, "age_mae") < 0.7 * figure(parent, test, "age_mae")
    assert figure(adapted, test, "interval_coverage") > 0.75


def test_ages_with_fractions_move_the_answers_past_the_birthday(parent, own):
    shift = {"change": in_noise, "older": 0.5} if parent.recogniser.tag == "gmm" else {"older": 15.5}
    # Format 1 regresses the labels themselves. The others go 26 / (26 + 15) of the way to a half.
    assert parent.adapt(relabelled(own, **shift)).age_fraction == (0 if parent.age_intervals else 0.32)


def test_a_gender_that_the_data_lacks_is_not_forgotten(parent, own, voices):
    adapted = parent.adapt(relabelled(own, older=15, keep=lambda gender, age: gender == "f"))
    men = relabelled(voices / "test", keep=lambda gender, age: gender == "m")
    assert adapted.adaptation.changed
    assert figure(adapted, men, "gender_accuracy") >= figure(parent, men, "gender_accuracy") > 0.8


def test_a_class_that_the_data_lacks_is_not_forgotten(own, voices, caplog):
    parent = gmmrec.train(voices / "train", "age25", system="ubm", mixtures=4, augment=0)
    adapted = parent.adapt(relabelled(own, older=10, keep=lambda gender, age: age < 45))
    old = relabelled(voices / "test", keep=lambda gender, age: age > 60)
    assert adapted.adaptation.changed and "too few speakers of class old" in caplog.text
    assert figure(adapted, old, "accuracy") >= figure(parent, old, "accuracy") > 0.6


def test_map_on_one_class_does_not_draw_the_other_to_it(gender_model, own, voices):
    parent, hiss = gmmrec.load(gender_model), partial(in_noise, level=0.3)
    women = relabelled(own, change=hiss, keep=lambda gender, age: gender == "f")
    examples = Examples.extract(*in_task(parent.task, women), Extraction(parent.recogniser.front_end, Runtime()))
    plain = replace(parent, recogniser=parent.recogniser.adapted(examples, 30))
    kept = MixtureLearner(parent, examples, examples.targets.speakers % 5, True).fit(frozenset(), Penalties(classes=30))
    test = relabelled(voices / "test", change=hiss)
    assert figure(plain, test, "mean_recall") < 0.6 < 0.7 < figure(kept, test, "mean_recall")


@pytest.mark.parametrize("labels", [["18+"] * 6, ["20-29", "40-49", "60+"], ["8", "8", "teens", "90"]])
def test_few_or_vague_labels_give_a_sound_model(parent, labels, own, voices, tmp_path):
    files = [own / f"audio/own00{number}-1.wav" for number in (0, 1, 2, 4, 5, 7)[: len(labels)]]
    lists = {"age": labels, "gender": ["f" if int(file.stem[5]) % 2 == 0 else "m" for file in files]}
    parent.adapt(files, lists, speakers=[file.stem for file in files]).save(tmp_path / "new.gmmrec")
    before, after = (
        figure(model, voices / "dev", "age_mae") for model in (parent, gmmrec.load(tmp_path / "new.gmmrec"))
    )
    assert after < before + 2


def test_one_bad_recording_among_five_is_skipped(years_model, own, tmp_path, caplog):
    files = [*sorted((own / "audio").glob("own00[0-3]-1.wav")), tmp_path / "missing.wav"]
    adapted = gmmrec.adapt(years_model, files, [23, 43, 63, 12, 33], speakers=list("abcde"))
    assert adapted.adaptation.utterances == 4 and "missing.wav" in caplog.text


@pytest.mark.parametrize("model", ["gender_model", "years_model"])
def test_gender_adapts_without_ages(model, request, own, voices):
    parent, test = gmmrec.load(request.getfixturevalue(model)), relabelled(voices / "test", change=slower)
    adapted = parent.adapt(relabelled(own, change=slower, keys=["gender"]))
    name = "gender_accuracy" if parent.task.years else "accuracy"
    assert list(adapted.adaptation.penalties) == ["classes"]
    assert figure(adapted, test, name) > figure(parent, test, name) + 0.1


def test_the_command_keeps_answers_that_it_cannot_better(cli, age_model, own, voices, tmp_path):
    new = tmp_path / "new.gmmrec"
    assert "keeps its old answers" in cli("adapt", age_model, own, "-o", new).stdout
    assert gmmrec.predict(voices / "test", new) == gmmrec.predict(voices / "test", age_model)
    (record,) = json.loads(cli("info", new, "--json").stdout)["adaptations"]
    assert (record["parent"], record["speakers"], record["changed"]) == (age_model.name, 26, False)
    assert record["parent_sha256"] == hashlib.sha256(age_model.read_bytes()).hexdigest()
    assert "another name" in cli("adapt", new, voices / "dev", "-o", new, status=2).stderr


def test_every_generation_of_speakers_is_refused(years_model, own, voices, tmp_path):
    gmmrec.adapt(years_model, relabelled(own, older=15)).adapt(voices / "dev").save(tmp_path / "twice.gmmrec")
    twice = gmmrec.load(tmp_path / "twice.gmmrec")
    for seen in (voices / "train", relabelled(own, older=15), voices / "dev", relabelled(own, prefix="renamed")):
        for use in (twice.evaluate, twice.adapt):
            with pytest.raises(gmmrec.DataError, match="in the model's training data"):
                use(seen)
    assert twice.evaluate(voices / "test").per_speaker["age_mae"].value < 16


def test_what_cannot_be_adapted_is_refused(years_model, own, synthetic):
    utterances = gmmrec.read_data(own)
    with pytest.raises(gmmrec.DataError, match="at least 3 speakers"):
        gmmrec.adapt(years_model, utterances[:4])
    with pytest.raises(gmmrec.DataError, match="does not say who speaks"):
        gmmrec.adapt(years_model, [u.audio.path for u in utterances], [30] * len(utterances))
    with pytest.raises(gmmrec.UsageError, match="only gmm, ubm and encoder"):
        gmmrec.adapt(synthetic.parent / "frozen/svm-v1.gmmrec", own)


class Guesser:
    """Every candidate answers at random, so whichever does best on some speakers is no better on others."""

    def __init__(self, seed):
        self.seed, self.candidates = seed, {CLASSES: (1, 2, 3, 4)}

    def fit(self, left_out, penalties):
        return Model(find_grouping("gender"), penalties)

    def held_out(self, model, fold):
        classes, unknown = np.arange(6) % 2, np.full((6, 2), np.nan)
        scores = Scores(seeded(self.seed, model.recogniser, fold).normal(size=(6, 2)), np.ones(6))
        return HeldOut(scores, Targets(classes, unknown[:, 0], unknown, classes, np.arange(6)))


def test_choosing_among_strengths_does_not_flatter_the_result():
    selections = [select(Guesser(seed), 5) for seed in range(20)]
    # The best of four guessers errs on about 42 % of the 30 speakers that picked it.
    assert np.mean([selection.after.errors[CLASSES] for selection in selections]) > 0.46
    assert sum(selection.penalties.classes is not None for selection in selections) <= 10
