"""The commands that stand in for HCopy, HERest, HVite and HResults."""

import json
import re
import shutil

import numpy as np
import pytest
import soundfile

import gmmrec
from gmmrec.formats.htk.mlf import read_mlf
from gmmrec.formats.htk.parameters import read_parameters
from gmmrec.interop.htk.mmf import read_mmf
from gmmrec.interop.importing import import_model


def marks_of(path):
    return {entry.name: [marks[0] for marks in entry.alternatives] for entry in read_mlf(path)}


def decode(cli, model, inputs, folder, best=2):
    (folder / "out.mlf").write_text(
        cli("predict", *inputs, "--model", model, "--format", "mlf", "--n-best", best).stdout
    )
    return marks_of(folder / "out.mlf")


def assert_same_marks(found, expected, tolerance):
    assert list(found) == list(expected)
    for name, marks in expected.items():
        assert [mark[:3] for mark in found[name]] == [mark[:3] for mark in marks]
        assert [mark.score for mark in found[name]] == pytest.approx([mark.score for mark in marks], abs=tolerance)


def answers(cli, model, *arguments):
    lines = cli("predict", *arguments, "--model", model, "--format", "jsonl").stdout.splitlines()
    return [json.loads(line) for line in lines]


@pytest.mark.parametrize("mmf", ["final20.mmf", "final20.bin.mmf"])
def test_final20_gives_hvites_decisions_and_scores(cli, reference, tmp_path, mmf):
    models, model = reference / "htk/models", tmp_path / "model"
    cli("import", models / mmf, "--config", reference / "htk/features/mfcc_0_d_a/config", "-o", model)
    expected = marks_of(models / "nbest.mlf")
    assert_same_marks(decode(cli, model, [models / "test.scp"], tmp_path), expected, 2e-2)
    audio = [reference / f"audio/{name}.wav" for name in expected]
    assert_same_marks(decode(cli, model, audio, tmp_path, 1), marks_of(models / "recognised.mlf"), 2e-2)
    assert [answer["gender"] for answer in answers(cli, model, *audio)] == [m[0].label[0] for m in expected.values()]


def test_synthetic_models_give_hvites_scores(cli, synthetic, tmp_path):
    cli("import", synthetic / "5_em5.mmf", "-o", tmp_path / "model")
    found = decode(cli, tmp_path / "model", [synthetic / "train.scp"], tmp_path)
    assert_same_marks(found, marks_of(synthetic / "nbest.mlf"), 2e-2)
    refusal = cli("predict", synthetic / "f1.wav", "--model", tmp_path / "model", status=1)
    assert "takes ready-made features" in refusal.stdout


@pytest.mark.parametrize(
    ("labels", "summary"),
    [("test.mlf", "hresults.txt"), ("extra/wrong_reference.mlf", "extra/hresults_with_errors.txt")],
)
def test_the_summary_is_hresults(cli, reference, tmp_path, labels, summary):
    models = reference / "htk/models"
    cli("import", models / "final20.mmf", "-o", tmp_path / "model")
    cli("import", models / "test.scp", "--mlf", models / labels, "-o", tmp_path / "test")
    ours = cli("evaluate", tmp_path / "model", tmp_path / "test", "--hresults").stdout.splitlines()
    theirs = (models / summary).read_text().splitlines()
    assert [line[:7] for line in ours[1:4]] == [line[:7] for line in theirs[1:4]]  # The date and the files' names.
    assert ours[:1] + ours[4:] == theirs[:1] + theirs[4:]


def test_every_reference_config_gives_hcopys_files(cli, reference, tmp_path):
    scripts = sorted(reference.glob("htk/features/*/files.scp"))
    assert len(scripts) == 12
    for script in scripts:
        cli("features", script, "--config", script.with_name("config"), "-o", tmp_path / script.parent.name)
        for theirs in script.parent.glob("*.htk"):
            ours = tmp_path / script.parent.name / "features" / theirs.name
            assert ours.read_bytes()[:12] == theirs.read_bytes()[:12], theirs
            found, expected = read_parameters(ours).frames, read_parameters(theirs).frames
            np.testing.assert_allclose(found, expected, atol=2e-3, rtol=1e-6, err_msg=str(theirs))


