"""One id is not always one person, and one recording does not always have one id."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

import gmmrec
from gmmrec import DataError
from gmmrec.audio.fingerprint import fingerprint
from gmmrec.audio.noise import seeded
from gmmrec.audio.reading import Reader
from gmmrec.audio.sources import Recording
from gmmrec.audio.synthesis import SyntheticSpeaker
from gmmrec.model.hashes import SpeakerHashes
from gmmrec.runtime.storage.records import to_tree

SMALL = {"mixtures": 2, "mmi": 0}


def corpus(folder, genders="fmfmfm", ages=None, first=0):
    """Speakers 000, 001..., with voices of the folder's own."""
    folder = Path(folder)
    (folder / "wav").mkdir(parents=True)
    lists = {"wav.scp": "", "utt2spk": "", "spk2gender": ""} | ({"spk2age": ""} if ages else {})
    for number, gender in enumerate(genders, first):
        speaker, key = f"{number:03d}", f"{'-'.join(folder.parts)}-{number:03d}"
        soundfile.write(folder / f"wav/{speaker}.wav", SyntheticSpeaker(gender, 30, seeded(key)).speak(1.5), 8000)
        lines = {"wav.scp": f"{key} wav/{speaker}.wav", "utt2spk": f"{key} {speaker}"}
        lines |= {"spk2gender": f"{speaker} {gender}", "spk2age": f"{speaker} {ages}"}
        lists = {name: f"{text}{lines[name]}\n" for name, text in lists.items()}
    for name, text in lists.items():
        (folder / name).write_text(text)
    return folder


def pooled(model, *data):
    return [answer.id for answer in gmmrec.predict(data, model, per_speaker=True)]


@pytest.mark.parametrize("other", [{"genders": "mfmfmf", "ages": 25}, {"ages": "40-49"}])
def test_an_id_with_conflicting_labels_is_two_people(other):
    here, there = corpus("here", ages=25), corpus("there", **other)
    both = gmmrec.train([here, there], "gender", **SMALL)
    assert both.info()["speakers"] == gmmrec.validate([here, there]).census.speakers == 12
    assert pooled(both, here, there)[::6] == ["here/000", "there/000"]
    assert len(gmmrec.evaluate(both, [here, there], allow_seen_speakers=True).trial.speakers.ids) == 12
    gmmrec.train(here, "gender", dev=there, **SMALL)
    with pytest.raises(DataError, match="6 of these speakers"):
        gmmrec.evaluate(both, there)
    with pytest.raises(DataError, match="such as here/000 and there/000"):
        gmmrec.split([here, there], "parts")


def test_a_model_knows_its_speakers_alike_whatever_their_labels():
    first, second = corpus("first", ages=25), corpus("second", "mfmfmf", ages=60)
    stored = [to_tree(SpeakerHashes.of(gmmrec.read_data(data))) for data in (first, second)]
    np.testing.assert_equal(*stored)


def test_within_a_named_corpus_another_age_is_the_same_person():
    visits = corpus("first", ages=25), corpus("later", ages=27)
    for folder in visits:
        (folder / "corpus").write_text("clinic\n")
    with pytest.raises(DataError, match="6 dev speakers"):
        gmmrec.train(visits[0], "gender", dev=visits[1], **SMALL)


def test_the_parts_of_one_corpus_share_their_speakers(gender_model):
    train, dev = corpus("c/train", ages=25), corpus("c/dev", "mf", ages="20-29", first=5)
    assert len(pooled(gender_model, train, dev)) == 7
    with pytest.raises(
        DataError, match=r"1 dev speakers, such as 005, are also in the training data: keep them apart$"
    ):
        gmmrec.train(train, "gender", dev=dev, **SMALL)


def test_in_doubt_answers_are_kept_apart_and_leak_checks_say_how_to_settle_it(gender_model):
    here, there = corpus("here"), corpus("there")
    assert len(pooled(gender_model, here, there)) == 12
    with pytest.raises(DataError, match="echo NAME > DATA/corpus"):
        gmmrec.train(here, "gender", dev=there, **SMALL)
    with pytest.raises(DataError, match="echo NAME > DATA/corpus"):
        gmmrec.benchmark(here, "gender", test=there)
    with pytest.raises(DataError, match="If the ids only coincide"):
        gmmrec.evaluate(gmmrec.train(here, "gender", **SMALL), there)
    for folder in (here, there):
        (folder / "corpus").write_text(f"{folder}\n")
    gmmrec.train(here, "gender", dev=there, **SMALL)
    gmmrec.evaluate(gmmrec.train(here, "gender", **SMALL), there)
    gmmrec.split(here, "parts", parts={"train": 50, "test": 50})
    assert Path("parts/test/corpus").read_text() == "here\n"
    (there / "corpus").write_text("here\n")
    assert len(pooled(gender_model, here, there)) == 6


