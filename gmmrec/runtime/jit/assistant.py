"""A second process that compiles kernels into the cache while this one compiles others. It imports no numba."""

import contextlib
import gc
import os
import subprocess
import sys
from collections.abc import Callable, Iterator

from gmmrec.runtime.options import available_cores

_starters: list[Callable[[], None]] = []


@contextlib.contextmanager
def assisted_by(module: str) -> Iterator[None]:
    """Run `python -m module` from when a kernel is first missing from the cache until the block ends, at the latest.

    Nothing waits for it or depends on it: a kernel that it has not finished in time is compiled here.
    """

    def start() -> None:
        gc.set_threshold(5 * gc.get_threshold()[0])  # The compiler makes many objects and keeps most of them.
        if available_cores() < 2:
            return
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}  # With -P, it finds the same modules.
        nowhere = subprocess.DEVNULL
        with contextlib.suppress(OSError):
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", module], stdin=nowhere, stdout=nowhere, stderr=nowhere, env=environment
            )
            cleanup.callback(process.wait)
            cleanup.callback(process.kill)

    with contextlib.ExitStack() as cleanup:
        _starters.append(start)
        cleanup.callback(_starters.remove, start)
        yield


def call_assistant() -> None:
    """Outside `assisted_by` this does nothing: a library starts no processes unasked."""
    for start in _starters:
        start()
