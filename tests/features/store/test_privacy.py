"""What is left on disk of people's voices."""

import io
import os
import tempfile
import time

import pytest

import gmmrec
from gmmrec.audio import sources
from gmmrec.audio.reading import Reader
from gmmrec.audio.sources import Recording


@pytest.fixture
def entries(tmp_path, monkeypatch, gender_model):
    monkeypatch.setenv("GMMREC_CACHE", str(tmp_path / "cache"))
    return lambda: list(tmp_path.glob("cache/features/*.features"))


def test_labelling_stores_nothing_unless_asked(cli, voices, gender_model, entries, tmp_path):
    clip = voices / "dev/audio/dev000-1.wav"
    for command in (["predict", voices / "dev"], ["predict", clip, "--format", "mlf"], ["segment", clip]):
        cli(*command, "--model", gender_model)
    cli("measure", clip)
    gmmrec.load(gender_model).predict(clip)
    assert not (tmp_path / "cache").exists()
    cli("predict", clip, "--model", gender_model, "--cache")
    assert len(entries()) == 1


def test_the_first_use_of_the_cache_says_where_it_is(cli, voices, gender_model, entries, tmp_path):
    said = [cli("evaluate", gender_model, voices / name).stderr for name in ("dev", "test")]
    assert [f"kept in {tmp_path}/cache/features until 14 days" in text for text in said] == [True, False]
    assert len(entries()) == 2


def test_an_entry_expires(voices, gender_model, entries):
    gmmrec.evaluate(gender_model, voices / "dev")
    (old,) = entries()
    for days, is_kept in ((13, True), (15, False)):
        os.utime(old, (time.time() - days * 86400,) * 2)
        gmmrec.evaluate(gender_model, voices / "test")  # The second time, all of it comes from the cache.
        assert old.exists() == is_kept


def test_an_unreadable_file_does_not_lift_the_size_limit(voices, gender_model, entries, monkeypatch):
    gmmrec.evaluate(gender_model, voices / "dev")
    monkeypatch.setenv("GMMREC_CACHE_GB", "0")
    *readable, last = gmmrec.read_data(voices / "test")
    gmmrec.evaluate(gender_model, [*readable, last._replace(audio=Recording(__file__))])
    assert entries() == []


@pytest.mark.skipif(not os.path.isdir("/proc/self/fd"), reason="it needs /proc")  # noqa: PTH112
def test_a_long_stream_waits_in_a_file_without_a_name(voices, tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "HELD_IN_MEMORY", 100)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    stream = sources.capture(io.BytesIO((voices / "dev/audio/dev000-1.wav").read_bytes()), "stream")
    assert list(tmp_path.iterdir()) == []
    assert [len(Reader(8000, pytest.fail).samples(stream)) for _ in range(2)] == [16000] * 2
