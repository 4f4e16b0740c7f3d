import fcntl
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

import gmmrec
from gmmrec.runtime.options import available_cores

pytestmark = pytest.mark.skipif(available_cores() < 2, reason="needs a second core")

KERNELS = """
from gmmrec.runtime.jit.compiling import kernel

@kernel
def first(x):
    return x + 1

@kernel
def second(x):
    return x + 2
"""
WARMUP = """
import fcntl, time
import kernels

print(kernels.second(0))
fcntl.flock(held := open("alive", "w"), fcntl.LOCK_EX)
open("ready", "w").close()
time.sleep(100)
"""
PROGRAM = """
import os, sys, time
import kernels
from gmmrec.runtime.jit.background import background_compilation

with background_compilation("warmup"):
    kernels.first(0)
    for _ in range(600):
        if os.path.exists("ready"):
            break
        time.sleep(0.1)
    print(kernels.second(0), len(kernels.second.stats.cache_misses), sys.stdin.read(), flush=True)
    {ending}
"""


def run_program(folder, warmup=WARMUP, ending=""):
    (code := folder / "code").mkdir()
    for name, text in {"kernels": KERNELS, "warmup": warmup, "program": PROGRAM.format(ending=ending)}.items():
        (code / f"{name}.py").write_text(text)
    environment = os.environ | {"PYTHONPATH": f"{code}{os.pathsep}{Path(gmmrec.__file__).parents[1]}"}
    command = [sys.executable, "-m", "program"]
    done = subprocess.run(command, cwd=folder, env=environment, input="input", capture_output=True, text=True)
    return done.stdout + done.stderr


def warmup_ends(folder):
    with (folder / "alive").open() as file:
        for _ in range(300):
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return True
            except BlockingIOError:
                time.sleep(0.1)
    return False


@pytest.mark.parametrize("ending", ["", "os.kill(os.getpid(), 9)"])
def test_the_second_process_compiles_for_the_program_and_ends_with_it(tmp_path, ending):
    assert run_program(tmp_path, ending=ending) == "2 0 input\n"
    assert warmup_ends(tmp_path)


def test_the_program_compiles_for_itself_if_the_second_process_fails(tmp_path):
    assert run_program(tmp_path, "open('ready', 'w'); raise MemoryError") == "2 1 input\n"


def test_the_second_process_imports_nothing_from_the_working_directory(tmp_path):
    for name in ("sitecustomize", "warmup"):
        (tmp_path / f"{name}.py").write_text("open('imported', 'w')")
    assert run_program(tmp_path) == "2 0 input\n"
    assert not (tmp_path / "imported").exists()
