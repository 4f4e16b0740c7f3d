import json
from dataclasses import replace

import numpy as np
import pytest

import gmmrec
from gmmrec.audio.noise import seeded
from gmmrec.corpus.targets import Targets
from gmmrec.errors import DataError, UsageError
from gmmrec.features.extractor import Signal
from gmmrec.runtime.batch import Batch
from gmmrec.systems.sampling import balanced_quotas
from gmmrec.systems.svm.features import SvmFrontEnd

SMALL = {"system": "svm", "subset": 400, "landmarks": 32}


@pytest.fixture(scope="module")
def model(voices):
    return gmmrec.train(voices / "train", "gender", **SMALL, jobs=1)


def test_train_evaluate_and_predict(cli, voices, tmp_path):
    settings = ["--set", "models=pitch,mfcc,sdc", "--set", "subset=400", "--set", "landmarks=32"]
    cli("train", voices / "train", "--task", "agegender4", "--system", "svm", *settings, "-o", tmp_path / "m")
    experts = gmmrec.load(tmp_path / "m").recogniser.experts
    assert [len(expert.machine.mean) for expert in experts] == [1, 12, 49]
    figures = json.loads(cli("evaluate", tmp_path / "m", voices / "test", "--json").stdout)["per_utterance"]
    assert figures["mean_recall"]["low"] > figures["mean_recall"]["baseline"]
    line = cli("predict", voices / "test/audio/test001-1.wav", "--model", tmp_path / "m", "--format", "jsonl").stdout
    assert json.loads(line)["gender"] == "m"


def test_by_default_pitch_is_exact_and_every_frame_is_used(model, voices):
    assert [(expert.name, expert.weight) for expert in model.recogniser.experts] == [("pitch", 0.6), ("mfcc", 0.4)]
    pitch, mfcc = model.provenance.log.values()
    assert (pitch["exact"], pitch["points"], mfcc["exact"]) == (True, 78, False)
    assert mfcc["points"] > 78 * 100
    assert gmmrec.evaluate(model, voices / "test").per_utterance["accuracy"].value > 0.85


def test_the_answer_is_the_weighted_sum_of_the_models_alone(model):
    frames = np.column_stack([seeded("frames").normal(0, 5, (80, 12)), np.full(80, 165)]).astype(np.float32)

    def probabilities(experts):
        recogniser = replace(model.recogniser, experts=experts)
        return np.exp(recogniser.decide(recogniser.evidence(Batch.of([frames], [0]))).classes)

    pitch, mfcc = model.recogniser.experts
    expected = 0.6 * probabilities((pitch,)) + 0.4 * probabilities((mfcc,))
    np.testing.assert_allclose(probabilities((pitch, mfcc)), expected)
    frames[:, -1] = 0
    np.testing.assert_allclose(probabilities((pitch,)), 0.5)


def test_evidence_adds_up_over_pieces(model):
    frames = seeded("frames").uniform(60, 200, (90, 13)).astype(np.float32)
    whole, *pieces = model.recogniser.evidence(Batch.of([frames, frames[:37], frames[37:]], [0, 1, 2]))
    np.testing.assert_allclose(sum(pieces), whole, rtol=1e-5)


def test_the_model_does_not_depend_on_the_threads(model, voices):
    again = gmmrec.train(voices / "train", "gender", **SMALL, jobs=3)
    for ours, theirs in zip(model.recogniser.experts, again.recogniser.experts, strict=True):
        np.testing.assert_array_equal(ours.machine.coefficients, theirs.machine.coefficients)


def test_no_fold_of_the_search_splits_a_speaker(voices, monkeypatch):
    from gmmrec.systems.svm import training as svm_training

    speakers, search = np.array([u.speaker for u in gmmrec.read_data([voices / "train"])]), svm_training.search
    checked = []

    def watch(sample, folds, *rest):
        checked.append((sample.counts.tolist(), [set(speakers[fold]) & set(speakers[~fold]) for fold in folds]))
        return search(sample, folds, *rest)

    monkeypatch.setattr(svm_training, "search", watch)
    gmmrec.train(voices / "train", "agegender4", models="mfcc", **SMALL)
    assert checked == [([100] * 4, [set()] * 3)]


@pytest.mark.parametrize("speakers", [2, 3, 5])
def test_a_few_speakers_are_enough(voices, speakers):
    data = gmmrec.read_data([voices / "train"])[: 3 * speakers]
    few = gmmrec.train(data, "gender", C=4, gamma=0.0625, **SMALL)
    assert (few.provenance.log["mfcc"]["C"], few.provenance.log["mfcc"]["gamma"]) == (4, 0.0625)
    assert gmmrec.evaluate(few, data[:6], allow_seen_speakers=True).per_utterance["accuracy"].value == 1


def test_natural_priors_favour_the_common_class(voices):
    data = [u for u in gmmrec.read_data([voices / "train"]) if u.label("gender").text == "f" or u.speaker < "train008"]
    priors = gmmrec.train(data, "gender", priors="natural", models="pitch", **SMALL).recogniser.log_priors
    np.testing.assert_allclose(np.exp(priors), [13 / 17, 4 / 17])


def test_pitch_outside_the_range_counts_as_unvoiced():
    saw = Signal((np.arange(8000) * 80 / 8000 % 1 - 0.5).astype(np.float32) / 2, 8000)
    assert np.median(SvmFrontEnd().extract(saw)[:, -1]) == pytest.approx(80, abs=1)
    assert not SvmFrontEnd(pitch_hz=(100, 300)).extract(saw)[:, -1].any()


def test_a_class_without_pitch_is_named(voices):
    with pytest.raises(DataError, match=r"class . has too little voiced speech.*models=mfcc"):
        gmmrec.train(voices / "train", "gender", pitch_hz="900,1000", **SMALL)


@pytest.mark.parametrize(
    "setting",
    [{"models": "plp"}, {"models": "mfcc,mfcc"}, {"weights": "1,2,3"}, {"weights": "1,0"}, {"C": 0}, {"gamma": "nan"}],
)
def test_a_wrong_setting_is_named(voices, setting):
    with pytest.raises(UsageError, match=next(iter(setting))):
        gmmrec.train(voices / "train", "gender", system="svm", **setting)


def test_quotas_are_even_and_never_exceed_what_there_is():
    available, classes = np.array([1000, 0, 3000, 7, 5]), np.array([0, 0, 0, 1, 1])
    quotas = balanced_quotas(available, Targets(*[classes] * 5), 100)
    assert quotas.tolist() == [25, 0, 75, 7, 5]


def test_the_targets_on_real_speech(shared):
    train, dev = (gmmrec.read_data([shared / "corpora/saa" / part]) for part in ("train", "dev"))
    speakers = set(sorted({utterance.speaker for utterance in train})[::4])
    real = gmmrec.train([u for u in train if u.speaker in speakers], "agegender4", system="svm", landmarks=256)
    figures = gmmrec.evaluate(real, dev).per_utterance
    assert figures["mean_recall"].value > 0.5 and figures["gender_accuracy"].value > 0.93
