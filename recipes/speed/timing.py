"""What the speed benchmarks share: timing whole processes, and naming the machine."""

import compileall
import os
import platform
import re
import resource
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from common.recipe import output_options, output_path, write_section

import gmmrec
from gmmrec.formats.tables import markdown_table, plain_table
from gmmrec.runtime.options import available_cores

GMMREC = [sys.executable, "-m", "gmmrec"]
RESULTS = Path(__file__).resolve().parents[2] / "docs" / "performance.md"
OUTPUT_OPTIONS = output_options("speed")  # A parent of each script's command line.
# As an installation does. In a checkout under PYTHONDONTWRITEBYTECODE, every timed process would compile the sources.
compileall.compile_dir(Path(gmmrec.__file__).parent, quiet=2)


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float  # The peak of the process's own memory, mapped files apart (Linux).
    output: str
    cpu_seconds: float


def run(command: Sequence[Any], statuses: Sequence[int] = (0,), **environment: Any) -> Run:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        cpu_before, started = _children_cpu_seconds(), time.perf_counter()
        variables = os.environ | {name: str(value) for name, value in environment.items()}
        process = subprocess.Popen([str(word) for word in command], stdout=output, stderr=errors, env=variables)
        peaks, done = [0], threading.Event()
        threading.Thread(target=_watch, args=(process.pid, peaks, done), daemon=True).start()
        process.wait()
        seconds = time.perf_counter() - started
        done.set()
        output.seek(0)
        errors.seek(0)
        if process.returncode not in statuses:
            sys.exit(f"{' '.join(map(str, command[:8]))} failed:\n{errors.read()[-2000:]}")
        return Run(seconds, max(peaks) * 1024 / 1e6, output.read(), _children_cpu_seconds() - cpu_before)


def _children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _watch(pid: int, peaks: list[int], done: threading.Event) -> None:
    while not done.wait(0.025):
        try:
            peaks += map(int, re.findall(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()))
        except OSError:
            return


def median_run(command: Sequence[Any], repeats: int = 3, **environment: Any) -> Run:
    return sorted((run(command, **environment) for _ in range(repeats)), key=lambda done: done.seconds)[repeats // 2]


def fastest(work: Callable[[], Any], repeats: int = 3) -> float:
    """Seconds, in this process."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def machine() -> str:
    info = Path("/proc/cpuinfo")
    facts = dict(
        re.findall(r"^(model name|cpu family|flags)\s*: (.*)", info.read_text() if info.exists() else "", re.MULTILINE)
    )
    vectors = next((name for name in ("avx512f", "avx2") if name in facts.get("flags", "")), "no AVX2")
    name = (
        f"{facts['model name']} (family {facts.get('cpu family')}, {vectors})"
        if "model name" in facts
        else platform.machine()
    )
    return f"{available_cores()} cores of an {name}, Python {platform.python_version()}"


def publish(title: str, method: str, header: Sequence[str], rows: Sequence[Sequence[Any]], notes: str = "") -> None:
    print(f"\n{title}\n\n{plain_table(header, rows)}\n\n{notes}".rstrip())
    script = f"`recipes/speed/{Path(sys.argv[0]).name}`"
    page = output_path(OUTPUT_OPTIONS.parse_known_args()[0], RESULTS)
    write_section(page, title, f"{script} on {machine()}. {method}\n\n{markdown_table(header, rows)}\n\n{notes}")
