"""Training any system: labels, features, the system's own work, then calibration."""

import logging
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

import gmmrec
from gmmrec.audio.sources import digest
from gmmrec.backend.age_scale import mean_fraction
from gmmrec.backend.scores import HeldOut
from gmmrec.corpus.labels import GENDERS
from gmmrec.corpus.targets import Targets, resolve_task
from gmmrec.corpus.task import Group, Task
from gmmrec.corpus.utterance import Utterance
from gmmrec.errors import DataError, UsageError
from gmmrec.features.store.extraction import Extraction
from gmmrec.model.calibration import ClassCalibration
from gmmrec.model.group_ages import GroupAges
from gmmrec.model.hashes import AudioHashes, SpeakerHashes
from gmmrec.model.model import Model
from gmmrec.model.provenance import Baseline, Provenance, short_name
from gmmrec.runtime.batch import Batch
from gmmrec.runtime.options import Runtime
from gmmrec.runtime.settings import flatten, override
from gmmrec.runtime.storage.checkpoint import Checkpoint
from gmmrec.runtime.storage.records import to_tree
from gmmrec.runtime.storage.shelf import Shelf
from gmmrec.systems.base import Recogniser
from gmmrec.systems.examples import Examples, TrainingJob, in_task
from gmmrec.training.gating import with_fitted_gate
from gmmrec.training.holding_out import held_out_scores
from gmmrec.training.leaks import require_new_audio, require_new_speakers, with_copies_as_one_speaker

_YEAR_BANDS = ((1, 9), (10, 15), (16, 24), (25, 34), (35, 49), (50, 64), (65, 120))

logger = logging.getLogger(__name__)


def train_model(
    utterances: Sequence[Utterance],
    task: Task | str | os.PathLike[str],
    system: str = "gmm",
    dev: Sequence[Utterance] = (),
    priors: str | None = None,
    changes: Mapping[str, Any] | None = None,
    runtime: Runtime | None = None,
) -> Model:
    runtime = runtime or Runtime()
    kind = Recogniser.member(system)
    settings = choose_settings(system, priors, changes or {}, utterances, runtime)
    if not utterances:
        raise DataError("there are no utterances to train on")
    require_new_speakers(dev, utterances)
    task = task if isinstance(task, Task) else resolve_task(task, utterances)
    learn, targets = in_task(task, utterances)
    if task.years and not kind.regresses:
        task = _year_bands(task, targets)
        learn, targets = in_task(task, learn)
    _require_classes(task, targets.classes)
    tune, dev_targets = in_task(task, dev)
    if dev and not (tune if kind.regresses else (dev_targets.classes >= 0).any()):
        reason = "has a gender label, as the training data has" if task.years else f"belongs to a class of {task.name}"
        raise DataError(f"no dev utterance {reason}")

    settings = replace(settings, front_end=settings.front_end.pinned())
    extraction, shelf = Extraction(settings.front_end, runtime), Shelf(kind.frames_in_memory)
    train = with_copies_as_one_speaker(Examples.extract(learn, targets, extraction, shelf=shelf))
    _require_classes(task, train.targets.classes[train.used])
    held = Examples.extract(tune, dev_targets, extraction, shelf=shelf) if dev else None
    if held and not held.used.any():
        raise DataError("the dev utterances are all silent")
    if held:
        require_new_audio(tune, held.store.inventory.fingerprints, learn, train.store.inventory.fingerprints)
    checkpoint = Checkpoint(
        runtime.checkpoint,
        lambda: digest(gmmrec.__version__, task, settings, priors, _identify(train), held and _identify(held)),
    )
    job = TrainingJob(task, train, held, settings, priors == "equal" if priors else None, runtime, checkpoint, logger)
    hours = train.store.inventory.seconds[train.used].sum() / 3600
    speakers = SpeakerHashes.of(train.utterances)
    logger.info(
        "training %s for %s on %d utterances of %d speakers, %.2f hours",
        system,
        task.name,
        train.used.sum(),
        len(speakers.hashes),
        hours,
    )

    trained = kind.train(job)
    trained = replace(trained, recogniser=with_fitted_gate(trained.recogniser, train))
    held_out, calibrated_on = (None, trained.calibrated_on) if trained.calibrated_on else held_out_scores(job, trained)
    provenance = Provenance(
        data=tuple(map(short_name, {id(u.labels): u.labels for u in learn}.values())),
        utterances=int(train.used.sum()),
        hours=float(hours),
        speakers=speakers,
        dev_speakers=SpeakerHashes.of(tune),
        audio=AudioHashes.of(learn, train.store.inventory.fingerprints),
        dev_audio=AudioHashes.of(tune, held.store.inventory.fingerprints if held else {}),
        baseline=Baseline.of(train.targets[train.used]),
        calibrated_on=calibrated_on,
        settings={"priors": priors, **to_tree(flatten(settings))},
        log=trained.log,
    )
    fraction = mean_fraction(train.targets[train.used].by_speaker()[1].age_ranges)
    model = Model(task, trained.recogniser, provenance=provenance, age_fraction=fraction)
    return _calibrate(model, train.targets[train.used], held_out) if held_out else model


