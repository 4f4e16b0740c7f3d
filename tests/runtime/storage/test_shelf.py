import errno
import gc
import io
import sys

import numpy as np
import pytest

from gmmrec.runtime.storage.shelf import Shelf


class FullDisk(io.FileIO):
    """The empty, sparse file fits, and nothing more."""

    def write(self, data):
        if any(bytes(data)):
            raise OSError(errno.ENOSPC, "No space left on device")
        return super().write(data)


def test_a_full_disk_is_one_error_that_names_the_remedy(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.TemporaryFile", lambda: io.BufferedRandom(FullDisk(tmp_path / "shelf", "w+")))
    monkeypatch.setattr(sys, "unraisablehook", (tracebacks := []).append)
    with pytest.raises(OSError, match=r"No space.*TMPDIR"):
        Shelf(0).keep(np.ones(4))
    gc.collect()
    assert not tracebacks
