"""Where audio comes from."""

import hashlib
import os
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, slots=True)
class Recording:
    """An audio file. `channel` counts from 1; without it the channels are mixed down."""

    path: str
    channel: int | None = None

    def __str__(self) -> str:
        return self.path

    def identity(self) -> object:
        """What changes when the sound may have; None if that cannot be known, which rules out caching."""
        return file_identity(self.path, self.channel)


@dataclass(frozen=True, eq=False)
class Encoded:
    """The bytes of an audio file, such as an upload or standard input."""

    data: bytes
    name: str = "audio"
    channel: int | None = None

    def __str__(self) -> str:
        return self.name

    def identity(self) -> None:
        return None


@dataclass(frozen=True, eq=False)
class Waveform:
    """Samples in memory: (time,), (channels, time) or (time, channels); floats within +-1, or integers."""

    samples: np.ndarray
    rate: int
    channel: int | None = None

    def __str__(self) -> str:
        return "waveform"

    def identity(self) -> None:
        return None


@dataclass(frozen=True, slots=True)
class Command:
    """A shell command that writes an audio file to its standard output."""

    text: str
    channel: int | None = None

    def __str__(self) -> str:
        return f"{self.text} |"

    def identity(self) -> None:
        return None


Source = Recording | Encoded | Waveform | Command


def file_identity(path: str, *details: object) -> object:
    try:
        status = os.stat(path)  # noqa: PTH116 - pathlib would cost more than the call
    except (OSError, ValueError):
        return None
    # The change time catches a file that was rewritten and then given its old modification time.
    return path, status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns, *details


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode(errors="surrogatepass")).hexdigest()