def choose_settings(
    system: str, priors: str | None, changes: Mapping[str, Any], utterances: Sequence[Utterance], runtime: Runtime
) -> Any:
    """The system's Settings with `changes`, and with the front end that ready-made features call for."""
    defaults = Recogniser.member(system).Settings
    if priors not in (None, "natural", "equal"):
        raise UsageError(f"priors must be natural or equal, got {priors!r}")
    if not all(utterance.audio for utterance in utterances):
        from gmmrec.features.ready_made.loading import choose_front_end

        changes = choose_front_end(defaults, changes, utterances, runtime)
    return override(defaults(), changes)


def _identify(examples: Examples) -> str:
    """Changes with the labels, and with the frames whatever their source."""
    samples = examples.sums(_sketch)
    return digest(
        [u.id for u in examples.utterances], *(array.tobytes() for array in (*vars(examples.targets).values(), samples))
    )


def _sketch(batch: Batch) -> np.ndarray:
    middles = batch.frames[(batch.starts + batch.ends) // 2]
    return np.column_stack([batch.lengths, middles.sum(axis=1), batch.frames[batch.ends - 1].sum(axis=1)])


def _require_classes(task: Task, classes: np.ndarray) -> None:
    if empty := [label for number, label in enumerate(task.labels) if number not in classes]:
        raise DataError(f"no training utterances for class {', '.join(empty)} of {task.name}: add data, or regroup")


def _year_bands(task: Task, targets: Targets) -> Task:
    """Age groups for a system that only classifies: the bands that have data, by gender if everyone's is known."""
    genders = GENDERS if task.groups and (targets.genders >= 0).all() else (None,)
    if task.groups and genders == (None,):
        logger.warning("some utterances have no gender label, so this model will give no gender: --system ubm would")
    groups, everyone = [], np.maximum(1, np.floor(targets.ages))
    for number, gender in enumerate(genders):
        years = everyone[targets.genders == number] if gender else everyone
        bands = [band for band in _YEAR_BANDS if ((years >= band[0]) & (years <= band[1])).any()]
        # A band reaches up to the next, so that nobody falls between two, and the outer ones end with the data.
        lows = [everyone.min(), *(low for low, _ in bands[1:])]
        for low, high in zip(lows, [*(low - 1 for low in lows[1:]), everyone.max()], strict=True):
            groups.append(Group(f"{gender or ''}{low:g}-{high:g}", gender, (float(low), float(high))))
    if len(groups) < 2:
        raise DataError(
            "the ages all lie in one band: write a grouping file, or use a system that regresses, such as ubm"
        )
    return Task(task.name, tuple(groups), years=True)


def _calibrate(model: Model, train: Targets, held_out: HeldOut) -> Model:
    if (known := held_out.targets.classes >= 0).any():
        scores, targets = held_out.scores, held_out.targets[known]
        calibration = ClassCalibration.fit(
            scores.classes[known], scores.seconds[known], targets.classes, targets.speakers
        )
        model = replace(model, calibration=calibration)
    if model.task.groups_have_ages and not model.recogniser.regresses:
        return replace(model, group_ages=GroupAges.fit(model.task, train, held_out))
    return model
