"""Where and how work runs. None of it changes a result."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from gmmrec.errors import UsageError


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class Runtime:
    jobs: int = field(default_factory=available_cores)
    cache: bool = True
    device: str = "auto"  # For PyTorch: auto, cpu, cuda or cuda:N.
    allow_commands: bool = False  # Whether a command in wav.scp or feats.scp may run.
    scheduler: Any = None  # A Dask scheduler's address, or a Client.
    checkpoint: Path | None = None  # Where training saves its progress.

    def __post_init__(self) -> None:
        if self.jobs < 1:
            raise UsageError(f"jobs must be at least 1, got {self.jobs}")

    def local(self) -> "Runtime":
        """What a worker needs of these, without the connection that cannot be sent to it."""
        return replace(self, scheduler=None)
