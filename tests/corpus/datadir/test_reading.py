import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gmmrec import DataError, read_data
from gmmrec.audio.sources import Command, Recording
from gmmrec.corpus.datadir.writing import as_id, lists_of, write_lists
from gmmrec.corpus.targets import read_targets, resolve_task
from gmmrec.corpus.utterance import GivenLabels, Utterance, drop_unlabelled

LISTS = {
    "wav.scp": "001 audio/José a.wav\n002 audio/b.wav\n",
    "segments": "a1 001 0.0 0.5\na2 001 0.5 1.0\nb1 002 0.25 -1\n",
    "utt2spk": "a1 007\na2 007\nb1 7\n",
    "spk2gender": "007 f\n7 m\n",
    "spk2age": "007 27.5\n7 61\n",
}


@pytest.fixture
def corpus(put):
    def write(name="c/data", change=str, **lists):
        put({"c/audio/José a.wav": 1, "c/audio/b.wav": 1})
        put({f"{name}/{file}": change(text) for file, text in (LISTS | lists).items()})
        return name

    return write


def targets(task, *folders):
    utterances = read_data(folders)
    return read_targets(resolve_task(task, utterances), utterances)


@pytest.mark.parametrize(
    "change",
    [
        str,
        lambda text: "\n".join(reversed(text.splitlines())),
        lambda text: "\ufeff" + text.replace("\n", " \r\n\r\n"),
        lambda text: "".join(line.replace(" ", "\t", 1) for line in text.splitlines(True)),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("cp1252"),
        lambda text: text.replace("é", "e\u0301").replace(".5", ",5").replace(" f\n", " Female\n"),
        lambda text: text.replace("audio/b.wav", "AUDIO\\B"),
    ],
)
def test_lists_as_people_save_them(corpus, change, tmp_path):
    data = corpus(change=change)
    first, second = (str(tmp_path / "c/audio" / name) for name in ("José a.wav", "b.wav"))
    assert [(u.id, u.speaker, u.audio.path, u.start, u.end) for u in read_data(data)] == [
        ("a1", "007", first, 0, 0.5), ("a2", "007", first, 0.5, 1), ("b1", "7", second, 0.25, None),
    ]  # fmt: skip
    found = targets("agegender4", data)
    assert (found.classes.tolist(), found.ages.tolist()) == ([1, 1, 2], [27.5, 27.5, 61])


def test_a_name_that_fits_two_files_is_refused(put):
    put({"d/wav.scp": "u x", "x.wav": 0.1, "x.flac": b""})
    with pytest.raises(DataError, match=r"wav.scp:1: x could be x.flac or x.wav"):
        read_data("d")


@pytest.mark.parametrize(
    ("lists", "message"),
    [
        ({"utt2spk": "a1 007\na2 007\n\nb1 7\na1 7\n"}, "utt2spk:5: duplicate id a1, first given on line 1"),
        ({"spk2age": "007 27\n7 1234\n"}, "spk2age:2: 7: impossible age 1234"),
        ({"spk2age": "007 0\n7 30\n"}, "spk2age:1: 007: impossible age 0"),
        ({"spk2age": "007 27\n7\n"}, "spk2age:2: no age for 7"),
        ({"spk2age": "007 27\n"}, r"spk2age \(wanted by c/data/segments:3\): no age for 7"),
        ({"spk2gender": "007 famale\n7 m\n"}, "spk2gender:1: 007: gender 'famale'"),
        ({"utt2spk": "a1 007\na2 007\n"}, "segments:3: utterance b1 has no speaker"),
        ({"spk2utt": "007 a1 a2 b1\n"}, "spk2utt:1: b1 is given to 007 here, but also to 7"),
        ({"segments": "a1 001 2 1\n"}, "segments:1: a segment starts"),
        ({"segments": "a1 001 nan 1\n"}, "segments:1: a segment starts"),
        ({"segments": "a1 003 0 1\n"}, "segments:1: recording 003 is not in wav.scp"),
    ],
)
def test_a_fault_is_given_with_its_file_and_line(corpus, lists, message):
    with pytest.raises(DataError, match=message):
        targets("agegender4", corpus(**lists))


