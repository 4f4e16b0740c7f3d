import gmmrec


def test_the_files_are_what_the_commands_print(cli, held, gender_model, tmp_path):
    found, file = gmmrec.segment(held.paths[0], gender_model), tmp_path / "dev000-1.txt"
    for style, write in {"rttm": gmmrec.write_rttm, "textgrid": gmmrec.write_textgrid}.items():
        write(file, found)
        assert file.read_text() == cli("segment", held.paths[0], "--model", gender_model, "--format", style).stdout
    gmmrec.write_mlf(file, held.directory, gender_model, n_best=2)
    printed = cli("predict", held.directory, "--model", gender_model, "--format", "mlf", "--n-best", 2).stdout
    assert file.read_text() == printed


def test_features_written_from_samples_score_as_the_audio_does(held, gender_model, tmp_path):
    model, recordings = gmmrec.load(gender_model), [(samples, held.rate) for samples in held.samples[:3]]
    assert gmmrec.write_features(recordings, tmp_path, to="kaldi", model=model) == (3, 0)
    expected = [answer.probabilities for answer in model.predict(recordings)]
    assert [answer.probabilities for answer in model.predict(tmp_path)] == expected


def test_the_noise_sweep_is_an_evaluation_at_each_level(held, gender_model):
    model = gmmrec.load(gender_model)
    sweep = gmmrec.noise_sweep(model.evaluate(held.directory, snr=10), [10, 0])
    assert [each.snr_db for each in sweep] == [10, None, 0]
    assert sweep[2].as_json() == model.evaluate(held.directory, snr=0).as_json()
