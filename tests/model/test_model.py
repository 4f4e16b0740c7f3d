import json
import zipfile

import numpy as np
import pytest

import gmmrec
from gmmrec.runtime.storage.archive import read_archive, write_archive


def test_a_model_is_json_and_plain_arrays_and_holds_no_speaker_id(gender_model):
    with np.load(gender_model, allow_pickle=False) as archive:
        header = json.loads(archive["header.json"])
        assert all(archive[name].dtype.kind in "fiu" for name in archive if name != "header.json")
    assert (header["format"], header["version"]) == ("gmmrec model", 2)
    assert b"train001" not in gender_model.read_bytes()


def test_saving_again_changes_no_byte(age_model, tmp_path):
    gmmrec.load(age_model).save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == age_model.read_bytes()


def test_damage_anywhere_is_refused_or_harmless(gender_model, tmp_path):
    whole, path, refused = gender_model.read_bytes(), tmp_path / "damaged", 0
    for place in np.random.default_rng(0).integers(len(whole), size=150):
        for data in (whole[:place], whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :]):
            path.write_bytes(data)
            try:
                gmmrec.load(path).save(path)
            except gmmrec.ModelError:
                refused += 1
            else:
                assert path.read_bytes() == whole
    assert refused > 250


def edited(source, target, change):
    tree = read_archive(source)
    change(tree)
    write_archive(target, tree)
    return target


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda tree: tree.update(version=3), "a newer gmmrec wrote this model"),
        (lambda tree: tree.update(format="other"), "not a gmmrec model"),
        (lambda tree: tree["model"].pop("task"), "damaged"),
        (lambda tree: tree["model"]["recogniser"]["log_priors"].fill(np.nan), "NaN"),
        (lambda tree: tree["model"]["recogniser"]["hmms"].pop(), "do not fit"),
        (lambda tree: tree["model"]["task"]["groups"].pop(), "do not fit"),
        (lambda tree: tree["model"]["recogniser"]["front_end"].update(rate=10**9), "rate must lie"),
    ],
)
def test_wrong_content_is_refused(cli, gender_model, tmp_path, change, message):
    assert message in cli("info", edited(gender_model, tmp_path / "m", change), status=1).stderr


def test_a_pickle_inside_is_never_loaded(tmp_path):
    with zipfile.ZipFile(tmp_path / "m", "w") as archive:
        archive.writestr("header.json", '{"$array": "0.npy"}')
        with archive.open("0.npy", "w") as member:
            np.save(member, np.array([{}], object))
    with pytest.raises(gmmrec.ModelError, match="allow_pickle"):
        gmmrec.load(tmp_path / "m")


def test_an_interrupted_save_leaves_the_earlier_model(gender_model, age_model, tmp_path, monkeypatch):
    path = tmp_path / "model"
    path.write_bytes(gender_model.read_bytes())

    def interrupt(*arguments, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr(np.lib.format, "write_array", interrupt)
    with pytest.raises(KeyboardInterrupt):
        gmmrec.load(age_model).save(path)
    assert path.read_bytes() == gender_model.read_bytes()
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    "change",
    [
        lambda model: model["calibration"].update(gain=np.nan),
        lambda model: model["calibration"].update(gain=-1.0),
        lambda model: model["calibration"].update(offsets=np.zeros(2)),
        lambda model: model["recogniser"].update(scale=-3.0),
        lambda model: model["recogniser"].update(log_priors=np.zeros(3, complex)),
        lambda model: model.update(group_ages=None),
        lambda model: model["group_ages"]["histograms"].fill(0),
        lambda model: model["group_ages"].update(histograms=model["group_ages"]["histograms"][1:]),
        lambda model: model["task"]["groups"][0].update(name="old"),
        lambda model: model["provenance"]["baseline"].update(label=3),
    ],
)
def test_parts_that_would_give_wrong_answers_are_refused(age_model, tmp_path, change):
    with pytest.raises(gmmrec.ModelError, match="damaged"):
        gmmrec.load(edited(age_model, tmp_path / "m", lambda tree: change(tree["model"])))


def test_a_private_model_stays_private_when_it_is_replaced(gender_model, tmp_path):
    (tmp_path / "m").touch(0o600)
    gmmrec.load(gender_model).save(tmp_path / "m")
    assert (tmp_path / "m").stat().st_mode & 0o777 == 0o600
