"""What we write, held to the rules of Kaldi's validate_data_dir.sh and played through a shell as Kaldi would."""

import io
import shutil
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from gmmrec import read_data
from gmmrec.audio.decoders.headers import wav_header
from gmmrec.audio.reading import Reader
from gmmrec.audio.sources import Command, Recording
from gmmrec.corpus.datadir.pipes import parse_entry, scp_entry
from gmmrec.corpus.datadir.writing import sortable_ids
from gmmrec.corpus.utterance import Utterance

SAMPLES = (np.random.default_rng(0).uniform(-0.5, 0.5, (1600, 2)) * 32768).astype(np.int16)


def kaldi_lists(folder):
    """Each list's rows, after the checks that Kaldi makes of them."""
    lists = {path.name: [line.split() for line in path.read_text().splitlines()] for path in Path(folder).iterdir()}
    ids = {name: [row[0] for row in rows] for name, rows in lists.items()}
    assert all(keys == sorted(set(keys), key=str.encode) for keys in ids.values())
    assert lists["utt2spk"] == sorted(lists["utt2spk"], key=lambda row: row[1].encode())
    assert lists["utt2spk"] == [[key, speaker] for speaker, *keys in lists["spk2utt"] for key in keys]
    for name in ("text", "utt2dur", "utt2lang", "segments" if "segments" in ids else "wav.scp"):
        assert ids.get(name, ids["utt2spk"]) == ids["utt2spk"]
    assert all(float(start) < float(end) for _, _, start, end in lists.get("segments", ()))
    if "segments" in lists:
        assert sorted({row[1] for row in lists["segments"]}) == ids["wav.scp"]
    assert ids.get("reco2file_and_channel", ids["wav.scp"]) == ids["wav.scp"]
    assert ids.get("spk2gender", ids["spk2utt"]) == ids["spk2utt"]
    assert all(gender in ("f", "m") for _, gender in lists.get("spk2gender", ()))
    return lists


def test_prepare_writes_what_kaldi_accepts(cli, put, table):
    put({"s.csv": "file,speaker,gender\nspk1_a,spk1,f\nspk10_a,spk10,\nspk2_a,spk2,m\n"})
    put({f"spk{number}_a.wav": 2 for number in (1, 10, 2)})
    cli("prepare", "s.csv", "--pieces", 1, "-o", "data")
    assert kaldi_lists("data")["segments"][1] == ["spk1-a-02", "spk1_a", "1.0", "2.0"]
    assert set(table("data", "gender").values()) == {("spk1", "f"), ("spk10", ""), ("spk2", "m")}
    assert cli("validate", "data", "--no-audio").exit_code == 0


@given(st.sets(st.tuples(st.text("a1-_.#", min_size=1, max_size=3), st.sampled_from(["_x", "-0", "-a"])), min_size=1))
def test_ids_sort_as_their_speakers_do(rows):
    utterances = list({speaker + rest: Utterance(speaker + rest, speaker, None) for speaker, rest in rows}.values())
    pairs = sorted(zip(sortable_ids(utterances), (u.speaker for u in utterances), strict=True))
    assert [speaker for _, speaker in pairs] == sorted(speaker for _, speaker in pairs)
    assert len(dict(pairs)) == len(utterances)


def test_split_mends_what_the_first_release_wrote_and_keeps_kaldis_own_lists(cli, put):
    for name in ("d", "e"):
        soundfile.write(f"{name}.wav", SAMPLES[:: 1 if name == "d" else -1], 8000)
        put(
            {
                f"{name}/wav.scp": f"call {name}.wav",
                f"{name}/segments": f"{name}a call 0 -1 0\n{name}b call 0.1 -1 1",
                f"{name}/utt2spk": f"{name}a {name}a\n{name}b {name}b",
                f"{name}/spk2gender": f"{name}a Female\n{name}b M",
                f"{name}/reco2file_and_channel": f"call sw-{name} A",
            }
        )
    put({"d/text": "da hello\ndb yes", "d/utt2dur": "da 0.2\ndb 0.1", "ids/all.txt": "da\ndb\nea\neb"})
    cli("split", "d", "e", "--ids", "ids", "-o", "out")
    lists = kaldi_lists("out/all")
    assert [row[1] for row in lists["reco2file_and_channel"]] == ["sw-d", "sw-d", "sw-e", "sw-e"]
    assert lists["text"] == [["da", "hello"], ["db", "yes"], ["ea"], ["eb"]]
    spans = [(u.audio.channel, u.start, u.end) for u in read_data("out/all")]
    assert spans == [(1, 0, 0.2), (2, 0.1, 0.2)] * 2


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")
def test_kaldi_gets_the_samples_that_we_read(put):
    for name, kind, subtype in (
        ("a.WAV", "NIST", "PCM_16"), ("it's $(touch x) |.flac", "FLAC", "PCM_16"), ("c.wav", "WAV", "ULAW"),
        ("d.al", "RAW", "ALAW"), ("e.raw", "RAW", "ULAW"),
    ):  # fmt: skip
        soundfile.write(name, SAMPLES[:, 0], 8000, subtype, format=kind)
    soundfile.write("call.sph", SAMPLES, 8000, "ULAW", format="NIST")
    put({"f.htk": struct.pack(">IIHH", 1600, 1250, 2, 0) + SAMPLES[:, 0].astype(">i2").tobytes()})
    sources = [Recording(name) for name in ("a.WAV", "it's $(touch x) |.flac", "c.wav", "d.al", "f.htk")]
    for source in (
        *sources,
        Recording("e.raw", None, "ulaw@8000"),
        Recording("call.sph", 2),
        Command("cat call.sph", 2),
    ):
        entry = scp_entry(source)
        output = subprocess.run(entry.removesuffix("|"), shell=True, capture_output=True, check=True).stdout
        samples, rate = soundfile.read(io.BytesIO(output), dtype="float32")
        reader = Reader(8000, pytest.fail, allow_commands=isinstance(source, Command))
        assert (rate, wav_header(output).bits, wav_header(output).size) == (8000, 16, 3200)
        assert samples.tolist() == reader.samples(source).tolist() == reader.samples(parse_entry(entry)).tolist()
    assert not Path("x").exists()


def test_16_bit_wav_keeps_its_plain_path(put):
    put({"a b.wav": 0.1})
    assert scp_entry(Recording("a b.wav")) == "a b.wav"


@given(st.text("a /'\"|#@1:-;$", min_size=1, max_size=8), st.none() | st.integers(1, 64))
def test_a_file_name_never_becomes_a_command(name, channel):
    recording = Recording(f"/nowhere/{name}", channel)
    assert parse_entry(scp_entry(recording)) == recording


@pytest.mark.parametrize("words", ["a.sph; touch x", "$(touch x)", "a.sph -t 1", "-"])
def test_any_other_command_stays_one(words):
    assert isinstance(parse_entry(scp_entry(Recording("NAME", 1)).replace("NAME", words)), Command)
