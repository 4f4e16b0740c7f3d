import csv
import json
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import soundfile
import soxr

import gmmrec
from gmmrec.audio import cutting
from gmmrec.audio.synthesis import SyntheticSpeaker
from gmmrec.corpus.task import Task
from gmmrec.inference.segmentation import Segment, Segmentation, segment

SCRIPT = [("no_speech", 2), ("f", 4), ("m", 3), ("no_speech", 1.5), ("m", 3), ("no_speech", 3), ("f", 2.5)]


def perform(script):
    random = np.random.default_rng(3)
    return np.concatenate(
        [
            SyntheticSpeaker(label, 25, random).speak(seconds)
            if label != "no_speech"
            else 3e-4 * random.standard_normal(int(seconds * 8000), np.float32)
            for label, seconds in script
        ]
    )


def assert_follows(segments, script):
    assert [each.label for each in segments] == [label for label, _ in script]
    assert [each.end for each in segments] == pytest.approx(np.cumsum([seconds for _, seconds in script]), abs=0.45)


@pytest.fixture(scope="module")
def talk(tmp_path_factory):
    path = tmp_path_factory.mktemp("talk") / "a talk.wav"
    soundfile.write(path, perform(SCRIPT), 8000)
    return path


def test_turns_are_found_with_and_without_pauses_and_cover_the_recording(talk, gender_model):
    found = segment(talk, gender_model)
    assert_follows(found, SCRIPT)
    assert (found.segments[0].start, found.seconds) == (0, 19)
    assert all(before.start < before.end == after.start for before, after in pairwise(found))
    assert found.totals == pytest.approx({"f": 6.5, "m": 6, "no_speech": 6.5}, abs=0.9)


def test_another_rate_more_threads_and_seams_between_pieces_change_little(talk, gender_model, monkeypatch):
    assert segment(talk, gender_model, jobs=1) == segment(talk.read_bytes(), gender_model, jobs=3)
    assert_follows(segment(soxr.resample(perform(SCRIPT), 8000, 44100), gender_model, rate=44100), SCRIPT)
    monkeypatch.setattr(cutting, "PIECE_SECONDS", 4)
    monkeypatch.setattr(cutting, "SHORTEST_LAST_PIECE_SECONDS", 1)
    assert_follows(segment(talk, gender_model), SCRIPT)


def test_a_short_pause_belongs_to_the_turn(gender_model):
    script = [("f", 2), ("no_speech", 0.55), ("f", 2)]
    assert_follows(segment(perform(script), gender_model, rate=8000), [("f", 4.55)])
    assert_follows(segment(perform(script), gender_model, rate=8000, min_pause=0.3), script)


@pytest.mark.parametrize("length", [1, 150, 40000])
def test_a_tone_of_any_length_is_one_stretch_without_speech(gender_model, length):
    (only,) = segment(0.3 * np.sin(np.arange(length) / 5), gender_model, rate=8000)
    assert (only.start, only.label) == (0, "no_speech")
    assert only.end == pytest.approx(length / 8000, abs=0.001)


def test_a_model_without_gender_gives_its_own_classes(talk, age_model):
    totals = segment(talk, age_model).totals
    assert list(totals) == ["young", "middle", "old", "no_speech"]
    assert totals["no_speech"] == pytest.approx(6.5, abs=1)


def test_what_cannot_be_segmented_is_named(talk, gender_model, cli):
    assert "missing.wav" in cli("segment", "missing.wav", "--model", gender_model, status=1).stderr
    assert "folder" in cli("segment", talk.parent, "--model", gender_model, status=2).stderr
    assert "pause" in cli("segment", talk, "--model", gender_model, "--min-pause", "nan", status=2).stderr
    assert "rttm" in cli("segment", talk, "--totals", "--format", "rttm", status=2).stderr
    with pytest.raises(gmmrec.AudioError):
        segment(np.zeros(0), gender_model, rate=8000)
    with pytest.raises(gmmrec.UsageError, match="only an age"):
        segment(talk, replace(gmmrec.load(gender_model), task=Task("age", (), years=True)))


def test_every_format_tells_the_same(talk, gender_model, cli):
    def lines(*options):
        return cli("segment", talk, "--model", gender_model, *options).stdout.splitlines()

    found = segment(talk, gender_model)
    records = [each.as_json() for each in found]
    assert list(map(json.loads, lines("--format", "jsonl"))) == records
    assert list(csv.DictReader(lines("--format", "csv"))) == [{k: str(v) for k, v in r.items()} for r in records]
    assert lines("--format", "rttm") == list(found.rttm_lines("a talk"))
    assert lines("--format", "TextGrid") == list(found.textgrid_lines())
    table = lines()
    assert table[len(found)].split()[1:] == ["0:00:19.00", "f"]
    assert table[-4:] == lines("--totals")
    totals = list(map(json.loads, lines("--totals", "--format", "jsonl")))
    assert {total["label"]: total["seconds"] for total in totals} == found.totals
    assert totals[0]["share"] + totals[1]["share"] == pytest.approx(1, abs=1e-3)


ODD = Segmentation((Segment(0.0, 1.5, "no_speech"), Segment(1.5, 4.0, 'é "b"')), ('é "b"', "no_speech"))


def test_rttm_has_ten_fields_whatever_the_names():
    assert list(ODD.rttm_lines("my call")) == ['SPEAKER my_call 1 1.500 2.500 <NA> <NA> é_"b" <NA> <NA>']


def test_praat_reads_the_textgrid(tmp_path):
    parselmouth = pytest.importorskip("parselmouth")
    (tmp_path / "a.TextGrid").write_text("\n".join(ODD.textgrid_lines()) + "\n", encoding="utf-8")
    grid = parselmouth.read(str(tmp_path / "a.TextGrid"))
    questions = "start time", "end time", "label"
    assert [parselmouth.praat.call(grid, f"Get {what} of interval", 1, 2) for what in questions] == [1.5, 4, 'é "b"']


def test_a_class_may_change_within_one_person():
    """Speaker vectors ignore the microphone, so these turns are one cluster."""
    microphones = {"dull": [1, 0.6], "bright": [1, -0.6]}

    def said(person, microphone, seconds):
        samples = SyntheticSpeaker("f", 30, np.random.default_rng(person)).speak(seconds)
        return np.convolve(samples, microphones[microphone]) / 2

    audio = [said(person, microphone, 3) for person in range(8) for microphone in microphones]
    speakers = [f"s{number // 2}" for number in range(16)]
    model = gmmrec.train(audio, [*microphones] * 8, speakers=speakers, rate=8000, mixtures=2, mmi=0)
    script = [("dull", 6), ("no_speech", 1), ("bright", 4), ("no_speech", 1), ("dull", 4)]
    turns = [said(9, *turn) if turn[0] in microphones else perform([turn]) / 10 for turn in script]
    assert_follows(segment(np.concatenate(turns), model, rate=8000), script)
