import importlib
import json
import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

import gmmrec
from gmmrec.cli.main import main
from gmmrec.corpus.synthetic import write_synthetic_corpus
from gmmrec.features.store.cache import ANNOUNCED

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GMMREC_CACHE", str(folder := tmp_path_factory.mktemp("cache")))
        (folder / ANNOUNCED).touch()  # Or the first test to use it would get a warning that the others do not.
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


@pytest.fixture(scope="session")
def voices(tmp_path_factory):
    """A folder with the synthetic data directories train, dev and test. Tests must not change it."""
    folder = tmp_path_factory.mktemp("voices")
    for name, speakers in (("train", 26), ("dev", 8), ("test", 13)):
        write_synthetic_corpus(folder, name, speakers)
    return folder


@pytest.fixture(scope="session")
def gender_model(voices):
    """The path of a small GMM for gender."""
    gmmrec.train(voices / "train", "gender", mixtures=4, mmi=3).save(voices / "gender.gmmrec")
    return voices / "gender.gmmrec"


@pytest.fixture(scope="session")
def age_model(voices):
    """The path of a small GMM for the 25-year groups."""
    gmmrec.train(voices / "train", "age25", mixtures=4, mmi=3, dev=voices / "dev").save(voices / "age25.gmmrec")
    return voices / "age25.gmmrec"


@pytest.fixture(scope="session")
def years_model(voices):
    """The path of a small `ubm` for gender and years."""
    gmmrec.train(voices / "train", "age", system="ubm", mixtures=8, augment=0).save(voices / "years.gmmrec")
    return voices / "years.gmmrec"


@pytest.fixture
def cli():
    """Run `gmmrec ARGUMENTS` in this process, and check its exit status. A traceback fails the test."""

    def run(*arguments, status=0, stdin=None):
        result = CliRunner().invoke(main, [str(argument) for argument in arguments], stdin, catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture(scope="session")
def needs():
    """Import a module of an extra. Without it the test skips, or fails if GMMREC_TEST_EVERYTHING is set."""
    return importlib.import_module if os.environ.get("GMMREC_TEST_EVERYTHING") else pytest.importorskip


@pytest.fixture
def check_frozen(synthetic):
    """Compare a frozen model's answers with its stored ones. Years and seconds are rounded, so they get more room."""

    def check(name, tolerance):
        folder = synthetic.parent / "frozen"
        model = gmmrec.load(folder / f"{name}.gmmrec")
        for expected in map(json.loads, (folder / f"{name}.jsonl").read_text().splitlines()):
            answer = gmmrec.predict(synthetic / expected["id"], model).as_json() | {"id": expected["id"]}
            assert answer["status"] == "ok"
            assert answer.keys() >= expected.keys()
            for field, value in expected.items():
                room = tolerance if "probabilit" in field else 40 * tolerance
                assert answer[field] == pytest.approx(value, abs=room), (expected["id"], field)

    return check
