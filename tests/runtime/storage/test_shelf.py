import pickle

import numpy as np

from gmmrec.runtime.storage import shelf


def test_arrays_come_back_unchanged_across_arenas_and_files(monkeypatch):
    monkeypatch.setattr(shelf, "_ARENA_BYTES", 1000)
    monkeypatch.setattr(shelf, "_LEAST_PACKED_BYTES", 50)
    random, own = np.random.default_rng(0), shelf.Shelf(6000)
    arrays = [random.normal(size=(random.integers(30), 3)).astype(kind) for kind in ["f4", "f8"] * 20]
    kept = [own.keep(array) for array in arrays]
    assert all(a.dtype == b.dtype and np.array_equal(a, b) for a, b in zip(arrays, kept, strict=True))
    assert sum(a is not b for a, b in zip(arrays[:12], kept[:12], strict=True)) > 6


def test_a_workers_shelf_leaves_arrays_as_they_are():
    array = np.ones(1 << 17)
    assert shelf.Shelf().keep(array) is not array
    assert pickle.loads(pickle.dumps(shelf.Shelf())).keep(array) is array
