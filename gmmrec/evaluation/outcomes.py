"""A model's answers beside the right ones, for every utterance and every speaker of a test set."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from gmmrec.corpus.identity.speakers import numbered, person_names
from gmmrec.corpus.targets import Targets
from gmmrec.corpus.utterance import Utterance
from gmmrec.errors import DataError
from gmmrec.inference.scoring import ERROR, EvidencePooler, Scored, score
from gmmrec.model.leaks import check_audio, check_speakers
from gmmrec.model.model import Model
from gmmrec.model.provenance import Baseline
from gmmrec.runtime.options import Runtime
from gmmrec.systems.examples import in_task


@dataclass(frozen=True)
class Outcomes:
    """One row per readable utterance, or per speaker. A row without frames holds the baseline's answer."""

    ids: list[str]
    targets: Targets
    statuses: list[str]  # What `predict` would have said.
    has_frames: np.ndarray
    seconds: np.ndarray
    probabilities: np.ndarray | None  # (N, C)
    genders: np.ndarray | None  # (N, 2)
    ages: np.ndarray | None  # (N, 3) low, estimate, high
    at_least: np.ndarray | None = None  # (N, K) the probability of each age of `Trial.at_least`, or more


@dataclass(frozen=True)
class Trial:
    utterances: Outcomes
    speakers: Outcomes
    baseline: Baseline
    failures: dict[str, str]  # Unreadable utterances by id. They count in no figure.
    listed: list[Utterance]  # The rows of `utterances`, for their other labels.
    unreadable: list[Utterance] = field(default_factory=list)
    at_least: tuple[float, ...] = ()


def run_trial(
    model: Model,
    utterances: Sequence[Utterance],
    runtime: Runtime,
    allow_seen_speakers: bool = False,
    at_least: tuple[float, ...] = (),
) -> Trial:
    check_speakers(model.provenance, utterances, allow_seen_speakers)
    utterances, targets = in_task(model.task, utterances)
    if not utterances:
        raise DataError(f"no utterance belongs to a class of {model.task.name}")
    # An imported model brings no training labels. The test set's own give the baseline its best case.
    baseline = model.provenance.baseline if model.provenance.utterances else Baseline.of(targets)

    speakers = person_names(utterances, one_in_doubt=False)
    targets = replace(targets, speakers=numbered(speakers))
    pools, pool_targets = targets.by_speaker()
    pooler = EvidencePooler(model.recogniser, pools, answered_only=True)
    singly, pooled = [], []
    failures: dict[str, str] = {}
    for scored, evidence in score(model.recogniser, utterances, runtime.caching(), "count"):
        names = [utterances[row].id for row in scored.numbers]
        scored.inventory.log_failures(names)
        failures |= {names[place]: message for place, message in scored.inventory.failures.items()}
        singly.append(scored)
        pooled.append(pooler.add(scored, evidence))
    if len(failures) == len(utterances):
        raise DataError(f"none of the {len(utterances)} utterances could be read")
    fingerprints = {
        int(part.numbers[at]): value for part in singly for at, value in part.inventory.fingerprints.items()
    }
    check_audio(model.provenance, utterances, fingerprints, allow_seen_speakers)
    pool_names = [speakers[row] for row in np.unique(pools, return_index=True)[1]]
    return Trial(
        _outcomes(model, baseline, singly, [utterance.id for utterance in utterances], targets, at_least),
        _outcomes(model, baseline, pooled, pool_names, pool_targets, at_least),
        baseline,
        failures,
        [utterance for utterance in utterances if utterance.id not in failures],
        [utterance for utterance in utterances if utterance.id in failures],
        at_least,
    )


def _outcomes(
    model: Model, baseline: Baseline, parts: list[Scored], ids: list[str], targets: Targets, at_least: tuple[float, ...]
) -> Outcomes:
    count, task = len(ids), model.task
    statuses, has_frames, seconds = np.full(count, ERROR, object), np.zeros(count, bool), np.zeros(count)
    probabilities = np.tile(np.eye(len(task.groups))[baseline.label or 0], (count, 1)) if task.groups else None
    genders = np.tile(np.eye(2)[baseline.gender or 0], (count, 1)) if task.knows_gender else None
    ages = np.full((count, 3), baseline.age) if task.knows_age else None
    tails = np.tile([float((baseline.age or 0) >= years) for years in at_least], (count, 1)) if at_least else None
    for part in parts:
        statuses[part.numbers], seconds[part.numbers] = part.statuses(model.recogniser), part.inventory.seconds
        if part.scores:
            rows, estimates = part.numbers[part.inventory.frames > 0], model.estimate(part.scores)
            # Frames that no path through the states fits are as good as none: every class would score alike.
            usable = model.recogniser.accepts(part.inventory.frames[part.inventory.frames > 0])
            rows = rows[usable]
            has_frames[rows] = True
            for table, values in (
                (probabilities, estimates.probabilities),
                (genders, estimates.genders),
                (ages, estimates.ages),
            ):
                if table is not None and values is not None:
                    table[rows] = values[usable]
            if tails is not None:
                tails[rows] = np.column_stack([estimates.at_least(years) for years in at_least])[usable]
    kept = np.flatnonzero(statuses != ERROR)
    tables = (None if table is None else table[kept] for table in (probabilities, genders, ages, tails))
    return Outcomes(
        [ids[row] for row in kept], targets[kept], statuses[kept].tolist(), has_frames[kept], seconds[kept], *tables
    )
