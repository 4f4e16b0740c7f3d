"""Training and scoring for one task of a benchmark. Each step is done once, and kept in a folder for the next run."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gmmrec.audio.noise import AddedNoise
from gmmrec.audio.sources import Recording, digest
from gmmrec.corpus.folds import speaker_parts
from gmmrec.corpus.task import Task
from gmmrec.corpus.utterance import Utterance
from gmmrec.errors import DataError
from gmmrec.evaluation.benchmark.answers import Answers, Fusion
from gmmrec.evaluation.benchmark.plan import Entrant, Fused, Split
from gmmrec.evaluation.outcomes import run_trial
from gmmrec.evaluation.predictions import Row, prediction_rows
from gmmrec.evaluation.stages import Stage, Stages, data_key
from gmmrec.features.store.extraction import Extraction
from gmmrec.features.store.frames import FeatureStore
from gmmrec.inference.scoring import score
from gmmrec.model.hashes import AudioHashes, SpeakerHashes
from gmmrec.model.model import Model
from gmmrec.runtime.storage.archive import DAMAGE, read_archive, write_archive
from gmmrec.runtime.storage.records import from_tree, to_tree
from gmmrec.systems.examples import in_task

FUSION_SHARE = 0.25  # Without dev data, this share of the training speakers is held out to learn fusion weights.
_TIMED_COUNTS, _TIMED_SECONDS = (1, 8, 32, 128, 512), 0.25


logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class TaskRuns:
    task: Task
    splits: list[Split]
    dev: list[Utterance]
    stages: Stages
    allow_seen_speakers: bool
    _done: dict[tuple[Any, ...], Any] = field(default_factory=dict)

    def answers(self, system: Entrant | Fused, test: str, noise: AddedNoise | None) -> Answers:
        """For a whole test set, each part from the model that did not train on it."""
        parts = []
        for number, split in enumerate(self.splits):
            if utterances := self._in_task((number, test), split.tests.get(test, [])):
                members = [self._score(member, number, test, utterances, noise) for member in _members(system)]
                parts.append(self._fusion(system, number)(members) if isinstance(system, Fused) else members[0])
        if not parts:
            raise DataError(f"no utterance of {test} belongs to a class of {self.task.name}")
        return Answers.join(parts)

    def predictions(self, system: Entrant | Fused, test: str, noise: AddedNoise | None) -> list[Row]:
        """The rows of `answers`, each with the number of the fold that it was tested in."""
        answers = self.answers(system, test, noise)
        folds = {u.id: (number + 1, u) for number in self._serving(test) for u in self.splits[number].tests[test]}
        listed, unreadable = ([folds[key][1] for key in keys] for keys in (answers.utterances.ids, answers.failures))
        rows = prediction_rows(self.task, replace(answers.trial, listed=listed, unreadable=unreadable))
        return [{"fold": folds[row["id"]][0], **row} for row in rows]

    def model(self, system: Entrant | Fused, test: str) -> Model:
        return self._stage(_members(system)[0], self._serving(test)[0]).model

    def facts(self, system: Entrant | Fused, test: str) -> dict[str, Any]:
        """What it costs, as the mean over folds; its model files; and a fusion's weights."""
        numbers, members = self._serving(test), _members(system)
        stages = [self._stage(member, number) for number in numbers for member in members]
        facts: dict[str, Any] = {
            "train_seconds": sum(stage.training_seconds for stage in stages) / len(numbers),
            "times_real_time": 1 / sum(1 / self._speed(member, numbers[0]) for member in members),
            "model_bytes": sum(stage.path.stat().st_size for stage in stages) // len(numbers),
            "models": [f"{self.stages.folder.name}/{stage.path.name}" for stage in stages],
        }
        if isinstance(system, Fused):
            fusions = [
                self._fusion(system, number).parts["ages" if self.task.years else "probabilities"] for number in numbers
            ]
            weights = np.mean([fusion.weights for fusion in fusions], axis=0).tolist()
            facts["weights"] = {member.name: weight for member, weight in zip(members, weights, strict=True)}
            if not self.dev:
                helpers = [self._stage(member, number, partly=True) for number in numbers for member in members]
                facts["train_seconds"] += sum(stage.training_seconds for stage in helpers) / len(numbers)
        return facts

    def _serving(self, test: str) -> list[int]:
        return [number for number, split in enumerate(self.splits) if test in split.tests]

    def _once[Result](self, key: tuple[Any, ...], work: Callable[[], Result]) -> Result:
        """A failure is kept too, so that training which fails is not tried again for every test set."""
        if key not in self._done:
            try:
                self._done[key] = work()
            except Exception as error:
                self._done[key] = error
        if isinstance(self._done[key], Exception):
            raise self._done[key]
        return self._done[key]

    def _in_task(self, key: Any, utterances: list[Utterance]) -> list[Utterance]:
        return self._once(("in task", key), lambda: in_task(self.task, utterances)[0]) if utterances else []

    def _training(self, number: int) -> list[Utterance]:
        return self._in_task(number, self.splits[number].train)

    def _divided(self, number: int) -> list[list[Utterance]]:
        """The training data in two: one part for the members of a fusion, and one for its weights."""
        train = self._training(number)
        parts = speaker_parts(train, [1 - FUSION_SHARE, FUSION_SHARE], by=self.task.keys)
        return [[train[row] for row in np.flatnonzero(parts == part)] for part in (0, 1)]

    def _stage(self, entrant: Entrant, number: int, partly: bool = False) -> Stage:
        def train() -> Stage:
            data = self._divided(number)[0] if partly else self._training(number)
            dev = self._in_task("dev", self.dev)
            if self.stages.runtime.caching().cache:
                self._fill_cache(entrant, data, dev)
            return self.stages.train(data, self.task, entrant.system, dev, entrant.priors, **entrant.changes)

        return self._once(("stage", entrant.name, number, partly), train)

    def _fill_cache(self, entrant: Entrant, *sets: list[Utterance]) -> None:
        """Ahead of the clock. Otherwise, of two systems with the same features, the second would seem the quicker."""
        extraction = Extraction(entrant.front_end.pinned(), self.stages.runtime)

        def extract() -> None:
            for utterances in filter(None, sets):
                FeatureStore.build(utterances, extraction)

        if all(isinstance(utterance.audio, Recording) for utterances in sets for utterance in utterances):
            keys = [data_key(self.task, utterances) for utterances in sets]
            self.stages.remember(digest("features", extraction.extractor, keys)[:16], extract)

    def _score(
        self, entrant: Entrant, number: int, test: str, utterances: list[Utterance], noise: AddedNoise | None
    ) -> Answers:
        return self._once(
            ("score", entrant.name, number, test, noise),
            lambda: self._trial(self._stage(entrant, number), [u._replace(effect=noise) for u in utterances]),
        )

    def _trial(self, stage: Stage, utterances: list[Utterance]) -> Answers:
        key = digest(stage.key, data_key(self.task, utterances, stage.model.recogniser.hint_lists))
        path = self.stages.folder / f"{key[:16]}.answers"
        try:
            return from_tree(Answers, read_archive(path))
        except (OSError, *DAMAGE):
            logger.debug("no usable answers in %s", path)
        # The trial would call dev speakers optimistic; nothing is reported from them.
        unseen = replace(stage.model.provenance, dev_speakers=SpeakerHashes(), dev_audio=AudioHashes())
        trial = run_trial(
            replace(stage.model, provenance=unseen), utterances, self.stages.runtime, self.allow_seen_speakers
        )
        answers = Answers.of(trial, self.task.years)
        if not answers.failures:  # The fault may pass, as when a disk was not mounted.
            write_archive(path, to_tree(answers))
        return answers

    def _fusion(self, fused: Fused, number: int) -> Fusion:
        def held_out(member: Entrant) -> Answers:
            utterances = self._in_task("dev", self.dev) if self.dev else self._divided(number)[1]
            return self._trial(self._stage(member, number, partly=not self.dev), utterances)

        return self._once(("fusion", fused.name, number), lambda: Fusion.fit(list(map(held_out, fused.members))))

    def _speed(self, entrant: Entrant, number: int) -> float:
        stage = self._stage(entrant, number)
        return self.stages.remember(
            f"{stage.key}-speed", lambda: self._time_scoring(stage.model, self._training(number))
        )

    def _time_scoring(self, model: Model, utterances: Sequence[Utterance]) -> float:
        """Seconds of audio scored per second, from the files, on one thread. The first round only warms up."""
        runtime = replace(self.stages.runtime.local(), jobs=1, cache=False)
        for count in _TIMED_COUNTS:
            started = time.perf_counter()
            audio = sum(
                scored.inventory.seconds.sum() for scored, _ in score(model.recogniser, utterances[:count], runtime)
            )
            elapsed = time.perf_counter() - started
            if count > 1 and audio and (elapsed > _TIMED_SECONDS or count >= len(utterances)):
                break
        return float(audio / elapsed)


def _members(system: Entrant | Fused) -> tuple[Entrant, ...]:
    return system.members if isinstance(system, Fused) else (system,)
