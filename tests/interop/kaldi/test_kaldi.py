import kaldiio
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import gmmrec
from gmmrec.features.kaldi_frontend import KaldiFrontEnd
from gmmrec.features.ready_made.origin import write_origin
from gmmrec.formats.htk.mlf import read_mlf
from gmmrec.gmm.model import Gmm
from gmmrec.interop.configs import read_front_end
from gmmrec.interop.importing import import_model
from gmmrec.interop.kaldi.config import format_kaldi_config, read_kaldi_config
from gmmrec.interop.kaldi.gmm import format_kaldi_gmm, read_kaldi_gmm
from gmmrec.interop.mixtures import assemble, class_offsets
from gmmrec.runtime.batch import Batch


def likelihoods(model, matrices):
    """Under the first class's mixture alone."""
    batch, offsets = Batch.of(matrices), next(iter(class_offsets(model).values()))
    return model.recogniser.viterbi(batch)[:, 0] - batch.lengths * offsets.per_frame - offsets.per_utterance


def table(text):
    return {key: float(value) for key, value in map(str.split, text.splitlines())}


@pytest.mark.parametrize("name", ["gmm.dubm", "gmm.txt"])
def test_reference_gmms_give_kaldis_likelihoods(reference, name):
    folder = reference / "kaldi"
    model, features = import_model(folder / name), dict(kaldiio.load_ark(str(folder / "htklike39.ark")))
    for key, expected in kaldiio.load_ark(str(folder / "frame_likes.txt")):
        np.testing.assert_allclose(likelihoods(model, list(features[key][:, None])), expected, atol=1e-3)
    averages = likelihoods(model, list(features.values())) / [len(matrix) for matrix in features.values()]
    assert averages == pytest.approx(list(table((folder / "average_likes.txt").read_text()).values()), abs=1e-3)


@pytest.mark.parametrize("name", ["gmm.txt", "gmm_next.txt"])
def test_reference_gmms_are_written_back(reference, name):
    path = reference / "kaldi" / name
    for ours, theirs in zip(format_kaldi_gmm(read_kaldi_gmm(path)).split(), path.read_text().split(), strict=True):
        assert ours == theirs or float(ours) == pytest.approx(float(theirs), rel=1e-5)


@pytest.mark.parametrize("options", [[], ["--text"], ["--compress"]])
def test_kaldi_reads_our_features_and_models_and_returns_our_scores(cli, kaldi, voices, age_model, tmp_path, options):
    cli("export", age_model, "--to", "kaldi", "-o", tmp_path / "model")
    cli("features", voices / "dev", "--model", age_model, "--to", "kaldi", *options, "-o", tmp_path / "feats")
    decoded = cli("predict", tmp_path / "feats", "--model", age_model, "--format", "mlf", "--n-best", 3)
    (tmp_path / "ours.mlf").write_text(decoded.stdout)
    ours = {
        (e.name, marks[0].label): marks[0].score for e in read_mlf(tmp_path / "ours.mlf") for marks in e.alternatives
    }
    lengths, theirs = table(kaldi("feat-to-len", f"ark:{tmp_path}/feats/feats.ark", "ark,t:-")), {}
    for name, per_frame, per_utterance in map(str.split, (tmp_path / "model/offsets.txt").read_text().splitlines()):
        files = tmp_path / f"model/{name}.dubm", f"scp:{tmp_path}/feats/feats.scp"
        for key, average in table(kaldi("gmm-global-get-frame-likes", "--average=true", *files, "ark,t:-")).items():
            theirs[key, name] = (average + float(per_frame)) * lengths[key] + float(per_utterance)
    assert len(ours) == 3 * 24
    assert ours == pytest.approx(theirs, rel=1e-5)


def test_a_kaldi_recipe_moves_over(cli, kaldi, voices, tmp_path):
    """Raw MFCCs in feats.scp, deltas on the fly, and a GMM per class in a folder of its own."""
    lines = [f"{u.id} {u.audio}\n" for u in gmmrec.read_data(voices / "dev")]
    (tmp_path / "audio.list").write_text("".join(lines))
    (tmp_path / "mfcc.conf").write_text("--sample-frequency=8000 # telephone\n--dither=0\n")
    config, feats = tmp_path / "mfcc.conf", tmp_path / "feats.scp"
    kaldi(
        "compute-mfcc-feats", f"--config={config}", f"scp:{tmp_path}/audio.list", f"ark,scp:{tmp_path}/raw.ark,{feats}"
    )
    for name, speakers in (("female", "[0246]"), ("male", "[1357]")):
        (tmp_path / name).mkdir()
        frames = f"ark:grep '^dev00{speakers}' {feats} | add-deltas scp:- ark:- |"
        kaldi("gmm-global-init-from-feats", "--num-gauss=2", "--num-iters=2", frames, tmp_path / name / "final.dubm")
    gmms = sorted(tmp_path.glob("*/final.dubm"))
    scoring = f"ark:add-deltas scp:{feats} ark:- |", "ark,t:-"
    female, male = (table(kaldi("gmm-global-get-frame-likes", "--average=true", gmm, *scoring)) for gmm in gmms)
    for model in (import_model(*gmms, config=config), import_model(*gmms, settings={"delta_order": 2})):
        odds = [p.probabilities["female"] for p in gmmrec.predict(feats, model)]
        margins = model.recogniser.scale * np.array([female[key] - male[key] for key in female])
        np.testing.assert_allclose(odds, 1 / (1 + np.exp(-margins)), atol=1e-3)
    for name in ("utt2spk", "spk2gender"):
        (tmp_path / name).symlink_to(voices / "dev" / name)
    cli("train", tmp_path, "--task", "gender", "--mixtures", 2, "--set", "delta_order=2", "-o", tmp_path / "ours")
    assert gmmrec.load(tmp_path / "ours").recogniser.front_end.dimension == 39
    assert [p.label for p in gmmrec.predict(feats, tmp_path / "ours")[::3]] == list("fm" * 4)


