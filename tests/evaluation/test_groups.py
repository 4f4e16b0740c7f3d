import json
import shutil

import pytest

import gmmrec


@pytest.fixture
def data(voices, tmp_path):
    """With a label that varies within speakers, and one that a speaker lacks."""
    folder = shutil.copytree(voices / "test", tmp_path / "test")
    ids = [line.split()[0] for line in (folder / "utt2spk").read_text().splitlines()]
    (folder / "utt2take").write_text("".join(f"{name} take{7 + int(name[-1])}\n" for name in ids))
    (folder / "spk2site").write_text("".join(f"test{n:03} {'ab'[n % 2]}\n" for n in range(12)))
    return folder


def test_a_groups_figures_are_those_of_evaluating_it_alone(age_model, data):
    groups = gmmrec.evaluate(age_model, data, by="spk2site", at_least=40).by["site"]
    assert {name: group.speakers for name, group in groups.items()} == {"a": 6, "b": 6, "unknown": 1}
    chosen = [utterance for utterance in gmmrec.read_data(data) if utterance.label("site").text == "b"]
    alone = gmmrec.evaluate(age_model, chosen, at_least=40)
    for level in ("per_utterance", "per_speaker"):
        group, whole = getattr(groups["b"], level), getattr(alone, level)
        assert group.confusion == whole.confusion and group.figures.keys() == whole.figures.keys()
        assert vars(group["age_mae"]) == pytest.approx(vars(whole["age_mae"]), abs=1e-3)
        assert group.decisions["at least 40"].area_under_roc == whole.decisions["at least 40"].area_under_roc


def test_every_kind_of_label_divides_all_the_utterances(cli, gender_model, voices, data):
    options = [part for key in ("gender", "decade", "duration", "directory", "take") for part in ("--by", key)]
    result = json.loads(cli("evaluate", gender_model, data, voices / "dev", "--json", *options).stdout)
    for groups in result["by"].values():
        assert sum(group["per_utterance"]["count"] for group in groups.values()) == result["counts"]["utterances"]
    by = result["by"]
    assert {name: group["speakers"] for name, group in by["directory"].items()} == {
        str(data): 13,
        str(voices / "dev"): 8,
    }
    assert list(by["take"]) == ["take8", "take9", "take10", "unknown"] and by["take"]["take8"]["per_speaker"] is None
    assert by["gender"]["male"]["per_speaker"]["accuracy"] == result["per_speaker"]["recall"]["m"] | {
        "low": pytest.approx(result["per_speaker"]["recall"]["m"]["low"], abs=0.1)
    }
    text = cli("evaluate", gender_model, data, *options).stdout
    assert "accuracy, by decade" in text and "\n10-19 " in text and "no figures per speaker by take" in text


def test_an_unknown_label_is_refused_with_those_that_there_are(cli, gender_model, data):
    assert "age, gender, site, take, decade" in cli("evaluate", gender_model, data, "--by", "sight", status=2).stderr
