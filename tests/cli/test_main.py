import subprocess
import sys

import pytest

from gmmrec.cli.main import COMMANDS


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "gmmrec", *map(str, arguments)]
    trace = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    return {line.rpartition("|")[2].strip() for line in trace.splitlines()}


def test_help_imports_nothing_heavy():
    modules = imported_by("--help")
    assert "click" in modules
    assert not modules & {"numpy", "numba"}


def test_predict_imports_no_optional_library(voices, cli):
    clip = voices / "test/audio/test000-1.wav"
    cli("predict", clip, "--no-cache")  # Compiling does import SciPy.
    assert not imported_by("predict", clip, "--no-cache") & {"scipy.linalg", "sklearn", "matplotlib", "torch", "dask"}


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(cli, name):
    assert f" {name} [OPTIONS]" in cli(name, "--help").stdout


def test_the_demo_says_that_its_voices_are_synthetic(cli, tmp_path):
    output = cli("demo", "--keep", tmp_path).stdout
    assert "These voices are synthetic" in output
    assert len(list(tmp_path.glob("*-m*.gmmrec"))) == 6
    assert "is not empty" in cli("demo", "--keep", tmp_path, status=2).stderr


def test_an_unwritable_output_is_found_before_training(cli, voices):
    result = cli("train", voices / "train", "--task", "gender", "-o", voices / "train/wav.scp/m", status=1)
    assert "cannot write" in result.stderr
    assert "ML pass" not in result.stderr


def test_a_model_replaces_only_a_model(cli, voices, synthetic, tmp_path):
    (tmp_path / "labels.csv").write_text("file,sex")
    for command in (
        ["train", voices / "dev", "--task", "gender", "--mixtures", 1],
        ["import", synthetic / "5_em5.mmf"],
    ):
        assert "left as it is" in cli(*command, "-o", tmp_path / "labels.csv", status=2).stderr
        cli(*command, "-o", tmp_path / "model")
    assert (tmp_path / "labels.csv").read_text() == "file,sex"
