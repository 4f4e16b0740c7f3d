import numpy as np
import pytest

import gmmrec
from gmmrec.backend.age_scale import YEARS, normalised
from gmmrec.corpus.age_lists import read_ages
from gmmrec.corpus.task import find_grouping
from gmmrec.model.population import agreeing_classes, with_other_prior


@pytest.fixture(params=["groups", "years"])
def model(request):
    return gmmrec.load(request.getfixturevalue("age_model" if request.param == "groups" else "years_model"))


def test_one_prior_is_exchanged_for_another_by_bayes_rule():
    likelihood, prior, population = np.random.default_rng(0).random((3, len(YEARS)))
    found = with_other_prior(normalised(likelihood * prior)[None], normalised(prior), normalised(population))
    assert found[0] == pytest.approx(normalised(likelihood * population))


def test_groups_of_the_same_ages_keep_their_odds():
    task = find_grouping("agegender7")
    heard = np.array([[0.4, 0.1, 0.1, 0.1, 0.1, 0.15, 0.05]])
    found = dict(
        zip(
            task.labels,
            agreeing_classes(task, heard, normalised(np.isin(YEARS, [30, 70, 80, 99]))[None])[0],
            strict=True,
        )
    )
    assert found == pytest.approx({"C": 0, "YM": 0, "YF": 0, "MM": 0.125, "MF": 0.125, "SM": 0.5625, "SF": 0.1875})


def test_a_range_bounds_every_answer_and_the_baseline(model, voices, tmp_path):
    model.with_age_prior("60-79").save(tmp_path / "old.gmmrec")
    old = gmmrec.load(tmp_path / "old.gmmrec")
    for answer in old.predict(voices / "test", per_speaker=True):
        assert 59.5 <= answer.age_low < answer.age < answer.age_high <= 79.5
        assert answer.label in (None, "old")
    assert 60 < old.evaluate(voices / "test").trial.baseline.age < 79


def test_the_widest_range_changes_no_age(model, voices):
    before, after = (each.predict(voices / "dev", per_speaker=True) for each in (model, model.with_age_prior("0-120")))
    assert [answer.age for answer in after] == pytest.approx([answer.age for answer in before], abs=0.11)


def test_single_ages_draw_answers_towards_them(model, voices):
    young, old = (model.with_age_prior([age] * 20).predict(voices / "dev", per_speaker=True) for age in (20, 70))
    assert all(first.age < second.age for first, second in zip(young, old, strict=True))


def test_ages_are_read_from_text_numbers_and_files(tmp_path):
    (tmp_path / "spk2age").write_text("a 20\nb 60+\n")
    (tmp_path / "ages.txt").write_text("20\r\n\r\n60 or more\r\n", encoding="utf-16")
    for given in ("20, 60+", [20, "60+"], tmp_path, str(tmp_path / "spk2age"), tmp_path / "ages.txt"):
        assert read_ages(given).tolist() == [[20, 20], [60, 120]]


def test_a_wrong_prior_is_refused_with_its_cause(age_model, gender_model, tmp_path):
    (tmp_path / "ages.txt").write_text("20\n200\n")
    for path, given, cause in [
        (age_model, tmp_path / "ages.txt", r"ages\.txt:2: impossible age"),
        (age_model, "agse.txt", "not a file"),
        (age_model, [], "no ages"),
        (age_model, "90-99", "outside this model's age groups"),
        (gender_model, "20-30", "no distribution over age"),
    ]:
        with pytest.raises(gmmrec.GmmrecError, match=cause):
            gmmrec.load(path).with_age_prior(given)
