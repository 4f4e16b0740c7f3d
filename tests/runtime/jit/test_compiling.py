import os
import subprocess
import sys

import pytest

PROGRAM = """
import logging
from gmmrec.runtime.jit.compiling import kernel

logging.basicConfig(level=logging.INFO)

@kernel
def double(x):
    return 2 * x

print(double(2), double(2.5))
"""


def test_the_first_run_says_once_that_it_compiles_and_the_second_is_silent(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    runs = [subprocess.run([sys.executable, tmp_path / "program.py"], capture_output=True, text=True) for _ in range(2)]
    assert [(run.stdout, run.stderr.count("compiling for")) for run in runs] == [("4 5.0\n", 1), ("4 5.0\n", 0)]


def test_machine_code_that_the_index_names_wrongly_is_not_used(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    command, environment = [sys.executable, tmp_path / "program.py"], os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run(command, env=environment, check=True)
    for_integers, for_floats = sorted(tmp_path.rglob("*.nbc"))
    for_floats.write_bytes(for_integers.read_bytes())
    assert subprocess.check_output(command, env=environment, text=True) == "4 5.0\n"


@pytest.mark.parametrize("pattern", ["*.nbi", "*.nbc"])
def test_a_file_that_a_power_cut_emptied_is_compiled_again_only_once(tmp_path, pattern):
    (tmp_path / "program.py").write_text(PROGRAM)
    command, environment = [sys.executable, tmp_path / "program.py"], os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run(command, env=environment, check=True)
    for path in tmp_path.rglob(pattern):
        path.write_bytes(b"")
    runs = [subprocess.run(command, env=environment, capture_output=True, text=True) for _ in range(2)]
    assert [(run.stdout, run.stderr.count("compiling for")) for run in runs] == [("4 5.0\n", 1), ("4 5.0\n", 0)]


NESTED = """
import sys
from gmmrec.runtime.jit.compiling import kernel

@kernel
def inner(x):
    return 2 * x

@kernel
def outer(x):
    return inner(x) + 1

print(*(globals()[name](3) for name in sys.argv[1:]))
"""


def test_a_cached_kernel_that_another_one_loaded_can_be_called_from_python(tmp_path):
    (tmp_path / "program.py").write_text(NESTED)
    for names, printed in ((["inner"], "6\n"), (["outer", "inner"], "7 6\n")):
        assert subprocess.check_output([sys.executable, tmp_path / "program.py", *names], text=True) == printed