@pytest.mark.parametrize("name", ["default", "accurate"])
def test_a_bundled_model_knows_no_speaker_by_a_bare_number(name):
    (utterance,) = gmmrec.read_data(corpus("mine", "f"))
    ids = {f"{number:0{width}d}" for number in range(1100) for width in (1, 3, 4)}
    assert gmmrec.load(name).provenance.speakers.among([utterance._replace(speaker=key) for key in ids]) == []


def with_copy(original, how):
    """Other speakers, one of whose recordings is the first of `original`."""
    other = corpus("other", first=100)
    samples, target = soundfile.read(original / "wav/000.wav")[0], other / "wav/100.wav"
    if how == "bytes":
        shutil.copy(original / "wav/000.wav", target)
    elif how == "flac":
        soundfile.write(target, samples, 8000, format="FLAC")
    elif how == "stereo":
        soundfile.write(target, np.column_stack([samples, samples]), 8000)
    else:
        soundfile.write(target, samples / 2, 8000, "FLOAT")
    return other


@pytest.mark.parametrize("how", ["bytes", "flac", "stereo", "quieter"])
def test_the_same_audio_under_other_ids_passes_no_leak_check(how, caplog):
    train = corpus("first")
    other = with_copy(train, how)
    model = gmmrec.train(train, "gender", **SMALL)
    model.save("model.gmmrec")
    for _ in ("computed", "cached"):
        with pytest.raises(DataError, match="1 of these utterances, such as other-100"):
            gmmrec.evaluate("model.gmmrec", other)
    gmmrec.evaluate(model, other, allow_seen_speakers=True)
    for check in (
        lambda: gmmrec.train(train, "gender", dev=other, **SMALL),
        lambda: gmmrec.benchmark(train, "gender", test=other),
        lambda: gmmrec.split([train, other], "parts"),
    ):
        with pytest.raises(DataError, match=r"other-100 (is|and first-000 are) the same audio"):
            check()
    assert ["other-100 is the same audio" in text for text in gmmrec.validate([train, other]).problems] == [True]
    gmmrec.train([train, other], "gender", **SMALL)
    assert "1 utterances repeat another speaker's audio" in caplog.text


def segmented(put, name, *turns):
    """Turns of one recording, each by a speaker of its own."""
    rows = [(f"{name}{number}", turn, "fm"[number % 2]) for number, turn in enumerate(turns)]
    lists = {"wav.scp": "talk ../talk.wav", "segments": "".join(f"{key} talk {turn}\n" for key, turn, _ in rows)}
    lists |= {"utt2spk": "".join(f"{key} {key}\n" for key, *_ in rows)}
    lists |= {"spk2gender": "".join(f"{key} {gender}\n" for key, _, gender in rows)}
    put({f"{name}/{file}": text for file, text in lists.items()})
    return name


def test_the_turns_of_a_recording_are_not_copies_but_another_cut_of_them_is(put):
    soundfile.write("talk.wav", SyntheticSpeaker("f", 30, seeded("talk")).speak(16), 8000)
    train = segmented(put, "a", "0 4.5", "4 9", "1 2")
    assert gmmrec.validate(train).problems == []
    model = gmmrec.train(train, "gender", **SMALL)
    gmmrec.evaluate(model, segmented(put, "b", "8.5 12", "12 16"))
    for name, turn in (("c", "3 6"), ("d", "0 -1")):
        with pytest.raises(DataError, match="audio that was in the model's training data"):
            gmmrec.evaluate(model, segmented(put, name, turn))


def test_different_recordings_of_one_length_have_different_fingerprints():
    voice = SyntheticSpeaker("m", 40, seeded("takes"))
    words = [np.pad(voice.speak(0.3), (2000, 3600))[:, None] for _ in range(200)]
    assert len({fingerprint(word, 1) for word in words}) == 200
    assert fingerprint(0 * words[0], 1) is None


def test_a_long_recording_has_the_fingerprint_of_its_stereo_copy():
    samples = np.tile(SyntheticSpeaker("m", 40, seeded("long")).speak(3), 30)
    soundfile.write("mono.wav", samples, 8000)
    soundfile.write("stereo.flac", np.column_stack([samples, samples]), 8000)
    mono, stereo = (Reader(8000, print).fingerprint(Recording(name)) for name in ("mono.wav", "stereo.flac"))
    assert mono and mono == stereo
