"""Every step from HTK's own previous model and features, within the tolerances that float32 allows."""

import re
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from gmmrec.formats.htk.mlf import read_mlf
from gmmrec.formats.htk.parameters import read_parameters
from gmmrec.gmm.adaptation import class_statistics, map_hmms
from gmmrec.gmm.ml import Floors, MlSettings, MlState, flat_start, reestimate, split_states
from gmmrec.gmm.paths import HmmScorer
from gmmrec.interop.htk.mmf import read_mmf
from gmmrec.runtime.batch import Batch
from gmmrec.runtime.parallel.shards import Shards

CLASSES = ("female", "male")
REAL_CHAIN = [
    "00_flat", "01_em1", "02_mu2", "03_em2", "04_mu3", "05_em3", "06_mu5", "07_em5", "08_em5", "09_mu10", "10_em10",
    "11_em10", "12_em10", "13_mu20", "14_em20", "15_em20", "16_em20", "final20",
]  # fmt: skip
SYNTHETIC_CHAIN = ["0_flat", "1_em1", "2_mu2", "3_em2", "4_mu5", "5_em5"]


def shards_of(paths):
    paths = list(paths)
    batch = Batch.of([read_parameters(path).frames for path in paths])
    return Shards([batch.labelled(np.array([path.name[0] == "m" for path in paths], int))])


@pytest.fixture(scope="module")
def real(shared):
    reference = shared / "reference"
    models = reference / "htk/models"
    return models, shards_of(reference / line for line in (models / "train.scp").read_text().split())


def hmms_in(path):
    return tuple(read_mmf(path).hmms[name] for name in CLASSES)


def one_pass(shards, path, weight_floor=0.0, **options):
    floors = Floors(read_mmf(path).variance_floor, weight_floor)
    return reestimate(shards, MlState(hmms_in(path), floors, np.empty(0), np.empty(0), ()), **options)


def assert_same(hmms, path, tolerance):
    for hmm, theirs in zip(hmms, hmms_in(path), strict=True):
        for gmm, expected in zip(hmm.states, theirs.states, strict=True):
            np.testing.assert_allclose(gmm.weights, expected.weights, atol=tolerance, rtol=0)
            np.testing.assert_allclose(gmm.means, expected.means, atol=tolerance, rtol=0)
            np.testing.assert_allclose(gmm.variances, expected.variances, rtol=tolerance)


def check_step(shards, before, after):
    if size := re.search(r"mu(\d+)", after.stem):
        hmms = hmms_in(before)
        assert_same(split_states(hmms, [int(size[1]) for hmm in hmms for _ in hmm.states]), after, 5e-5)
        return
    state = one_pass(shards, before)
    assert_same(state.hmms, after, 5e-4)
    for hmm, expected in zip(state.hmms, hmms_in(after), strict=True):
        np.testing.assert_allclose(hmm.transitions, expected.transitions, rtol=5e-4, atol=1e-6)
    if (log := after.with_suffix(".log")).exists():
        assert state.passes[-1].log_probability == pytest.approx(float(log.read_text().split()[-1]), abs=2e-4)


def check_scores(model, mlf, features):
    scorer = HmmScorer(hmms_in(model)).viterbi
    transcriptions = read_mlf(mlf)
    assert len(transcriptions) >= 6
    for transcription in transcriptions:
        expected = {marks[0].label: marks[0].score for marks in transcription.alternatives}
        scores = scorer(Batch.of([read_parameters(features / f"{transcription.name}.htk").frames]))[0]
        assert dict(zip(CLASSES, scores, strict=True)) == pytest.approx(expected, abs=2e-2)


@pytest.mark.parametrize(("before", "after"), list(pairwise(SYNTHETIC_CHAIN)))
def test_each_step_on_synthetic_voices(synthetic, before, after):
    check_step(shards_of(synthetic.glob("??.htk")), synthetic / f"{before}.mmf", synthetic / f"{after}.mmf")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        *pairwise(REAL_CHAIN),
        ("05_em3", "extra/mu11_from_3"),
        ("extra/defunct_in", "extra/defunct_mu5"),
        ("extra/high_floor_in", "extra/high_floor_out"),
    ],
)
def test_each_step_on_real_speech(real, before, after):
    models, shards = real
    check_step(shards, models / f"{before}.mmf", models / f"{after}.mmf")


@pytest.mark.parametrize(
    ("before", "after", "options"),
    [("08_em5", "no_pruning", {"least_posterior": 0}), ("12_em10", "weight_floor", {"weight_floor": 0.07})],
)
def test_pruning_and_weight_floor(real, before, after, options):
    models, shards = real
    hmms = one_pass(shards, models / f"{before}.mmf", **options).hmms
    assert_same(hmms, models / f"extra/{after}.mmf", 5e-4)


def test_log_probabilities(real):
    models, shards = real
    for line in (models / "loglik.tsv").read_text().splitlines()[1:]:
        before, _, expected = line.split()
        state = one_pass(shards, models / Path(before))
        assert state.passes[-1].log_probability == pytest.approx(float(expected), abs=2e-4)


def test_flat_start(real):
    models, shards = real
    state = flat_start(shards, 2, MlSettings())
    assert_same(state.hmms, models / "00_flat.mmf", 5e-4)
    np.testing.assert_allclose(state.floors.variance, read_mmf(models / "00_flat.mmf").variance_floor, rtol=5e-4)


def test_hvite_scores_on_synthetic_voices(synthetic):
    check_scores(synthetic / "5_em5.mmf", synthetic / "nbest.mlf", synthetic)


def test_hvite_scores_on_real_speech(real):
    models, _ = real
    check_scores(models / "final20.mmf", models / "nbest.mlf", models.parent / "features/mfcc_0_d_a")


@pytest.mark.parametrize("shape", ["chain", "ergodic"])
@pytest.mark.parametrize(("before", "after"), list(pairwise(["0_flat", "1_em", "2_em", "3_mu2", "4_em"])))
def test_each_step_with_three_states(synthetic, shape, before, after):
    models = (synthetic / f"states/{shape}_{step}.mmf" for step in (before, after))
    check_step(shards_of(synthetic.glob("??.htk")), *models)


@pytest.mark.parametrize("shape", ["chain", "ergodic"])
def test_hvite_scores_with_three_states(synthetic, shape):
    check_scores(synthetic / f"states/{shape}_4_em.mmf", synthetic / f"states/{shape}_nbest.mlf", synthetic)


def test_map_adaptation(synthetic):
    hmms = hmms_in(synthetic / "4_mu5.mmf")
    statistics = class_statistics(shards_of(synthetic.glob("??.htk")), hmms)
    assert_same(map_hmms(hmms, statistics, 10), synthetic / "states/map_means.mmf", 5e-4)
