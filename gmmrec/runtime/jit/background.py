"""Background compilation: a second process compiles kernels into the cache while this one compiles others.

The command line imports this file at every start, so it imports no numba.
"""

import contextlib
import gc
import os
import runpy
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator

from gmmrec.runtime.options import available_cores

_starters: list[Callable[[], None]] = []


@contextlib.contextmanager
def background_compilation(module: str) -> Iterator[None]:
    """Run `module` as a program from when a kernel is first missing from the cache until the block ends, at the latest.

    Nothing waits for it or depends on it: a kernel that it has not finished in time is compiled here.
    """

    def start() -> None:
        gc.set_threshold(5 * gc.get_threshold()[0])  # The compiler makes many objects and keeps most of them.
        if available_cores() < 2:
            return
        # It imports nothing from the working directory, nor from where this process was told not to.
        flags = ["-P", *["-E"] * sys.flags.ignore_environment, *["-s"] * sys.flags.no_user_site]
        command, nowhere = [sys.executable, *flags, "-m", __name__, module], subprocess.DEVNULL
        with contextlib.suppress(OSError):
            process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=nowhere, stderr=nowhere)
            cleanup.enter_context(process)
            cleanup.callback(process.kill)

    with contextlib.ExitStack() as cleanup:
        _starters.append(start)
        cleanup.callback(_starters.remove, start)
        yield


def start_background_compilation() -> None:
    """Outside `background_compilation` this does nothing: a library starts no processes unasked."""
    for start in _starters:
        start()


def _exit_with_parent() -> None:
    """The parent never writes to this pipe, and the system closes it even if the parent is killed."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


if __name__ == "__main__":
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    gc.disable()
    runpy.run_module(sys.argv[1], run_name="__main__")
