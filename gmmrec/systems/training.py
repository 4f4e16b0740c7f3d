"""Training any system: labels, features, the system's own work, then calibration."""

import logging
import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

import gmmrec
from gmmrec.audio.noise import seeded
from gmmrec.audio.sources import digest
from gmmrec.corpus.labels import GENDERS
from gmmrec.corpus.targets import Targets, read_targets, resolve_task
from gmmrec.corpus.task import Group, Task
from gmmrec.corpus.utterance import Utterance, drop_unlabelled
from gmmrec.errors import DataError, UsageError
from gmmrec.features.extraction import Extraction
from gmmrec.runtime.batch import Batch
from gmmrec.runtime.checkpoint import Checkpoint
from gmmrec.runtime.options import Runtime
from gmmrec.runtime.records import to_tree
from gmmrec.runtime.settings import flatten, override
from gmmrec.systems.age_intervals import AgeIntervals
from gmmrec.systems.ages import GroupAges
from gmmrec.systems.base import HeldOut, Recogniser
from gmmrec.systems.calibration import ClassCalibration
from gmmrec.systems.examples import Examples, TrainingJob
from gmmrec.systems.model import Model
from gmmrec.systems.provenance import Baseline, Provenance, SpeakerHashes, short_name

_REHEARSAL_UTTERANCES = 600  # On each side: enough for two or three parameters, and cheap beside the real training.
_YEAR_BANDS = ((1, 9), (10, 15), (16, 24), (25, 34), (35, 49), (50, 64), (65, 120))

logger = logging.getLogger(__name__)
_silent = logging.getLogger(f"{__name__}.rehearsal")
_silent.disabled = True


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
    if not all(utterance.audio for utterance in utterances):
        from gmmrec.features.stored import choose_front_end

        changes = choose_front_end(kind.Settings, changes or {}, utterances, runtime)
    settings = override(kind.Settings(), changes or {})
    if priors not in (None, "natural", "equal"):
        raise UsageError(f"priors must be natural or equal, got {priors!r}")
    if not utterances:
        raise DataError("there are no utterances to train on")
    if shared := sorted({utterance.speaker for utterance in utterances} & {utterance.speaker for utterance in dev}):
        raise DataError(
            f"{len(shared)} dev speakers, such as {shared[0]}, are also in the training data: keep them apart"
        )
    task = task if isinstance(task, Task) else resolve_task(task, utterances)
    utterances, dev = drop_unlabelled(utterances, task.keys), drop_unlabelled(dev, task.keys)
    targets = read_targets(task, utterances)
    if task.years and not kind.regresses:
        task = _year_bands(task, targets)
        targets = read_targets(task, utterances)
    dev_targets = read_targets(task, dev) if dev else None
    _require_classes(task, targets.classes)

    settings = replace(settings, front_end=settings.front_end.pinned())
    extraction = Extraction(settings.front_end, runtime)
    train = Examples.extract(task, utterances, targets, extraction)
    _require_classes(task, train.targets.classes[train.used])
    held = Examples.extract(task, dev, dev_targets, extraction) if dev_targets else None
    if held and not held.used.any():
        raise DataError(f"no dev utterance belongs to a class of {task.name}")
    checkpoint = Checkpoint(
        runtime.checkpoint,
        lambda: digest(gmmrec.__version__, task, settings, priors, _identify(train), held and _identify(held)),
    )
    job = TrainingJob(task, train, held, settings, priors == "equal" if priors else None, runtime, checkpoint, logger)
    hours = train.store.inventory.seconds[train.used].sum() / 3600
    speakers = SpeakerHashes.of(utterance.speaker for utterance in train.utterances)
    logger.info(
        "training %s for %s on %d utterances of %d speakers, %.2f hours",
        system,
        task.name,
        train.used.sum(),
        len(speakers.hashes),
        hours,
    )

    trained = kind.train(job)
    held_out = trained.held_out or (held.held_out(trained.recogniser) if held else _rehearse(kind, job))
    if held_out is None:
        logger.warning(
            "too few speakers to hold any out, so probabilities are not calibrated: add speakers, or give dev data"
        )
    provenance = Provenance(
        data=tuple(map(short_name, {id(u.labels): u.labels for u in utterances}.values())),
        utterances=int(train.used.sum()),
        hours=float(hours),
        speakers=speakers,
        dev_speakers=SpeakerHashes.of(utterance.speaker for utterance in dev),
        baseline=Baseline.of(train.targets[train.used]),
        calibrated_on=("dev speakers" if held and not trained.held_out else "held-out speakers") if held_out else None,
        settings={"priors": priors, **to_tree(flatten(settings))},
        log=trained.log,
    )
    return _calibrate(Model(task, trained.recogniser, provenance=provenance), train.targets[train.used], held_out)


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


def _rehearse(kind: Any, job: TrainingJob) -> HeldOut | None:
    """Train a second recogniser on two thirds of each class's speakers, and score the rest with it.

    The real one would be overconfident on its own speakers. The second sees less data, so it errs towards caution.
    """
    train, random = job.train, seeded("rehearsal")
    speakers, classes = train.targets.speakers, train.targets.classes
    held = np.zeros(len(speakers), bool)
    for label in np.unique(classes[train.used]):
        undecided = np.setdiff1d(speakers[train.used & (classes == label)], speakers[classes < label])
        held |= np.isin(speakers, random.permutation(undecided)[1::3])
    # Each speaker's first utterance comes before anyone's second: speakers matter more than utterances.
    order = random.permutation(len(speakers))
    order = order[np.argsort(speakers[order], kind="stable")]
    turn = np.empty(len(order), int)
    turn[order] = np.arange(len(order)) - np.searchsorted(speakers[order], speakers[order])
    learn = train.subset(~held)
    learn = learn.subset(
        turn < math.ceil(_REHEARSAL_UTTERANCES / len(np.unique(speakers[learn.used])) - 0.5) + (turn == 0)
    )
    test = train.subset(held & np.isin(speakers, random.permutation(np.unique(speakers[held]))[:_REHEARSAL_UTTERANCES]))
    if not test.used.any() or not learn.class_counts(len(job.task.groups)).all():
        return None
    try:
        return test.held_out(kind.train(replace(job, train=learn, checkpoint=Checkpoint(), logger=_silent)).recogniser)
    except DataError:  # The smaller set is too small for this system.
        return None


def _calibrate(model: Model, train: Targets, held_out: HeldOut | None) -> Model:
    if held_out and (known := held_out.targets.classes >= 0).any():
        scores, targets = held_out.scores, held_out.targets[known]
        calibration = ClassCalibration.fit(
            scores.classes[known], scores.seconds[known], targets.classes, targets.speakers
        )
        model = replace(model, calibration=calibration)
    if held_out and held_out.scores.ages is not None:
        return replace(model, age_intervals=AgeIntervals.fit(held_out))
    if model.task.groups_have_ages:
        return replace(model, group_ages=GroupAges.fit(model.task, train, held_out))
    if model.task.years:
        raise DataError("too few speakers to learn how far an age estimate can be trusted: at least three are needed")
    return model