def test_training_from_htks_lists_gives_herests_model(cli, synthetic, htk_data, tmp_path):
    model, options = tmp_path / "model", ["--task", "class", "--mixtures", 1, "--mmi", 0]
    cli("train", htk_data, *options, "--config", synthetic / "mfcc_0_d_a.config", "-o", model)
    cli("export", model, "--to", "htk", "-o", tmp_path / "htk")
    ours, theirs = read_mmf(tmp_path / "htk/models.mmf").hmms, read_mmf(synthetic / "1_em1.mmf").hmms
    for name, hmm in theirs.items():
        np.testing.assert_allclose(ours[name].gmm.means, hmm.gmm.means, atol=5e-4)
        np.testing.assert_allclose(ours[name].gmm.variances, hmm.gmm.variances, rtol=5e-4)
        assert ours[name].exits[0] == pytest.approx(hmm.exits[0], rel=1e-5)
    assert answers(cli, model, synthetic / "m1.wav")[0]["label"] == "male"


def test_features_of_unknown_make_never_meet_audio(cli, synthetic, htk_data):
    model = gmmrec.train(htk_data, "gender", mixtures=1, mmi=0, kind="MFCC_0_D_Z")
    assert model.recogniser.front_end.dimension == 26
    assert gmmrec.predict(synthetic / "f1.htk", model).label == "f"
    assert gmmrec.predict(synthetic / "f1.wav", model).status == "error"
    assert [p.label for p in gmmrec.predict(synthetic / "train.scp", model)] == list("fffmmm")
    with pytest.raises(gmmrec.UsageError, match="channels cannot change ready-made features"):
        gmmrec.train(htk_data, "gender", channels=20)


def test_labels_mean_what_they_spell(cli, synthetic, tmp_path):
    (tmp_path / "ages.mlf").write_text('#!MLF!#\n"*/f?.lab"\nf20_29\n.\n"*/m*.lab"\nm60_69\n.\n')
    lists = [synthetic / "train.scp", "--mlf", tmp_path / "ages.mlf", "-o", tmp_path / "d"]
    assert (
        "train.scp:4: the speaker mask f% does not fit"
        in cli("import", *lists, "--speaker-mask", "f%", status=1).stderr
    )
    cli("import", *lists, "--speaker-mask", "*/%?.htk")
    last = gmmrec.read_data(tmp_path / "d")[-1]
    assert (last.id, last.speaker) == ("m3", "m")
    assert [last.label(key).text for key in ("class", "gender", "age")] == ["m60_69", "m", "60-69"]
    assert "--force" in cli("import", *lists, status=1).stderr


def test_a_file_without_labels_is_named(cli, synthetic, edited, tmp_path):
    labels = edited(synthetic / "train.mlf", "f2.lab", "other.lab")
    result = cli("import", synthetic / "train.scp", "--mlf", labels, "-o", tmp_path / "d", status=1)
    assert re.search(r"train.scp:2: .* no transcription for f2.htk", result.stderr)
    assert not (tmp_path / "d").exists()


@pytest.fixture(scope="module")
def bands(voices, tmp_path_factory):
    """Class names that start with digits, and unequal priors."""
    folder = tmp_path_factory.mktemp("bands")
    (folder / "bands.txt").write_text("9-19 age=9-19\n20-69 age=20-69\n70-79 age=70-79\n")
    gmmrec.train(voices / "train", folder / "bands.txt", mixtures=2, mmi=1).save(folder / "bands.gmmrec")
    return folder / "bands.gmmrec"


def test_an_export_is_ready_for_hvite(cli, voices, bands, tmp_path):
    """HVite's sum, from the exported text alone: the models' scores, plus the word net's weights."""
    folder, names = tmp_path / "htk", ["c9_19", "c20_69", "c70_79"]
    cli("export", bands, "--to", "htk", "-o", folder)
    assert (folder / "models.list").read_text().split() == list(read_mmf(folder / "models.mmf").hmms) == names
    assert (folder / "dict").read_text().split()[::2] == sorted(names)
    net = (folder / "wordnet").read_text()
    assert re.findall(r"W=(\S+)", net) == ["!NULL", *names, "!NULL"]
    assert (net.count("I="), net.count("J=")) == tuple(map(int, re.search(r"N=(\d+) L=(\d+)", net).groups()))
    weights = dict(zip(names, (float(w or 0) for w in re.findall(r"S=0 E=\d+(?: l=(\S+))?", net)), strict=True))
    assert any(weights.values())
    shutil.copy(folder / "models.mmf", tmp_path)
    cli("import", tmp_path / "models.mmf", "--config", folder / "config", "-o", tmp_path / "bare")
    bare, ours = (decode(cli, model, [voices / "dev"], tmp_path, 3) for model in (tmp_path / "bare", bands))
    for name, marks in ours.items():
        totals = {mark.label: mark.score + weights[mark.label] for mark in bare[name]}
        assert totals == pytest.approx({mark.label: mark.score for mark in marks}, abs=2e-2)


