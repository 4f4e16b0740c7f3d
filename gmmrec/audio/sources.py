"""Where audio comes from."""

import hashlib
import os
import re
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Self

import numpy as np

HELD_IN_MEMORY = 16 << 20  # Bytes of a stream; a longer one waits on disk.

# Through it a file without a name can be opened again, and such a file cannot outlive a process that is killed.
_OPEN_FILES = Path("/proc/self/fd")
_HEADERLESS = re.compile(r"(.+)#(\w+@[0-9]+(?:x[1-9][0-9]?)?)")


def split_coding(text: str) -> tuple[str, str | None]:
    """PATH#CODING@RATE as its path and the rest."""
    match = "@" in text and _HEADERLESS.fullmatch(text)
    return (match[1], match[2]) if match else (text, None)


def coding_parts(headerless: str) -> tuple[str, str, int]:
    """CODING@RATE or CODING@RATExCHANNELS, as its three parts."""
    coding, _, rest = headerless.partition("@")
    rate, _, channels = rest.partition("x")
    return coding, rate, int(channels or 1)


@dataclass(frozen=True, eq=False)
class Crosstalk:
    """Where a channel holds only another channel's voice. The reader puts comfort noise there."""

    spans: tuple[tuple[float, float], ...]  # Starts and ends in seconds, in order.
    noise: float  # The root mean square of the channel's background.


@dataclass(frozen=True, slots=True)
class Recording:
    """An audio file. `channel` counts from 1; without it the channels are mixed down."""

    path: str
    channel: int | None = None
    headerless: str | None = None  # Its coding and rate, such as s16le@8000.
    crosstalk: Crosstalk | None = None

    @classmethod
    def parse(cls, text: str) -> Self:
        """From a path as a user gives it, which for a headerless file ends in #CODING@RATE."""
        path, headerless = split_coding(text)
        return cls(path, None, headerless)

    def __str__(self) -> str:
        return f"{self.path}#{self.headerless}" if self.headerless else self.path

    def identity(self) -> object:
        """What changes when the sound may have; None if that cannot be known, which rules out caching."""
        return file_identity(self.path, self.channel, self.headerless, *filter(None, [self.crosstalk]))


@dataclass(frozen=True, eq=False)
class Encoded:
    """The bytes of an audio file, such as an upload or standard input."""

    data: bytes
    name: str = "audio"
    channel: int | None = None
    crosstalk: Crosstalk | None = None
    headerless: str | None = None

    def __str__(self) -> str:
        return self.name

    def identity(self) -> None:
        return None


@dataclass(frozen=True, eq=False)
class Spooled:
    """A long stream, kept in a temporary file for as long as anything refers to it."""

    file: IO[bytes]
    name: str
    channel: int | None = None
    crosstalk: Crosstalk | None = None
    headerless: str | None = None

    @property
    def path(self) -> str:
        return self.file.name if isinstance(self.file.name, str) else str(_OPEN_FILES / str(self.file.fileno()))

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
    crosstalk: Crosstalk | None = None

    def __str__(self) -> str:
        return "waveform"

    def identity(self) -> None:
        return None


@dataclass(frozen=True, slots=True)
class Command:
    """A shell command that writes an audio file to its standard output."""

    text: str
    channel: int | None = None
    crosstalk: Crosstalk | None = None

    def __str__(self) -> str:
        return f"{self.text} |"

    def identity(self) -> None:
        return None


Source = Recording | Encoded | Spooled | Waveform | Command


def capture(stream: IO[bytes], name: str) -> Encoded | Spooled:
    """A stream that can be read only once, such as a pipe, as a source that can be read again."""
    data = stream.read(HELD_IN_MEMORY)
    if len(data) < HELD_IN_MEMORY:
        return Encoded(data, name)
    file = (tempfile.TemporaryFile if _OPEN_FILES.is_dir() else tempfile.NamedTemporaryFile)(prefix="gmmrec-")
    file.write(data)
    shutil.copyfileobj(stream, file)
    file.flush()
    return Spooled(file, name)


def file_identity(path: str, *details: object) -> object:
    try:
        status = os.stat(path)  # noqa: PTH116 - pathlib would cost more than the call
    except OSError, ValueError:
        return None
    # The change time catches a file that was rewritten and then given its old modification time.
    return path, status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns, *details


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode(errors="surrogatepass")).hexdigest()
