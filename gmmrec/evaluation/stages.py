"""Models and figures kept in a folder, so that a rerun skips what it has done and redoes what has changed."""

import json
import logging
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import gmmrec
from gmmrec.audio.sources import digest
from gmmrec.corpus.targets import read_targets, resolve_task
from gmmrec.corpus.task import Task
from gmmrec.corpus.utterance import Utterance
from gmmrec.runtime.files import write_text
from gmmrec.runtime.options import Runtime
from gmmrec.runtime.settings import override
from gmmrec.systems.base import Recogniser
from gmmrec.systems.model import Model, load
from gmmrec.systems.training import train_model

logger = logging.getLogger(__name__)


def data_key(task: Task, utterances: Sequence[Utterance]) -> str:
    """Changes with the lists, the labels and the audio. Audio that cannot be identified never matches again."""
    parts = [
        (u.id, u.speaker, u.start, u.end, u.effect, (u.audio.identity() or str(u.audio)) if u.audio else u.features)
        for u in utterances
    ]
    unknowable = any(u.audio is None or not hasattr(u.audio, "path") for u in utterances)
    labels = [array.tobytes() for array in vars(read_targets(task, utterances)).values()] if utterances else []
    return digest(task, parts, labels, os.urandom(8) if unknowable else "")


@dataclass(frozen=True)
class Stage:
    """A trained model, and the key that changes with whatever it was made from."""

    model: Model
    key: str
    path: Path
    training_seconds: float


@dataclass(frozen=True)
class Stages:
    folder: Path
    runtime: Runtime = field(default_factory=Runtime)

    def train(
        self,
        data: Sequence[Utterance],
        task: str | Task,
        system: str = "gmm",
        dev: Sequence[Utterance] = (),
        priors: str | None = None,
        **changes: Any,
    ) -> Stage:
        task = task if isinstance(task, Task) else resolve_task(task, data)
        settings = override(Recogniser.member(system).Settings(), changes)
        key = digest(gmmrec.__version__, system, settings, priors, data_key(task, data), data_key(task, dev))[:16]
        path = self.folder / f"{system}-{key}.gmmrec"

        def run() -> float:
            checkpoint, started = path.with_suffix(".checkpoint"), time.perf_counter()
            train_model(data, task, system, dev, priors, changes, replace(self.runtime, checkpoint=checkpoint)).save(
                path
            )
            checkpoint.unlink(missing_ok=True)
            return time.perf_counter() - started

        if path.exists():
            logger.info("%s for %s is already trained: %s", system, task.name, path)
        else:
            self._note(key).unlink(missing_ok=True)
        seconds = self.remember(key, run)
        return Stage(load(path), key, path, seconds)

    def remember(self, key: str, work: Callable[[], Any]) -> Any:
        """The JSON value that `work` returns, or that it returned before under this key."""
        path = self._note(key)
        if not path.exists():
            write_text(path, json.dumps(work()))
        return json.loads(path.read_text(encoding="utf-8"))

    def _note(self, key: str) -> Path:
        return self.folder / f"{key}.json"
