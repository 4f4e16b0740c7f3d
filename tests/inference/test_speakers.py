import csv
import json

import numpy as np
import pytest
import soundfile

import gmmrec
from gmmrec.audio import cutting
from gmmrec.audio.synthesis import SyntheticSpeaker
from gmmrec.inference import roster
from recipes.speakers import conversations, voices


def perform(*script):
    random = np.random.default_rng(3)
    people = {"f": SyntheticSpeaker("f", 25, random), "m": SyntheticSpeaker("m", 40, random)}
    return np.concatenate([people[gender].speak(seconds) for gender, seconds in script])


@pytest.fixture(scope="module")
def dialogue(tmp_path_factory):
    path = tmp_path_factory.mktemp("dialogue") / "two.wav"
    soundfile.write(path, perform(("m", 5), ("f", 6), ("m", 7), ("f", 4)), 8000)
    return path


@pytest.fixture(params=[300, 9], ids=["one piece", "pieces"])
def pieces(request, monkeypatch):
    monkeypatch.setattr(cutting, "PIECE_SECONDS", request.param)
    monkeypatch.setattr(cutting, "SHORTEST_LAST_PIECE_SECONDS", 1)


@pytest.mark.parametrize("speakers", ["auto", 2])
def test_turns_go_to_persons_in_the_order_of_their_first_words(dialogue, gender_model, speakers, pieces):
    found = gmmrec.segment(dialogue, gender_model, speakers=speakers)
    turns = [each for each in found if each.speaker]
    assert [(each.speaker, each.label) for each in turns] == [("speaker1", "m"), ("speaker2", "f")] * 2
    assert [each.end for each in turns] == pytest.approx([5, 11, 18, 22], abs=0.5)
    assert [(each.id, each.gender) for each in found.speakers] == [("speaker1", "m"), ("speaker2", "f")]
    assert found.speaking_times == pytest.approx({"speaker1": 12, "speaker2": 10}, abs=0.8)


def test_a_full_roster_merges_its_entries_and_loses_nobody(dialogue, gender_model, monkeypatch):
    monkeypatch.setattr(cutting, "PIECE_SECONDS", 9)
    monkeypatch.setattr(cutting, "SHORTEST_LAST_PIECE_SECONDS", 1)
    expected = gmmrec.segment(dialogue, gender_model, speakers="auto")
    monkeypatch.setattr(roster, "_MOST_ENTRIES", 2)
    assert gmmrec.segment(dialogue, gender_model, speakers="auto").segments == expected.segments


def test_the_number_of_speakers_is_obeyed_or_refused(dialogue, gender_model):
    for count in 1, 3:
        assert len(gmmrec.segment(dialogue, gender_model, speakers=count).speakers) == count
    for wrong in 0, 51, "two", 2.5, True:
        with pytest.raises(gmmrec.UsageError, match="auto, or a number"):
            gmmrec.segment(dialogue, gender_model, speakers=wrong)


def test_every_format_carries_the_persons(dialogue, gender_model, cli, tmp_path):
    def lines(*options, audio=dialogue):
        return cli("segment", audio, "--model", gender_model, "--speakers", "auto", *options).stdout.splitlines()

    records = list(map(json.loads, lines("--format", "jsonl")))
    names = [record["speaker"] for record in records if record["label"] != "no_speech"]
    assert [line.split()[7] for line in lines("--format", "rttm")] == names == ["speaker1", "speaker2"] * 2
    assert [row["speaker"] for row in csv.DictReader(lines("--format", "csv")) if row["speaker"]] == names
    assert sum('text = "speaker' in line for line in lines("--format", "textgrid")) == 4
    totals = list(csv.DictReader(lines("--totals", "--format", "csv")))
    assert [(row["speaker"], row["label"]) for row in totals] == [
        ("speaker1", "m"),
        ("speaker2", "f"),
        ("", "no_speech"),
    ]
    assert lines()[-2].split()[:2] == ["speaker2", "f"]
    soundfile.write(silence := tmp_path / "silence.wav", np.zeros(8000), 8000)
    assert lines("--format", "csv", audio=silence) == ["start,end,label,speaker", "0.0,1.0,no_speech,"]


