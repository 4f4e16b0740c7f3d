"""Running a recogniser over utterances, one by one and pooled, without keeping their frames."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from gmmrec.backend.scores import Scores
from gmmrec.corpus.utterance import Utterance
from gmmrec.features.speakers.people import SEVERAL, Check
from gmmrec.features.store.extraction import Extraction, Notes, Shard, plan_shards
from gmmrec.features.store.frames import Inventory, sum_by_row
from gmmrec.inference.roster import Heard, Roster
from gmmrec.runtime.options import Runtime
from gmmrec.runtime.parallel.blas import one_blas_thread
from gmmrec.runtime.parallel.workers import share_out
from gmmrec.runtime.progress import progress
from gmmrec.runtime.repeats import file_warnings
from gmmrec.systems.base import Recogniser

OK, NO_SPEECH, TOO_SHORT, ERROR = "ok", "no_speech", "too_short", "error"
SEVERAL_SPEAKERS = "several_speakers"


@dataclass(frozen=True)
class Scored:
    """Some utterances or pools: what was found in them, and the scores of those that had frames."""

    numbers: np.ndarray  # (N,) rows of utterances, or numbers of pools
    inventory: Inventory  # With N entries.
    scores: Scores | None  # One row for each entry with frames.
    # The places of the entries that hold several people, each with those people scored if they were split.
    several: dict[int, Scored | None] = field(default_factory=dict)

    def statuses(self, recogniser: Recogniser) -> list[str]:
        """Whether each entry gets an answer. Ready-made features have no voice activity detection, so they do."""
        found, least = self.inventory, recogniser.speech_gate.least_seconds
        conditions = [np.isin(np.arange(len(self.numbers)), list(found.failures))]
        conditions += [(found.frames > 0) & ~recogniser.accepts(found.frames)]
        conditions += [np.isnan(found.speech_seconds) & (found.frames > 0), found.seconds < least]
        conditions += [found.speech_seconds == 0, (found.speech_seconds < least) | (found.frames == 0)]
        statuses = np.select(conditions, [ERROR, TOO_SHORT, OK, TOO_SHORT, NO_SPEECH, TOO_SHORT], OK).tolist()
        return [SEVERAL_SPEAKERS if each == OK and at in self.several else each for at, each in enumerate(statuses)]


def score_people(recogniser: Recogniser, people: Sequence[Heard]) -> Scored:
    speech = np.array([person.speech_seconds for person in people])
    inventory = Inventory(np.array([person.frames for person in people], np.int64), speech, speech, {})
    evidence = [person.evidence for person in people if person.frames]
    return Scored(np.arange(len(people)), inventory, recogniser.decide(np.array(evidence)) if evidence else None)


class EvidencePooler:
    """Adds up evidence by pool, and scores each pool as soon as its last utterance is in."""

    def __init__(self, recogniser: Recogniser, pools: np.ndarray, answered_only: bool) -> None:
        self._recogniser, self._pools, self._answered_only = recogniser, pools, answered_only
        self._awaited = np.bincount(pools)
        self._totals = np.zeros((len(self._awaited), 3))  # Frames, seconds and seconds of speech.
        self._evidence: dict[int, np.ndarray] = {}
        self._failures: dict[int, list[str]] = {}
        self._sizes = self._awaited.copy()

    def add(self, scored: Scored, evidence: np.ndarray) -> Scored:
        found, pools = scored.inventory, self._pools[scored.numbers]
        counted = self._recogniser.accepts(found.frames)
        if self._answered_only:  # Noise or music in one file must not sway the speaker's answer.
            counted &= found.speech_seconds != 0
        readable = ~np.isin(np.arange(len(pools)), list(found.failures))
        totals = np.column_stack([found.frames * counted, found.seconds, found.speech_seconds])
        np.add.at(self._totals, pools[readable], totals[readable])
        for place in np.flatnonzero(counted).tolist():
            self._evidence[pools[place]] = self._evidence.get(pools[place], 0) + evidence[place]
        for place, message in found.failures.items():
            self._failures.setdefault(pools[place], []).append(message)
        np.subtract.at(self._awaited, pools, 1)
        done = np.unique(pools[self._awaited[pools] == 0])
        sums = [self._evidence.pop(pool) for pool in done if pool in self._evidence]
        failures = {
            place: self._failures[pool][0]
            for place, pool in enumerate(done)
            if len(self._failures.get(pool, ())) == self._sizes[pool]
        }
        frames, seconds, speech = self._totals[done].T
        inventory = Inventory(frames.astype(np.int64), seconds, speech, failures)
        return Scored(done, inventory, self._recogniser.decide(np.array(sums)) if sums else None)


def score(
    recogniser: Recogniser,
    utterances: Sequence[Utterance],
    runtime: Runtime,
    speakers: Check | None = None,
    as_hvite: bool = False,
) -> Iterator[tuple[Scored, np.ndarray]]:
    """For each shard in turn, its utterances scored, and their evidence (N, K). HVite scores long pauses too."""
    plans, hints = plan_shards(utterances, runtime), recogniser.hints(utterances)
    shards = share_out([(plan, hints[plan.rows]) for plan in plans], runtime)
    extraction = Extraction(
        recogniser.front_end,
        runtime.local(),
        detect_speech=True,
        trim_pauses=recogniser.skips_pauses and not as_hvite,
        cue=recogniser.speech_gate.cue,
        speakers=speakers,
    )
    if runtime.scheduler is None:
        recogniser.front_end.prepare(runtime)
    results = shards.map(partial(_score_shard, recogniser, extraction))
    with file_warnings() as warn:
        for scored, evidence, notes in progress(results, "scoring", len(shards)):
            warn(notes.warnings)
            yield scored, evidence


@one_blas_thread()
def _score_shard(
    recogniser: Recogniser, extraction: Extraction, work: tuple[Shard, np.ndarray]
) -> tuple[Scored, np.ndarray, Notes]:
    shard, hints = work
    count, notes, parts, spans = len(shard.rows), Notes(), [], []
    for chunk in extraction.chunks(replace(shard, rows=list(range(count)))):
        notes += chunk.notes
        spans.append((chunk.notes, chunk.batch.rows, chunk.batch.lengths))
        if len(chunk.batch):
            parts.append((chunk.batch.rows, recogniser.evidence(chunk.batch.labelled(hints[chunk.batch.rows]))))
    inventory, evidence = Inventory.gather(count, spans), sum_by_row(count, parts)
    scores = recogniser.decide(evidence[inventory.frames > 0]) if inventory.frames.any() else None
    several = _several(recogniser, extraction.speakers, notes, spans, parts) if extraction.speakers else {}
    return Scored(np.array(shard.rows), inventory, scores, several), evidence, replace(notes, voices=[])


def _several(
    recogniser: Recogniser, check: Check, notes: Notes, spans: list[tuple[Notes, np.ndarray, np.ndarray]],
    parts: list[tuple[np.ndarray, np.ndarray]],
) -> dict[int, Scored | None]:  # fmt: skip
    """A long utterance has several spans even if each holds one person, and those need not be the same."""
    lengths = (length for _, _, each in spans for length in each.tolist())
    evidence = (pair for rows, values in parts for pair in zip(rows.tolist(), values, strict=True))
    rosters: defaultdict[int, Roster] = defaultdict(Roster)
    for (place, values), frames, (speech, voices) in zip(evidence, lengths, notes.voices, strict=True):
        for sums in voices:
            rosters[place].add(Heard(np.array(sums), values if check == "split" else 0.0, frames, speech))
    found = {place: roster.people(SEVERAL)[0] for place, roster in rosters.items() if len(roster) > 1}
    return {
        place: score_people(recogniser, people) if check == "split" else None
        for place, people in found.items()
        if len(people) > 1
    }
