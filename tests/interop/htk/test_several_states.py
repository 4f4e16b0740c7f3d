"""HMMs of several states, in and out."""

import re
import shutil

import numpy as np
import pytest

import gmmrec
from gmmrec.formats.htk.mlf import read_mlf
from gmmrec.formats.htk.parameters import read_parameters
from gmmrec.interop.htk.mmf import ModelSet, format_mmf, read_mmf
from gmmrec.runtime.batch import Batch

SHAPES = ["chain", "ergodic"]


def imported(synthetic, shape, folder):
    gmmrec.import_model(synthetic / f"states/{shape}_4_em.mmf").save(folder / "model")
    return folder / "model"


def assert_same_labels(text, expected, folder):
    (folder / "out.mlf").write_text(text)
    for ours, theirs in zip(read_mlf(folder / "out.mlf"), read_mlf(expected), strict=True):
        assert ours.pattern == theirs.pattern
        for mine, mark in zip(
            *([m for marks in each.alternatives for m in marks] for each in (ours, theirs)), strict=True
        ):
            assert (mine.label, mine.parent) == (mark.label, mark.parent)
            assert (mine.start, mine.end) == pytest.approx((mark.start, mark.end), abs=1)  # HTK truncates a float.
            assert mine.score == pytest.approx(mark.score, abs=2e-2)


@pytest.mark.parametrize("shape", SHAPES)
def test_scores_and_alignments_are_hvites(cli, synthetic, htk_data, tmp_path, shape):
    model = imported(synthetic, shape, tmp_path)
    scores = cli("predict", htk_data, "--model", model, "--format", "mlf", "--n-best", 2).stdout
    assert_same_labels(scores, synthetic / f"states/{shape}_nbest.mlf", tmp_path)
    for options in ([], ["--use-labels"]):
        aligned = cli("align", model, htk_data, *options).stdout
        assert_same_labels(aligned, synthetic / f"states/{shape}_aligned.mlf", tmp_path)


def test_alignments_follow_the_labels_and_spare_textgrids(cli, synthetic, htk_data, tmp_path):
    (htk_data / "utt2gender").write_text("".join(f"{name} m\n" for name in ("f1", "f2", "f3", "m1", "m2", "m3")))
    model, grids = imported(synthetic, "chain", tmp_path), tmp_path / "grids"
    assert "female" not in cli("align", model, htk_data, "--use-labels").stdout
    arguments = ["align", model, synthetic / "f1.htk", "--format", "textgrid", "-o", grids]
    cli(*arguments)
    found = re.findall(r'xmax = (\S+)\s+text = "(.*)"', (grids / "f1.TextGrid").read_text())
    assert found == [("0.07", "female[2]"), ("0.32", "female[3]"), ("2.15", "female[4]")]
    assert "--force" in cli(*arguments, status=1).stderr
    assert "1 of 2 inputs" in cli(*arguments, tmp_path / "missing.htk", "--force", status=1).stderr


def test_training_from_htks_prototype_gives_herests_models(cli, synthetic, htk_data, tmp_path):
    options = ["--prototype", synthetic / "states/chain_0_flat.mmf", "--mixtures", 1, "--passes", 2, "--mmi", 0]
    cli("train", htk_data, "--task", "class", *options, "-o", tmp_path / "model")
    cli("export", tmp_path / "model", "--to", "htk", "-o", tmp_path / "htk")
    ours = read_mmf(tmp_path / "htk/models.mmf").hmms
    for name, theirs in read_mmf(synthetic / "states/chain_2_em.mmf").hmms.items():
        np.testing.assert_allclose(ours[name].transitions, theirs.transitions, atol=5e-4)
        for mine, gmm in zip(ours[name].states, theirs.states, strict=True):
            np.testing.assert_allclose(mine.means, gmm.means, atol=5e-4)


@pytest.fixture(scope="module", params=SHAPES)
def unequal(voices, request):
    """A model with unequal priors."""
    model = gmmrec.train(voices / "train", "age25", states=3, topology=request.param, mixtures=2, passes=1, mmi=1)
    assert np.ptp(model.recogniser.log_priors) > 0.1
    return model


def scores_of(model, batch):
    return model.recogniser.decide(model.recogniser.evidence(batch)).classes


