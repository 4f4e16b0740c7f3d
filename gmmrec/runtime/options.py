"""Where and how work runs. None of it changes a result."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, TypedDict

from gmmrec.errors import UsageError


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class RuntimeOptions(TypedDict, total=False):
    """The fields of `Runtime` as the keywords of a public function, each annotated with its type and its default."""

    progress: Annotated[bool, True]  # No field: `keywords.public` obeys it.
    jobs: Annotated[int | None, None]
    cache: Annotated[bool | None, None]
    device: Annotated[str, "auto"]
    allow_commands: Annotated[bool, False]
    scheduler: Annotated[Any, None]


@dataclass(frozen=True)
class Runtime:
    jobs: int = field(default_factory=available_cores)
    cache: bool | None = None  # Unless told, training and evaluating keep features on disk, and labelling does not.
    device: str = "auto"  # Where an encoder or Kaldi's front end runs: auto, cpu, cuda or cuda:N.
    allow_commands: bool = False  # Whether a command in wav.scp or feats.scp may run.
    scheduler: Any = None  # A Dask scheduler's address, or a Client.
    checkpoint: Path | None = None  # Where training saves its progress.

    def __post_init__(self) -> None:
        if self.jobs < 1:
            raise UsageError(f"jobs must be at least 1, got {self.jobs}")

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Runtime:
        """From a public function's keywords, where None asks for the default."""
        return cls(**{name: value for name, value in options.items() if value is not None})

    def caching(self) -> Runtime:
        """For work on a corpus, which is likely to be read again."""
        return replace(self, cache=self.cache is not False)

    def local(self) -> Runtime:
        """What a worker needs of these, without the connection that cannot be sent to it."""
        return replace(self, scheduler=None)
