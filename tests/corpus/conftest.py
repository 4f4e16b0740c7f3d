import numpy as np
import pytest
import soundfile

from gmmrec import read_data


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def put(tmp_path):
    """Write files under the working directory: text or bytes as given, and a number as that many seconds of a tone."""

    def write(files):
        for name, content in files.items():
            (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            if isinstance(content, int | float):
                soundfile.write(path, 0.3 * np.sin(np.arange(int(8000 * content)) / 5), 8000, format="WAV")
            else:
                path.write_bytes(content if isinstance(content, bytes) else content.encode())

    return write


@pytest.fixture
def table():
    """A data directory as {utterance: (speaker, its labels...)}."""

    def read(folder, *keys):
        keys = keys or ("gender", "age")
        return {u.id: (u.speaker, *(u.label(key).text for key in keys)) for u in read_data(folder)}

    return read
