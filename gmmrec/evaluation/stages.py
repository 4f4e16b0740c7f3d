"""Models and figures kept in a folder, so that a rerun skips what it has done and redoes what has changed."""

import contextlib
import json
import logging
import os
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import gmmrec
from gmmrec.audio.sources import Recording, digest
from gmmrec.corpus.targets import read_targets, resolve_task
from gmmrec.corpus.task import Task
from gmmrec.corpus.utterance import Utterance, drop_unlabelled
from gmmrec.errors import ModelError
from gmmrec.model.model import Model, load
from gmmrec.runtime.options import Runtime
from gmmrec.runtime.storage.files import write_text
from gmmrec.systems.base import Recogniser
from gmmrec.training.pipeline import choose_settings, train_model

logger = logging.getLogger(__name__)


def data_key(task: Task, utterances: Sequence[Utterance], other_lists: Sequence[str] = ()) -> str:
    """Changes with the lists, the task's labels and those of `other_lists`, the audio and any ready-made features."""
    parts = [(u.id, u.speaker, u.start, u.end, u.effect, *_sources(u)) for u in utterances]
    labels: list[object] = [a.tobytes() for a in vars(read_targets(task, utterances)).values()] if utterances else []
    labels += [(u.id, key, label.text) for key in other_lists for u in utterances if (label := u.label(key))]
    # What a command writes cannot be known without running it, so such data never matches again.
    unknowable = any(
        (u.audio and not isinstance(u.audio, Recording)) or (u.features or "").endswith("|") for u in utterances
    )
    return digest(task, parts, labels, os.urandom(8) if unknowable else "")


def _sources(utterance: Utterance) -> Iterator[object]:
    if utterance.audio:
        yield utterance.audio.identity() or str(utterance.audio)
    if utterance.features:
        from gmmrec.features.ready_made.loading import entry_identity

        yield entry_identity(utterance.features) or utterance.features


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
        settings = choose_settings(system, priors, changes, data, self.runtime)
        settings = replace(settings, front_end=settings.front_end.pinned())
        data, dev = drop_unlabelled(data, task.keys), drop_unlabelled(dev, task.keys)
        keys = [data_key(task, part, Recogniser.member(system).hint_lists) for part in (data, dev)]
        key = digest(gmmrec.__version__, system, settings, priors, *keys)[:16]
        path = self.folder / f"{system}-{key}.gmmrec"

        def run() -> float:
            checkpoint, started = path.with_suffix(".checkpoint"), time.perf_counter()
            train_model(data, task, system, dev, priors, changes, replace(self.runtime, checkpoint=checkpoint)).save(
                path
            )
            checkpoint.unlink(missing_ok=True)
            return time.perf_counter() - started

        try:
            load(path)
            logger.info("%s for %s is already trained: %s", system, task.name, path)
        except ModelError:  # It is not there, or it is damaged.
            self._note(key).unlink(missing_ok=True)
        seconds = self.remember(key, run)
        return Stage(load(path), key, path, seconds)

    def remember(self, key: str, work: Callable[[], Any]) -> Any:
        """The JSON value that `work` returns, or that it returned before under this key."""
        path = self._note(key)
        with contextlib.suppress(FileNotFoundError, ValueError):
            return json.loads(path.read_bytes())
        write_text(path, text := json.dumps(work()))
        return json.loads(text)

    def _note(self, key: str) -> Path:
        return self.folder / f"{key}.json"