def test_training_on_feats_equals_training_on_audio(cli, voices, tmp_path):
    cli("features", voices / "dev", "--to", "kaldi", "-o", tmp_path)
    assert not (tmp_path / "wav.scp").exists()
    options = {"mixtures": 2, "mmi": 1}
    heard = gmmrec.train(voices / "dev", "gender", **options).recogniser
    read = gmmrec.train(tmp_path, "gender", config=tmp_path / "features.config", **options).recogniser
    assert read.front_end == heard.front_end
    np.testing.assert_allclose(read.hmms[0].gmm.means, heard.hmms[0].gmm.means, atol=1e-5)


def test_a_command_in_feats_scp_needs_permission(cli, synthetic, gender_model, tmp_path):
    (tmp_path / "feats.scp").write_text(f"a cat {synthetic}/f1.htk |\nb echo no disk >&2; exit 4 |\n")
    assert "--allow-commands" in cli("predict", tmp_path, "--model", gender_model, status=1).stderr
    good, bad = gmmrec.predict(tmp_path, gender_model, allow_commands=True)
    assert (good.status, bad.status) == ("ok", "error")
    assert "status 4: no disk" in bad.message


@given(st.integers(1, 4), st.integers(1, 5), st.integers(0, 99), st.floats(0, 0.98))
def test_gmms_round_trip_and_a_part_is_refused(tmp_path_factory, size, dimension, seed, share):
    random, shape, path = np.random.default_rng(seed), (size, dimension), tmp_path_factory.getbasetemp() / "gmm"
    gmm = Gmm(random.dirichlet(np.full(size, 9)), random.normal(0, 99, shape), random.lognormal(0, 5, shape))
    path.write_text(text := format_kaldi_gmm(gmm))
    for part, values in vars(read_kaldi_gmm(path)).items():
        np.testing.assert_allclose(values, getattr(gmm, part), rtol=1e-7)
    path.write_text(text[: int(share * len(text.strip()))])
    with pytest.raises(gmmrec.ModelError, match="gmm: "):
        read_kaldi_gmm(path)


def test_other_kaldi_models_are_refused_by_name(tmp_path):
    (tmp_path / "final.ubm").write_bytes(b"\0B<FullGMM> <GCONSTS> ")
    with pytest.raises(gmmrec.ModelError, match="<FullGMM> is not supported"):
        import_model(tmp_path / "final.ubm")


def test_configs(tmp_path):
    path, front_end = (
        tmp_path / "mfcc.conf",
        KaldiFrontEnd(8000, window_type="hamming", htk_compat=True, high_freq=-200),
    )
    path.write_text(format_kaldi_config(front_end))
    assert read_kaldi_config(path) == front_end
    path.write_text("")
    with pytest.raises(gmmrec.DataError, match="the file is empty"):
        read_front_end(path)
    path.write_text("--use_energy=false\n--vtln-warp=0.9\n")
    with pytest.raises(gmmrec.DataError, match=r"mfcc.conf:2: --vtln-warp=0.9 is not supported"):
        read_kaldi_config(path)


@pytest.mark.parametrize(
    ("made", "wanted", "usable"),
    [
        ({}, {"delta_order": 2, "subtract_mean": True, "dither": 0.0}, True),
        ({"subtract_mean": True}, {}, False),
        ({}, {"low_freq": 300.0}, False),
        ({}, {"cmn_window": 300}, False),
    ],
)
def test_recorded_features_serve_a_model_that_only_adds_steps(tmp_path, made, wanted, usable):
    kaldiio.save_ark(str(tmp_path / "feats.ark"), {"a": np.random.default_rng(0).random((50, 13), np.float32)})
    write_origin(tmp_path / "feats.ark", KaldiFrontEnd(**made))
    front_end = KaldiFrontEnd(**wanted)
    gmm = Gmm(np.ones(1), np.zeros((1, front_end.dimension)), np.ones((1, front_end.dimension)))
    (answer,) = gmmrec.predict(tmp_path / "feats.ark", assemble({"f": gmm, "m": gmm}, front_end))
    assert answer.status == "ok" if usable else "other settings" in answer.message
