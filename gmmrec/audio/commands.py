"""Running the shell commands that Kaldi's lists may hold."""

import contextlib
import os
import subprocess
import tempfile
from collections.abc import Iterator
from typing import IO

from gmmrec.errors import AudioError, DataError

_SHOWN_BYTES = 1000


def require_permission(command: str, allowed: bool) -> None:
    """Raise DataError, which stops a whole run, unless commands are allowed."""
    if not allowed:
        raise DataError(
            f"the list holds a shell command, `{command} |`. If you trust it, pass --allow-commands "
            "(in Python, allow_commands=True)"
        )


@contextlib.contextmanager
def command_output(command: str, allowed: bool) -> Iterator[IO[bytes]]:
    """What `command` (without its final |) writes, as a temporary file. Raises AudioError if it fails."""
    require_permission(command, allowed)
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        # Without pipefail, `decode missing.sph | convert` would pass for an empty recording.
        shell = ["bash", "-o", "pipefail", "-c", command]
        try:
            status = subprocess.run(shell, stdin=subprocess.DEVNULL, stdout=output, stderr=errors).returncode
        except OSError as error:
            raise AudioError(f"{command} |: cannot run bash: {error.strerror}") from None
        if status:
            errors.seek(max(0, errors.seek(0, os.SEEK_END) - _SHOWN_BYTES))
            said = " ".join(errors.read().decode(errors="replace").split()) or "no error output"
            raise AudioError(f"{command} |: the command failed with status {status}: {said}")
        output.seek(0)
        yield output