@pytest.mark.parametrize("toolkit", ["htk", "kaldi"])
def test_an_export_comes_back_whole(cli, voices, bands, tmp_path, toolkit):
    cli("export", bands, "--to", toolkit, "-o", tmp_path / "out")
    cli("import", tmp_path / "out", "-o", tmp_path / "back")
    before, after = (answers(cli, model, voices / "dev") for model in (bands, tmp_path / "back"))
    for old, new in zip(before, after, strict=True):
        assert new["probabilities"] == pytest.approx(old["probabilities"], abs=1e-4)
        assert new["age"] == pytest.approx(old["age"], abs=0.11)


def test_models_that_changed_since_their_export_lose_their_calibration(cli, gender_model, tmp_path):
    cli("export", gender_model, "--to", "htk", "-o", tmp_path)
    assert import_model(tmp_path).provenance.calibrated_on
    mmf = tmp_path / "models.mmf"
    mmf.write_text(re.sub(r"(<MEAN> 39\n) \S+", r"\1 0.5", mmf.read_text(), count=1))
    changed = import_model(tmp_path)
    assert changed.recogniser.hmms[0].gmm.means[0, 0] == 0.5
    assert not changed.provenance.calibrated_on


def test_a_label_file_has_no_label_for_silence_and_no_entry_for_a_failure(cli, synthetic, gender_model, tmp_path):
    soundfile.write(tmp_path / "quiet.wav", np.zeros(8000), 8000)
    inputs = tmp_path / "quiet.wav", tmp_path / "missing.wav", synthetic / "f1.wav"
    result = cli("predict", *inputs, "--model", gender_model, "--format", "mlf", status=1)
    assert result.stdout.splitlines()[:4] == ["#!MLF!#", '"*/quiet.rec"', ".", '"*/f1.rec"']
    assert "missing.wav" in result.stderr


def test_a_config_without_a_rate_takes_the_audios(synthetic, tmp_path):
    for name in ("f1", "f2", "m1", "m2"):
        soundfile.write(tmp_path / f"{name}.wav", soundfile.read(synthetic / f"{name}.wav")[0], 16000)
    (tmp_path / "wav.scp").write_text("f1 f1.wav\nf2 f2.wav\nm1 m1.wav\nm2 m2.wav\n")
    (tmp_path / "spk2gender").write_text("f1 f\nf2 f\nm1 m\nm2 m\n")
    options = {"config": synthetic / "mfcc_e_d_a.config", "mixtures": 1, "mmi": 0}
    assert gmmrec.train(tmp_path, "gender", **options).recogniser.front_end == gmmrec.FrontEnd("MFCC_E_D_A", 16000)
    assert gmmrec.train(tmp_path, "gender", rate=8000, **options).recogniser.front_end.rate == 8000


def test_an_export_spares_other_files(cli, gender_model, tmp_path):
    (tmp_path / "config").write_text("mine")
    assert "already has config" in cli("export", gender_model, "--to", "htk", "-o", tmp_path, status=1).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["config"]


def test_a_front_end_that_htk_lacks_is_refused_by_name(cli, voices, tmp_path):
    gmmrec.train(voices / "dev", "gender", mixtures=1, mmi=0, rasta=True).save(tmp_path / "model")
    assert "rasta=True" in cli("export", tmp_path / "model", "--to", "htk", "-o", tmp_path / "out", status=2).stderr


def test_a_config_that_cannot_have_made_the_features_is_refused(synthetic, tmp_path):
    (tmp_path / "mfcc.conf").write_text("--dither=0")
    with pytest.raises(gmmrec.UsageError, match="is Kaldi's, but the models take HTK's MFCC_D_A_0"):
        import_model(synthetic / "5_em5.mmf", config=tmp_path / "mfcc.conf")
    with pytest.raises(gmmrec.DataError, match="TARGETKIND MFCC_E_D_A cannot give the model's MFCC_D_A_0"):
        import_model(synthetic / "5_em5.mmf", config=synthetic / "mfcc_e_d_a.config")


