"""Adapting any model that can be: labels, features, cross-validation, then the record of it."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gmmrec.backend.adaptation import present_classes, right_ages
from gmmrec.corpus.folds import speaker_folds
from gmmrec.corpus.targets import Targets
from gmmrec.corpus.task import Task
from gmmrec.corpus.utterance import Utterance
from gmmrec.errors import DataError, UsageError
from gmmrec.features.store.extraction import Extraction
from gmmrec.model.adaptation import Adaptation, Comparison
from gmmrec.model.hashes import AudioHashes, SpeakerHashes
from gmmrec.model.leaks import check_audio, check_speakers
from gmmrec.model.model import Model
from gmmrec.model.provenance import Baseline, short_name
from gmmrec.runtime.options import Runtime
from gmmrec.systems.examples import Examples, in_task
from gmmrec.systems.gmm.recogniser import GmmRecogniser
from gmmrec.systems.pooled.recogniser import PooledRecogniser
from gmmrec.training.adaptation.mixtures import MixtureLearner
from gmmrec.training.adaptation.pooled import BackendLearner
from gmmrec.training.adaptation.selection import AGES, CLASSES, Learner, Selection, select
from gmmrec.training.leaks import with_copies_as_one_speaker
from gmmrec.training.pauses import as_scored

_FOLDS = 5
_MOST_LOST = 0.25  # Of the utterances. More than training allows: among five, one bad recording is a fifth.
_LEAST_SPEAKERS = 3  # One to learn from, one to choose the strength, and one to test on.

logger = logging.getLogger(__name__)


def adapt_model(
    parent: Model, name: str, sha256: str, utterances: Sequence[Utterance], runtime: Runtime, allow_seen: bool = False
) -> Model:
    """The parent's `name` and `sha256` go into the record."""
    recogniser, origin = parent.recogniser, parent.provenance
    if not isinstance(recogniser, PooledRecogniser | GmmRecogniser):
        raise UsageError(f"only gmm, ubm and encoder models can be adapted: train {recogniser.tag} on all the data")
    check_speakers(origin, utterances, allow_seen)
    utterances, targets = in_task(_labelled_task(parent.task, utterances), utterances)
    _require_speakers(targets, parent.task)
    examples = Examples.extract(utterances, targets, Extraction(recogniser.front_end, runtime), _MOST_LOST)
    inventory = examples.store.inventory
    check_audio(origin, utterances, inventory.fingerprints, allow_seen)
    examples = as_scored(with_copies_as_one_speaker(examples).subset(recogniser.accepts(inventory.frames)), recogniser)
    targets = examples.targets[examples.used]
    _require_speakers(targets, parent.task)
    _name_absent_classes(parent.task, targets)

    # A sample's share of each gender or accent is mostly an accident of its collection, but its ages say something.
    equal = origin.settings.get("priors") == "equal" or not parent.task.groups_have_ages
    folds = _deal(examples, parent.task)
    logger.info("adapting to %d utterances of %d speakers", len(targets), len(np.unique(targets.speakers)))
    kind = BackendLearner.of if isinstance(recogniser, PooledRecogniser) else MixtureLearner
    learner: Learner = kind(parent, examples, folds, equal)
    selection = select(learner, int(folds.max()) + 1)
    record = Adaptation(
        name,
        sha256,
        tuple(map(short_name, {id(u.labels): u.labels for u in utterances}.values())),
        len(targets),
        SpeakerHashes.of(utterances),
        AudioHashes.of(utterances, inventory.fingerprints),
        {part: penalty for part, penalty in selection.penalties._asdict().items() if penalty},
        _figures(parent.task, selection, targets),
    )
    if (ages := record.figures.get("age_mae")) and AGES in record.penalties and 0 < (ages.baseline or 0) <= ages.after:
        logger.warning("always answering these speakers' median age would do as well: are the labels right?")
    if record.changed and parent.population is None:
        known = {key: value for key, value in vars(Baseline.of(targets)).items() if value is not None}
        origin = replace(origin, baseline=replace(origin.baseline, **known))
    origin = replace(origin, adaptations=(*origin.adaptations, record))
    return replace(learner.fit(frozenset(), selection.penalties), provenance=origin)


def _labelled_task(task: Task, utterances: Sequence[Utterance]) -> Task:
    """A model of gender and years can learn gender alone, from data that has no ages."""
    is_separable = task.years and task.knows_gender and not task.groups_have_ages
    if is_separable and not any(u.label("age") for u in utterances) and any(u.label("gender") for u in utterances):
        logger.warning("the data has no ages, so only gender is adapted")
        return Task("gender", task.groups)
    return task


def _require_speakers(targets: Targets, task: Task) -> None:
    if (count := len(np.unique(targets.speakers))) < _LEAST_SPEAKERS:
        raise DataError(f"adapting needs at least {_LEAST_SPEAKERS} speakers labelled for {task.name}, got {count}")


def _name_absent_classes(task: Task, targets: Targets) -> None:
    present = present_classes(targets)
    if absent := [label for number, label in enumerate(task.labels) if number not in present]:
        logger.warning("too few speakers of class %s: the model keeps what it knew of it", ", ".join(absent))


def _deal(examples: Examples, task: Task) -> np.ndarray:
    """(utterances,) folds from 0 that keep each person together, under whatever ids; -1 for the unused."""
    rows = np.flatnonzero(examples.used)
    _, first, speaker = np.unique(examples.targets.speakers[rows], return_index=True, return_inverse=True)
    voices = [examples.utterances[row] for row in rows[first]]
    folds = np.full(len(examples.used), -1)
    folds[rows] = speaker_folds(voices, min(_FOLDS, len(voices)), by=task.keys)[speaker]
    return folds


def _figures(task: Task, selection: Selection, targets: Targets) -> dict[str, Comparison]:
    """The baseline has its best case: it knows these very speakers' median age and commonest class."""
    both, people, plain = (selection.before, selection.after), targets.by_speaker()[1], Baseline.of(targets)
    figures = {}
    if task.knows_age and plain.age is not None:
        before, after = (float(each.errors[AGES].mean()) for each in both)
        figures["age_mae"] = Comparison(before, after, float(abs(right_ages(people, plain.age) - plain.age).mean()))
        if np.isfinite(selection.before.coverage).any():
            figures["interval_coverage"] = Comparison(*(float(np.nanmean(each.coverage)) for each in both))
    name, truth = ("gender_accuracy", people.genders) if task.years else ("accuracy", people.classes)
    if CLASSES in selection.before.errors and len(known := truth[truth >= 0]):
        before, after = (1 - float(np.nanmean(each.errors[CLASSES])) for each in both)
        figures[name] = Comparison(before, after, float(np.bincount(known).max() / len(known)))
    return figures
