import os
import subprocess
import sys

import pytest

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
ASSISTANT = """
import os, pathlib, time
import kernels

print(kernels.second(0))
pathlib.Path("written").write_text(str(os.getpid()))
os.rename("written", "assistant.pid")
time.sleep(600)
"""
PROGRAM = """
import os, time
import kernels
from gmmrec.runtime.jit.assistant import assisted_by

with assisted_by("assistant"):
    kernels.first(0)
    for _ in range(600 if kernels.first.stats.cache_misses else 0):
        if os.path.exists("assistant.pid"):
            break
        time.sleep(0.1)
    print(kernels.second(0), len(kernels.second.stats.cache_misses))
"""


def run_program(folder, assistant):
    for name, text in {"kernels": KERNELS, "assistant": assistant, "program": PROGRAM}.items():
        (folder / f"{name}.py").write_text(text)
    done = subprocess.run([sys.executable, "program.py"], cwd=folder, capture_output=True, text=True, check=True)
    return done.stdout + done.stderr


def test_the_assistant_compiles_for_the_program_and_ends_with_it(tmp_path):
    assert run_program(tmp_path, ASSISTANT) == "2 0\n"
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "assistant.pid").read_text()), 0)


def test_the_program_compiles_for_itself_if_the_assistant_fails(tmp_path):
    assert run_program(tmp_path, "open('assistant.pid', 'w'); raise MemoryError") == "2 1\n"
