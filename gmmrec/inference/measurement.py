"""Phonetic measures and speaker vectors, for each utterance or speaker. They take the path that scores take."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gmmrec.backend.scores import Scores
from gmmrec.corpus.columns import label_columns
from gmmrec.corpus.identity.speakers import person_names
from gmmrec.corpus.utterance import Utterance
from gmmrec.errors import DataError, UsageError
from gmmrec.features.extractor import Extractor
from gmmrec.features.phonetics.measures import LEAST_VOICED_SECONDS, NAMES, PhoneticSums, phonetic_measures
from gmmrec.inference.scoring import ERROR, NO_SPEECH, OK, TOO_SHORT, EvidencePooler, Scored, score
from gmmrec.runtime.batch import Batch
from gmmrec.runtime.options import Runtime
from gmmrec.runtime.storage.files import PathLike, replacing
from gmmrec.systems.base import Recogniser

logger = logging.getLogger(__name__)


class SpeakerVectors(NamedTuple):
    """`pandas.DataFrame(found.vectors, index=found.ids)` makes a table of them."""

    ids: list[str]
    vectors: np.ndarray  # (N, D) float32; NaN where `predict` would find too little speech

    def save(self, path: PathLike) -> None:
        """An .npz file with the arrays `ids` and `vectors`, which `numpy.load` reads without pickling."""
        with replacing(Path(path)) as stream:
            np.savez(stream, ids=np.array(self.ids), vectors=self.vectors)


@dataclass(frozen=True)
class _Meter(Recogniser):
    """Its scores are the measures."""

    front_end: Extractor = field(default_factory=PhoneticSums)

    def evidence(self, batch: Batch) -> np.ndarray:
        return batch.frames[batch.starts].astype(np.float64)

    def decide(self, evidence: np.ndarray) -> Scores:
        return Scores(np.array([phonetic_measures(sums) for sums in evidence]), np.zeros(len(evidence)))


@dataclass(frozen=True)
class _Embedder(Recogniser):
    """Its scores are another recogniser's speaker vectors."""

    front_end: Extractor
    inner: Recogniser

    def evidence(self, batch: Batch) -> np.ndarray:
        return self.inner.evidence(batch)

    def decide(self, evidence: np.ndarray) -> Scores:
        return Scores(self.inner.speaker_vectors(evidence), np.zeros(len(evidence)))


def measure_utterances(utterances: Sequence[Utterance], runtime: Runtime, per_speaker: bool) -> list[dict[str, Any]]:
    """Rows with the same keys, in the order of the input. What could not be measured is None."""
    if unheard := [utterance.id for utterance in utterances if not utterance.audio]:
        raise UsageError(f"measuring needs audio, but {unheard[0]} has only ready-made features")
    names, pools = _pools(utterances, per_speaker)
    rows: list[dict[str, Any]] = [{"id": name} for name in names]
    for scored in _scored(_Meter(), utterances, pools if per_speaker else None, runtime, answered_only=False):
        found, measures = scored.inventory, iter(scored.scores.classes if scored.scores else ())
        for place, number in enumerate(scored.numbers.tolist()):
            values = next(measures) if found.frames[place] else np.zeros(len(NAMES))
            rows[number] |= _row(
                values, found.seconds[place].item(), found.speech_seconds[place].item(), found.failures.get(place)
            )
    for name, values in _descriptions(utterances, per_speaker).items():
        by_row: list[set[Any]] = [set() for _ in rows]
        for pool, value in zip(pools, values, strict=True):
            by_row[pool].add(value)
        key = f"label_{name}" if name in rows[0] else name
        for row, distinct in zip(rows, by_row, strict=True):
            row[key] = distinct.pop() if len(distinct) == 1 else None
    return rows


def _row(values: np.ndarray, seconds: float, speech: float, failure: str | None) -> dict[str, Any]:
    measures = {
        name: None if np.isnan(value) else int(value) if name.endswith("_count") else round(value, 3)
        for name, value in zip(NAMES, values.tolist(), strict=True)
    }
    voiced = measures["voiced_seconds"] or 0
    lengths = {
        "seconds": None if failure else round(seconds, 3),
        "speech_seconds": None if failure else round(speech, 2),
    }
    if not failure and voiced >= LEAST_VOICED_SECONDS:
        return {"status": OK, **lengths, **measures, "message": None}
    heard = f"{voiced:.2f} s of voice in {seconds:.2f} s of audio; measuring needs {LEAST_VOICED_SECONDS:g} s"
    status = ERROR if failure else TOO_SHORT if voiced or seconds < LEAST_VOICED_SECONDS else NO_SPEECH
    return {"status": status, **lengths, **dict.fromkeys(NAMES), "message": failure or heard}


def _descriptions(utterances: Sequence[Utterance], per_speaker: bool) -> dict[str, list[Any]]:
    """What data directories say of each utterance."""
    named = not per_speaker and any(each.labels and each.speaker_named for each in utterances)
    return ({"speaker": [each.speaker for each in utterances]} if named else {}) | label_columns(utterances)


def embed_utterances(
    recogniser: Recogniser, utterances: Sequence[Utterance], runtime: Runtime, per_speaker: bool
) -> SpeakerVectors:
    if not recogniser.has_vectors:
        raise UsageError(f"the system {recogniser.tag} has no speaker vectors: use a model such as default")
    names, pools = _pools(utterances, per_speaker)
    embedder, vectors = _Embedder(recogniser.front_end, recogniser, fitted_gate=recogniser.speech_gate), None
    for scored in _scored(embedder, utterances, pools if per_speaker else None, runtime, answered_only=True):
        if not per_speaker:
            scored.inventory.log_failures([names[row] for row in scored.numbers])
        if scored.scores:
            found, heard = scored.scores.classes, scored.inventory.frames > 0
            vectors = np.full((len(names), found.shape[1]), np.nan, np.float32) if vectors is None else vectors
            answered = (np.array(scored.statuses(recogniser)) == OK)[heard]
            vectors[scored.numbers[heard][answered]] = found[answered]
    if vectors is None:
        raise DataError("none of the inputs has readable speech, so there are no speaker vectors")
    if (lacking := np.flatnonzero(np.isnan(vectors[:, 0]))).size:
        message = "%d of %d vectors are NaN, such as that of %s: the model finds too little speech there"
        logger.warning(message, len(lacking), len(names), names[lacking[0]])
    return SpeakerVectors(names, vectors)


def _pools(utterances: Sequence[Utterance], per_speaker: bool) -> tuple[list[str], list[int]]:
    """The rows' names, and each utterance's row."""
    if not per_speaker:
        return [each.id for each in utterances], list(range(len(utterances)))
    speakers = person_names(utterances, one_in_doubt=False)
    numbers = {speaker: number for number, speaker in enumerate(dict.fromkeys(speakers))}
    return list(numbers), [numbers[speaker] for speaker in speakers]


def _scored(
    recogniser: Recogniser, utterances: Sequence[Utterance], pools: list[int] | None, runtime: Runtime,
    answered_only: bool,
) -> Iterator[Scored]:  # fmt: skip
    pooler = None if pools is None else EvidencePooler(recogniser, np.array(pools, int), answered_only)
    for scored, evidence in score(recogniser, utterances, runtime):
        if pooler:
            scored.inventory.log_failures([utterances[row].id for row in scored.numbers])
        yield pooler.add(scored, evidence) if pooler else scored