def test_an_export_decides_alike_and_comes_back_whole(synthetic, unequal, tmp_path):
    batch, folder = Batch.of([read_parameters(synthetic / "f1.htk").frames]), tmp_path / "htk"
    gmmrec.export_model(unequal, folder, "htk")
    weights = [float(w or 0) for w in re.findall(r"S=0 E=\d+(?: l=(\S+))?", (folder / "wordnet").read_text())]
    bare = gmmrec.import_model(shutil.copy(folder / "models.mmf", tmp_path))
    ours, recogniser = scores_of(unequal, batch), unequal.recogniser
    totals = (ours - recogniser.log_priors.max()) * batch.lengths / recogniser.scale
    np.testing.assert_allclose(bare.recogniser.viterbi(batch) + weights, totals, atol=2e-2)
    back = gmmrec.import_model(folder)
    np.testing.assert_allclose(scores_of(back, batch), ours, atol=1e-3)
    assert back.provenance.calibrated_on
    mmf = folder / "models.mmf"
    mmf.write_text(re.sub(r"(<MEAN> 39\n) \S+", r"\1 0.5", mmf.read_text(), count=1))
    further = gmmrec.import_model(folder)
    assert not further.provenance.calibrated_on
    np.testing.assert_array_equal(further.recogniser.hmms[0].transitions, bare.recogniser.hmms[0].transitions)


def test_plain_mixtures_cannot_hold_states(unequal, tmp_path):
    for convert in (gmmrec.to_sklearn, lambda model: gmmrec.export_model(model, tmp_path, "kaldi")):
        with pytest.raises(gmmrec.UsageError, match="HMMs of 3 states"):
            convert(unequal)


def test_hmmlearn_scores_alike_and_gives_the_model_back(needs, synthetic, unequal):
    needs("hmmlearn")
    frames = read_parameters(synthetic / "f1.htk").frames
    theirs, batch = gmmrec.to_hmmlearn(unequal), Batch.of([frames])
    bare = gmmrec.from_hmmlearn(theirs)
    exit = bare.recogniser.hmms[0].exits[0]  # The same in every state, so it is the same on every path.
    exit_terms = (len(frames) - 1) * np.log1p(-exit) + np.log(exit)
    scorer = bare.recogniser.scorer
    for number, label in enumerate(bare.task.labels):
        best, path = theirs[label].decode(frames)
        assert scorer.forward(batch)[0, number] - exit_terms == pytest.approx(theirs[label].score(frames), abs=2e-2)
        assert scorer.viterbi(batch)[0, number] - exit_terms == pytest.approx(best, abs=2e-2)
        stretches = next(scorer.align(batch.labelled(np.array([number]))))
        assert [state for state, start, end, _ in stretches for _ in range(start, end)] == path.tolist()
    back = gmmrec.from_hmmlearn(theirs, unequal.recogniser.front_end, unequal.task, gmmrec.class_offsets(unequal))
    np.testing.assert_allclose(back.recogniser.viterbi(batch), unequal.recogniser.viterbi(batch), atol=2e-2)
    np.testing.assert_allclose(back.recogniser.log_priors, unequal.recogniser.log_priors)


def test_classes_may_differ_in_states_and_one_without_a_path_is_not_listed(cli, synthetic, tmp_path):
    chain, lone = read_mmf(synthetic / "states/chain_4_em.mmf"), read_mmf(synthetic / "5_em5.mmf")
    hmms = {"female": chain.hmms["female"], "male": lone.hmms["male"]}
    (tmp_path / "mixed.mmf").write_text(format_mmf(ModelSet(hmms, chain.kind)))
    (tmp_path / "files.scp").write_text(f"short={synthetic}/f1.htk[20,21]\n{synthetic}/f1.htk\n")
    cli("import", tmp_path / "mixed.mmf", "-o", tmp_path / "model")
    listing = cli("predict", tmp_path / "files.scp", "--model", tmp_path / "model", "--format", "mlf", "--n-best", 2)
    (tmp_path / "out.mlf").write_text(listing.stdout)
    short, whole = ({m.label: m.score for (m,) in entry.alternatives} for entry in read_mlf(tmp_path / "out.mlf"))
    assert list(short) == ["male"]
    for name, labels in (("female", "states/chain_nbest.mlf"), ("male", "nbest.mlf")):
        expected = {mark.label: mark.score for (mark,) in read_mlf(synthetic / labels)[0].alternatives}
        assert whole[name] == pytest.approx(expected[name], abs=2e-2)