@pytest.mark.parametrize("options", [[], ["--compress", "--checksum"], ["--to", "kaldi"], ["--to", "kaldi", "--text"]])
def test_written_features_score_as_their_audio(cli, voices, gender_model, tmp_path, options):
    cli("features", voices / "dev", "--model", gender_model, *options, "-o", tmp_path / "a b")
    expected = decode(cli, gender_model, [voices / "dev"], tmp_path)
    lists = ["feats.scp", "feats.ark"] if "kaldi" in options else ["feats.scp", "files.scp", "features"]
    for name in ["", *lists]:
        found = decode(cli, gender_model, [tmp_path / "a b" / name], tmp_path)
        assert_same_marks(found, expected, 0.5 if "--compress" in options else 1e-6)
    assert gmmrec.evaluate(gender_model, tmp_path / "a b").counts["speakers"] == 8


def test_features_for_herest(cli, voices, tmp_path):
    cli("features", voices / "dev", "--task", "age5", "--features", "MFCC_E_D_A_N", "-o", tmp_path)
    assert marks_of(tmp_path / "labels.mlf")["dev003-1"][0].label == "c9_15"
    assert str(read_parameters(tmp_path / "features/dev003-1.htk").kind) == "MFCC_E_D_A"  # HTK cannot store _N.


def test_features_lose_nothing(cli, voices, tmp_path):
    data = tmp_path / "dev"
    shutil.copytree(voices / "dev", data)
    before = {path: path.read_bytes() for path in data.iterdir() if path.is_file()}
    assert "lists would be lost" in cli("features", voices / "test", "-o", data, "--force", status=1).stderr
    cli("features", data, "--to", "kaldi", "--features", "FBANK", "-o", data)
    assert "--force" in cli("features", data, "--to", "kaldi", "-o", data, status=1).stderr
    cli("features", data, "--use-feats", "-o", data, "--force")
    assert {path: path.read_bytes() for path in before} == before
    dimensions = [
        gmmrec.train(data, "gender", mixtures=1, mmi=0, use_feats=use).recogniser.front_end.dimension
        for use in (False, True)
    ]
    assert dimensions == [39, 24]


def test_files_with_one_name_and_files_that_fail(cli, synthetic, tmp_path):
    for folder, name in (("in/a", "f1"), ("in/b", "m1")):
        (tmp_path / folder).mkdir(parents=True)
        shutil.copy(synthetic / f"{name}.wav", tmp_path / folder / "take 1.wav")
    (tmp_path / "in/broken.wav").write_bytes(b"RIFF")
    assert "broken.wav" in cli("features", tmp_path / "in", "-o", tmp_path / "out", status=1).stderr
    assert [u.id for u in gmmrec.read_data(tmp_path / "out")] == ["a-take_1", "b-take_1"]
    written, expected = (read_parameters(p) for p in (tmp_path / "out/features/b-take_1.htk", synthetic / "m1.htk"))
    np.testing.assert_allclose(written.frames, expected.frames, atol=1e-3)


def test_audio_is_never_resampled_to_a_rate_that_was_only_assumed(cli, synthetic, htk_data, tmp_path):
    narrow, wide, model = synthetic / "f1.wav", tmp_path / "wide.wav", tmp_path / "model"
    soundfile.write(wide, soundfile.read(narrow)[0].repeat(2), 16000)
    options = ["--config", synthetic / "mfcc_0_d_a.config", "-o", model]
    for making in (["import", synthetic / "5_em5.mmf"], ["train", htk_data, "--task", "gender", "--mixtures", 1]):
        cli(*making, *options)
        assert [answer["gender"] for answer in answers(cli, model, narrow, synthetic / "m1.htk")] == ["f", "m"]
        for command in (["predict", narrow], ["segment"], ["features", "-o", tmp_path / "feats"]):
            assert "wide.wav has 16000 Hz" in cli(*command, wide, "--model", model, status=1).stderr
        with pytest.raises(gmmrec.DataError, match="--rate"):
            gmmrec.predict(soundfile.read(wide), model)
        cli(*making, *options, "--rate", 8000)
        assert answers(cli, model, wide)[0]["gender"] == "f"


def test_a_rate_given_for_an_exported_folder_is_not_ignored(cli, gender_model, tmp_path):
    cli("export", gender_model, "--to", "htk", "-o", tmp_path)
    assert import_model(tmp_path, rate=16000).recogniser.front_end.rate == 16000


