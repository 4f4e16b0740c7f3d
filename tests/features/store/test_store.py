import errno
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soundfile

from gmmrec import FrontEnd, read_data
from gmmrec.audio import cutting
from gmmrec.audio.sources import Recording
from gmmrec.corpus.utterance import Utterance
from gmmrec.features.store import cache, extraction
from gmmrec.features.store.extraction import Extraction
from gmmrec.features.store.frames import FeatureStore
from gmmrec.runtime.options import Runtime
from gmmrec.runtime.storage import shelf


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("GMMREC_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "features"


@pytest.fixture
def computed(monkeypatch):
    """Grows by one for each signal that the front end really analyses."""
    calls, real = [], FrontEnd.frames

    def counted(self, signals, runtime):
        calls.extend([1] * len(signals))
        return real(self, signals, runtime)

    monkeypatch.setattr(FrontEnd, "frames", counted)
    return calls


def frames(utterances, front_end=None, **runtime):
    store = FeatureStore.build(utterances, Extraction(front_end or FrontEnd(), Runtime(**runtime)))
    return np.concatenate([batch.frames for batch in store.shards.items])


def one_file(path):
    return [Utterance("u", "s", Recording(str(path)))]


def test_a_second_run_reads_the_cache_unless_told_not_to(voices, computed):
    data = read_data([voices / "dev"])
    first = frames(data)
    assert np.array_equal(frames(data), first)
    assert len(computed) == len(data)
    frames(data, cache=False)
    frames(data, FrontEnd(channels=20))
    assert len(computed) == 3 * len(data)


def test_a_file_rewritten_with_its_old_size_and_date_is_read_again(voices, tmp_path):
    old, new = sorted((voices / "dev/audio").iterdir())[:2]
    path = tmp_path / "a.wav"
    shutil.copy(old, path)
    frames(one_file(path))
    status = path.stat()
    path.write_bytes(new.read_bytes())
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert np.array_equal(frames(one_file(path)), frames(one_file(new), cache=False))


@pytest.mark.parametrize("damage", [lambda data: data[:-100], lambda data: data[:9000] + b"xxxx" + data[9004:]])
def test_a_damaged_entry_is_computed_again(voices, folder, damage):
    data = read_data([voices / "dev"])
    first = frames(data)
    (entry,) = folder.iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert np.array_equal(frames(data), first)


def test_a_full_disk_or_an_unusable_folder_costs_only_time(voices, folder, monkeypatch):
    data = read_data([voices / "dev"])
    expected = frames(data, cache=False)

    def full(*arguments, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(np.lib.format, "write_array", full)
        assert np.array_equal(frames(data), expected)
    assert not list(folder.iterdir())
    monkeypatch.setenv("GMMREC_CACHE", str(voices / "dev/wav.scp"))
    assert np.array_equal(frames(data), expected)


def test_runs_at_once_share_the_cache(voices):
    data = read_data([voices / "train"])
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(frames, [data] * 8))
    assert all(np.array_equal(result, results[0]) for result in results)


def test_the_limit_evicts_what_was_used_longest_ago_and_the_command_clears(voices, folder, monkeypatch, cli):
    frames(read_data([voices / "test"]))
    (old,) = folder.iterdir()
    os.utime(old, (1, 1))
    monkeypatch.setenv("GMMREC_CACHE_GB", str(old.stat().st_size / 1e9))
    frames(read_data([voices / "dev"]))
    assert not old.exists()
    assert len(cache.FeatureCache.from_environment().entries()) == 1
    assert "0.00 GB" in cli("cache", "--clear").stdout
    assert not list(folder.iterdir())


def test_frames_beyond_the_budget_are_mapped_and_unchanged(voices, monkeypatch):
    data = read_data([voices / "train", voices / "dev"])
    expected = frames(data)
    monkeypatch.setattr(shelf, "RESIDENT_BYTES", 0)
    store = FeatureStore.build(data, Extraction(FrontEnd(), Runtime()))
    assert not any(batch.frames.flags.owndata for batch in store.shards.items)
    assert np.array_equal(np.concatenate([batch.frames for batch in store.shards.items]), expected)


def test_a_long_recording_goes_in_pieces_and_survives_losing_one_from_the_cache(tmp_path, folder, monkeypatch):
    monkeypatch.setattr(cutting, "PIECE_SECONDS", 2)
    monkeypatch.setattr(cutting, "SHORTEST_LAST_PIECE_SECONDS", 1)
    monkeypatch.setattr(extraction, "CHUNK_BYTES", 1000)
    monkeypatch.setattr(extraction, "WAITING_SAMPLES", 1)
    soundfile.write(tmp_path / "long.wav", np.random.default_rng(0).normal(0, 0.1, 84000), 8000)
    data = one_file(tmp_path / "long.wav")
    first = frames(data)
    assert len(first) == 4 * 198 + 248
    next(folder.glob("*-2.features")).unlink()
    assert np.array_equal(frames(data), first)


def test_clearing_removes_only_entries_and_abandoned_drafts(folder, cli):
    folder.mkdir(parents=True)
    theirs = {"train.features", "train.features.txt"}
    for name in (*theirs, f".{'a' * 64}-0.features.1f.tmp"):
        (folder / name).write_text("x")
        os.utime(folder / name, (1, 1))
    cli("cache", "--clear")
    assert {path.name for path in folder.iterdir()} == theirs
