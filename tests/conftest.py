import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GMMREC_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def shared():
    """The folder of real corpora and reference outputs."""
    if not os.environ.get("GMMREC_TEST_DATA"):
        pytest.skip("GMMREC_TEST_DATA does not name a folder of real speech and reference outputs")
    folder = Path(os.environ["GMMREC_TEST_DATA"]).resolve()
    if not (folder / "reference").is_dir() or not (folder / "corpora").is_dir():
        pytest.fail(f"GMMREC_TEST_DATA: {folder} has no reference/ and corpora/")
    return folder


@pytest.fixture(scope="session")
def synthetic():
    """Six espeak-ng voices, with what HTK makes of them."""
    return Path(__file__).parent / "data" / "htk_synthetic"