def test_predict_answers_for_each_person_and_not_for_the_whole(dialogue, gender_model, pieces):
    for answer in gmmrec.predict(dialogue, gender_model), gmmrec.predict(dialogue, gender_model, per_speaker=True):
        assert (answer.status, answer.gender, answer.label) == ("several_speakers", None, None)
        assert answer.message.startswith("at least 2 people")
        assert [(each.status, each.gender) for each in answer.speakers] == [("ok", "m"), ("ok", "f")]
    assert gmmrec.predict(dialogue, gender_model, one_speaker=True).status == "ok"


def test_per_speaker_splits_a_lone_recording_whatever_else_is_pooled(gender_model, caplog):
    alone, talk = perform(("f", 3)), perform(("m", 6), ("f", 6))
    given = gmmrec.read_recordings([alone, talk, alone, talk[:-80]], rate=8000, speakers=list("abaa"))
    pooled, lone = gmmrec.predict(given, gender_model, per_speaker=True)
    assert (pooled.status, lone.status) == ("ok", "several_speakers")
    assert [each.gender for each in lone.speakers] == ["m", "f"]
    assert caplog.text.count("pooled as one") == 1


def test_two_people_in_different_pieces_are_noticed(gender_model, monkeypatch):
    monkeypatch.setattr(cutting, "PIECE_SECONDS", 10)
    monkeypatch.setattr(cutting, "SHORTEST_LAST_PIECE_SECONDS", 1)
    answer = gmmrec.predict(perform(("f", 10), ("m", 10)), gender_model, rate=8000)
    assert [each.gender for each in answer.speakers] == ["f", "m"]


def test_a_word_from_someone_else_changes_nothing(gender_model):
    samples = perform(("f", 8), ("m", 1), ("f", 8))
    answer = gmmrec.predict(samples, gender_model, rate=8000)
    assert answer == gmmrec.predict(samples, gender_model, rate=8000, one_speaker=True)
    assert answer.gender == "f"


def test_a_table_has_a_row_for_each_person(dialogue, gender_model, cli):
    rows = list(
        csv.DictReader(cli("predict", dialogue, "--model", gender_model, "--format", "csv").stdout.splitlines())
    )
    assert [(row["id"], row["gender"]) for row in rows] == [
        (f"{dialogue}{mark}", gender) for mark, gender in [("", ""), ("-speaker1", "m"), ("-speaker2", "f")]
    ]


def test_evaluate_counts_them_and_scores_them_as_labelled(dialogue, gender_model, tmp_path):
    for name, line in {"wav.scp": f"u {dialogue}", "utt2spk": "u stranger", "spk2gender": "stranger m"}.items():
        (tmp_path / name).write_text(line + "\n")
    evaluation = gmmrec.evaluate(gender_model, tmp_path)
    assert (evaluation.counts["several_speakers"], evaluation.counts["given_baseline_answer"]) == (1, 0)
    whole = gmmrec.predict(dialogue, gender_model, one_speaker=True)
    assert evaluation.trial.utterances.genders.max() == pytest.approx(whole.gender_probability)


def test_real_pairs_are_noticed_and_real_single_speakers_are_not(shared, gender_model):
    def share_noticed(recordings):
        answers = gmmrec.predict(recordings, gender_model, rate=8000)
        return np.mean([answer.status == "several_speakers" for answer in answers])

    people = voices.speakers(shared / "corpora", "saa", "dev")[::2]
    assert share_noticed([speaker.samples for speaker in people]) < 0.02
    assert share_noticed([each.samples for each in conversations.pairs(people, 12, 24)]) > 0.7
