import pytest

from gmmrec.features.encoder import states
from tests.features.encoder.material import write_checkpoint


@pytest.fixture
def constants(needs):
    """The settings of the hub's client. A test that takes them needs the extra `accurate`."""
    needs("onnx")
    return needs("huggingface_hub.constants")


@pytest.fixture
def new_run():
    """Forgets the encoders that this process has loaded."""
    states._load.cache_clear()
    return states._load.cache_clear


@pytest.fixture
def home(constants, new_run, tmp_path, monkeypatch):
    """An empty HF_HOME."""
    monkeypatch.delenv("GMMREC_ENCODER", raising=False)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "home" / "hub"))
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "home" / "assets"))
    return tmp_path / "home"


@pytest.fixture
def folder(home, tmp_path):
    return write_checkpoint(tmp_path / "encoder")