def test_two_directories_may_share_a_speaker_id_but_no_utterance_id(corpus):
    other = corpus("c/more", segments="c1 002 0 1", utt2spk="c1 7", spk2gender="7 f")
    assert len(set(targets("gender", corpus(), other).speakers)) == 3
    with pytest.raises(DataError, match=r"duplicate id a1, also in c/data/segments:1"):
        read_data([corpus(), corpus("c/copy")])


def test_a_decade_is_a_range_and_no_exact_age(corpus):
    found = targets("age25", corpus(spk2age="007 twenties\n7 fifties"))
    assert found.exact.tolist() == [False] * 3
    assert found.classes.tolist() == [0, 0, -1]  # The fifties span two groups.


def test_a_label_known_to_be_lacking_is_no_fault(corpus):
    kept = drop_unlabelled(read_data(corpus(spk2age="7 61", unlabelled="007 age")), ["age"])
    assert [utterance.id for utterance in kept] == ["b1"]


def test_any_list_is_a_task(corpus):
    assert targets("mood", corpus(utt2mood="a1 sad\na2 glad\nb1 sad")).classes.tolist() == [1, 0, 1]


ids = st.text(min_size=1, max_size=6).map(as_id).filter(bool)
sources = st.sampled_from(
    [Recording("/no where/é.wav"), Recording("/x.raw", None, "s16le@8000"), Recording("/x.wav", 2), Command("cat x")]
)
spans = st.just((0.0, None)) | st.tuples(st.floats(0, 100), st.none() | st.floats(101, 1e5))


@given(
    st.dictionaries(
        ids, st.tuples(st.sampled_from("ABC"), sources, spans, st.sampled_from(["", "8", "20-29"])), min_size=1
    )
)
def test_what_is_written_is_read_back(rows):
    rows = {f"u{key}": row for key, row in rows.items()}
    labels = GivenLabels({"age": {key: row[3] for key, row in rows.items()}})
    written = [Utterance(key, speaker, audio, *span, labels) for key, (speaker, audio, span, _) in sorted(rows.items())]
    with tempfile.TemporaryDirectory() as folder:
        write_lists(Path(folder), lists_of(written))
        for before, after in zip(written, read_data(folder), strict=True):
            assert before[:5] == after[:5]
            assert before.label("age")[::3] == after.label("age")[::3]


@given(st.sampled_from(list(LISTS)), st.binary(max_size=40) | st.text("a1 07.,-\n|#@/", max_size=40).map(str.encode))
def test_any_bytes_in_a_list_give_an_answer_or_a_clear_error(name, content):
    with tempfile.TemporaryDirectory() as folder:
        for file, text in LISTS.items():
            Path(folder, file).write_bytes(content if file == name else text.encode())
        try:
            assert len(targets("agegender4", folder))
        except DataError as error:
            assert folder in str(error)


def test_lists_are_replaced_only_by_force_and_then_all_together(corpus, put):
    folder = Path(corpus())
    put({"c/data/notes.txt": "mine", "theirs": "kept"})
    (folder / "text").symlink_to(Path("theirs").absolute())
    with pytest.raises(DataError, match="--force"):
        write_lists(folder, {"wav.scp": {"u": "x.wav"}})
    with pytest.raises(DataError, match="cannot hold"):
        write_lists(folder, {"utt2spk": {"u": "s"}, "wav.scp": {"u": "x.wav\nv touch y |"}}, force=True)
    assert len(read_data(folder)) == 3
    write_lists(folder, {"wav.scp": {"u": "x.wav"}, "text": {"u": "hello"}}, force=True)
    assert sorted(path.name for path in folder.iterdir()) == ["notes.txt", "text", "wav.scp"]
    assert Path("theirs").read_text() == "kept"


def test_a_segment_may_overrun_its_recording_only_slightly(cli, put, voices, gender_model):
    put({"d/wav.scp": f"r {voices}/dev/audio/dev000-1.wav", "d/segments": "a r 0 -1\nb r 0 2.3\nc r 0 4\n"})
    output = cli("predict", "d", "--model", gender_model, "--format", "jsonl", status=1).stdout
    whole, slightly, far = map(json.loads, output.splitlines())
    assert (slightly["probabilities"], far["status"]) == (whole["probabilities"], "error")
