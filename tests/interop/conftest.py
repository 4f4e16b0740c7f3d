import os
import shutil
import subprocess

import pytest


@pytest.fixture(scope="session")
def reference(shared):
    return shared / "reference"


@pytest.fixture(scope="session")
def kaldi():
    """Run a Kaldi program from PATH and return its output."""
    if not shutil.which("gmm-global-get-frame-likes"):
        (pytest.fail if os.environ.get("GMMREC_TEST_EVERYTHING") else pytest.skip)("Kaldi's programs are not on PATH")

    def run(*command):
        done = subprocess.run([str(word) for word in command], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture
def edited(tmp_path):
    """A copy of a text file with its first `old` replaced."""

    def edit(path, old, new):
        text = path.read_text()
        assert old in text
        (tmp_path / path.name).write_text(text.replace(old, new, 1))
        return tmp_path / path.name

    return edit


@pytest.fixture
def htk_data(cli, synthetic, tmp_path):
    """HTK's lists of the synthetic voices, as a data directory."""
    lists = [synthetic / "train.scp", "--mlf", synthetic / "train.mlf", "--speaker-mask", "%%"]
    cli("import", *lists, "-o", tmp_path / "d")
    return tmp_path / "d"