@pytest.mark.parametrize(
    ("options", "named"),
    [
        (["--set", "use_power=true"], "use_power=True, not False"),
        (["--rate", 16000, "--to", "kaldi"], "rate=16000, not 8000"),
        (["--features", "MFCC_E_D_A", "--to", "kaldi"], "kind=MFCC_E_D_A, not MFCC_0_D_A"),
    ],
)
def test_features_of_the_right_size_from_other_settings_are_refused(
    cli, voices, gender_model, tmp_path, options, named
):
    cli("features", voices / "dev", *options, "-o", tmp_path / "made")
    cli("features", tmp_path / "made", "-o", tmp_path / "converted")
    for name in ("made", "converted"):
        assert {answer.status for answer in gmmrec.predict(tmp_path / name, gender_model)} == {"error"}
    assert named in gmmrec.predict(tmp_path / "made", gender_model)[0].message
    own = gmmrec.train(tmp_path / "made", "gender", mixtures=1, mmi=0)
    read, heard = (gmmrec.predict(data, own)[0] for data in (tmp_path / "made", voices / "dev"))
    assert read.probabilities == pytest.approx(heard.probabilities, abs=1e-5)


def test_static_features_with_a_record_serve_a_model_with_deltas(cli, voices, gender_model, tmp_path):
    cli("features", voices / "dev", "--features", "MFCC_0", "-o", tmp_path)
    assert_same_marks(*(decode(cli, gender_model, [data], tmp_path) for data in (tmp_path, voices / "dev")), 2e-2)


def test_an_export_spares_models_that_were_trained_further(cli, gender_model, tmp_path):
    for _ in range(2):
        gmmrec.export_model(gender_model, tmp_path, "htk")
    assert (
        "holds an export of models.mmf" in cli("export", gender_model, "--to", "kaldi", "-o", tmp_path, status=1).stderr
    )
    mmf = tmp_path / "models.mmf"
    mmf.write_text(further := re.sub(r"(<MEAN> 39\n) \S+", r"\1 0.5", mmf.read_text(), count=1))
    assert "have changed" in cli("export", gender_model, "--to", "htk", "-o", tmp_path, status=1).stderr
    assert mmf.read_text() == further


def test_noise_for_features_is_refused_once(cli, gender_model, htk_data):
    said = cli("evaluate", gender_model, htk_data, "--snr", 5, status=2).stderr
    assert said.count("noise cannot be added") == 1


def settings_in(path):
    return dict(line.split(" = ") for line in path.read_text().splitlines())


def test_there_is_a_config_for_each_use(cli, voices, tmp_path):
    """HTK's tools stop at a parameter file if told to expect WAV, and HCopy cannot write _N."""
    model, exported, made = tmp_path / "model", tmp_path / "exported", tmp_path / "made"
    gmmrec.train(voices / "dev", "gender", mixtures=1, mmi=0, kind="MFCC_E_D_A_N").save(model)
    cli("export", model, "--to", "htk", "-o", exported)
    cli("features", voices / "dev", "--model", model, "-o", made)
    expected = {exported / "config": ("WAVEFORM", "WAV", "MFCC_E_D_A_N")}
    for folder in (exported, made):
        expected[folder / "hcopy.config"] = ("WAVEFORM", "WAV", "MFCC_E_D_A")
        expected[folder / "features.config"] = (None, "HTK", "MFCC_E_D_A_N")
    for path, values in expected.items():
        assert tuple(map(settings_in(path).get, ("SOURCEKIND", "SOURCEFORMAT", "TARGETKIND"))) == values, path


@pytest.mark.parametrize(("voice", "name"), [("f1", "plp"), ("m1", "plp"), ("f1", "third")])
def test_plp_and_third_differences_are_hcopys(cli, synthetic, tmp_path, voice, name):
    cli("features", synthetic / f"{voice}.wav", "--config", synthetic / f"states/{name}.config", "-o", tmp_path)
    ours, theirs = tmp_path / f"features/{voice}.htk", synthetic / f"states/{voice}_{name}.htk"
    assert ours.read_bytes()[:12] == theirs.read_bytes()[:12]
    np.testing.assert_allclose(read_parameters(ours).frames, read_parameters(theirs).frames, atol=1e-3, rtol=0)


@pytest.mark.parametrize(
    ("source", "kind", "name"), [("f1.wav", "PLP_0_D_A", "plp"), ("f1.htk", "MFCC_0_D_A_T", "third")]
)
def test_the_kind_alone_gives_plp_or_derives_third_differences(cli, synthetic, tmp_path, source, kind, name):
    cli("features", synthetic / source, "--features", kind, "-o", tmp_path)
    ours, theirs = (
        read_parameters(path) for path in (tmp_path / "features/f1.htk", synthetic / f"states/f1_{name}.htk")
    )
    np.testing.assert_allclose(ours.frames, theirs.frames, atol=1e-3, rtol=0)
