"""The turns of one channel, each with its person or its class.

The recording is read a piece at a time. A piece's cells are clustered by voice, and each cluster's speech is scored
once. Persons are then made of clusters, and their evidence is the clusters' added up.
"""

import logging
import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from gmmrec.audio.cutting import cut
from gmmrec.audio.reading import Reader
from gmmrec.audio.sources import Source
from gmmrec.errors import AudioError
from gmmrec.features.extractor import Signal
from gmmrec.features.speakers.cells import Cells, join_spans
from gmmrec.features.speakers.clustering import cluster
from gmmrec.features.speakers.people import SPEAKERS, cells_in, parts_of
from gmmrec.features.speakers.plda import load_plda
from gmmrec.features.voice.analysis import Voice
from gmmrec.features.voice.spectra import FRAME_SECONDS
from gmmrec.inference.roster import Heard, Roster, grouped, hear, people_among
from gmmrec.model.model import Model
from gmmrec.runtime.options import Runtime
from gmmrec.runtime.parallel.blas import one_blas_thread
from gmmrec.runtime.progress import progress

# For classes, clusters are kept further apart than for persons: one that is split in vain still gets the right class.
_CLASS_THRESHOLD = -20.0
_PERSON_WEIGHT = 1.0  # Of a person's log-probabilities, beside those of one of their clusters.
_CLUSTER_WEIGHT = 0.5  # Of a cluster's, beside those of one of its phrases, which can so overrule it.
_PHRASE_CELLS, _PHRASE_PAUSE = 12, 40  # A phrase has at most so many cells, and ends at a pause of so many frames.
_LEAST_PROBABILITY = 1e-4
_JOINED_FRAMES = 20  # Cells of one cluster that are closer than this are kept as one stretch.

logger = logging.getLogger(__name__)


class Stretches(NamedTuple):
    spans: np.ndarray  # (N, 2) each one's first frame and end, in order
    labels: np.ndarray  # (N,) its class or person
    seconds: float  # Of the whole recording.


class _Piece(NamedTuple):
    stretches: Stretches  # Labelled by part.
    parts: list[Heard]  # Its clusters, or their phrases. One that the model cannot score is left out.
    clusters: np.ndarray  # (parts,) each one's cluster, from 0


@one_blas_thread()
def by_class(model: Model, audio: Source, runtime: Runtime) -> Stretches:
    """The classes are f and m if the model knows gender, and otherwise its own."""
    # A person keeps their gender and age, but may change their language or mood.
    by_phrase, pieces = not (model.task.knows_gender or model.task.knows_age), []
    for piece, parts, clusters in _pieces(model, audio, runtime, _CLASS_THRESHOLD, None, by_phrase):
        if parts:
            wholes, owners = (grouped(parts, clusters), clusters) if by_phrase else people_among(parts, SPEAKERS)
            weight = _CLUSTER_WEIGHT if by_phrase else _PERSON_WEIGHT
            scores = _log_probabilities(model, parts + wholes)  # A short part says little, so its whole has a say.
            classes = (scores[: len(parts)] + weight * scores[len(parts) + owners]).argmax(axis=1)
            piece = piece._replace(labels=classes[piece.labels])
        pieces.append(piece)
    return _joined(pieces)


@one_blas_thread()
def by_person(model: Model, audio: Source, runtime: Runtime, count: int | None) -> tuple[Stretches, list[Heard]]:
    """Persons are numbered as they first speak. With `count` there are so many, if there is speech enough."""
    roster, pieces = Roster(), []
    for piece, clusters, _ in _pieces(model, audio, runtime, SPEAKERS.threshold, count):
        pieces.append(piece._replace(labels=piece.labels + len(roster)))
        for heard in clusters:
            roster.add(heard)
    found = _joined(pieces)
    people, persons = roster.people(SPEAKERS, count)
    return found._replace(labels=persons[found.labels]), people


def _pieces(
    model: Model, audio: Source, runtime: Runtime, threshold: float, count: int | None, by_phrase: bool = False
) -> Iterator[_Piece]:
    rate, done = model.recogniser.front_end.rate, 0
    blocks = Reader(rate, partial(logger.warning, "%s"), runtime.allow_commands).blocks(audio)
    for _, samples, _ in progress(cut(blocks, rate, [(0.0, None)]), "segmenting"):
        signal = Signal(np.require(samples, np.float32, ["C", "W"]), rate)
        offset, done = round(done / rate / FRAME_SECONDS), done + len(samples)
        if not (cells := cells_in(signal.voice)):
            none = np.empty(0, np.int64)
            yield _Piece(Stretches(none.reshape(0, 2), none, done / rate), [], none)
            continue
        clusters = cluster(load_plda(), cells, threshold, count)
        labels = _phrases(cells, clusters) if by_phrase else clusters
        parts = hear(model.recogniser, parts_of(signal, cells, labels), runtime)
        scored = np.array([heard.frames > 0 for heard in parts])
        owners = np.unique(clusters[np.unique(labels, return_index=True)[1]][scored], return_inverse=True)[1]
        spans, labels = join_spans(np.column_stack([cells.starts, cells.ends]), labels, _JOINED_FRAMES)
        spans = _widened(spans, signal.voice)
        piece = Stretches(spans[scored[labels]] + offset, (np.cumsum(scored) - 1)[labels[scored[labels]]], done / rate)
        yield _Piece(piece, [heard for heard in parts if heard.frames], owners)
    if not done:
        raise AudioError(f"{audio}: the recording is empty")


def _phrases(cells: Cells, clusters: np.ndarray) -> np.ndarray:
    """(N,) each cell's phrase, from 0. Longer runs of one cluster are cut evenly."""
    ends = (np.diff(clusters) != 0) | (cells.starts[1:] - cells.ends[:-1] >= _PHRASE_PAUSE)
    runs = np.split(clusters, np.flatnonzero(ends) + 1)
    sizes = [len(phrase) for run in runs for phrase in np.array_split(run, math.ceil(len(run) / _PHRASE_CELLS))]
    return np.arange(len(sizes)).repeat(sizes)


def _widened(spans: np.ndarray, voice: Voice) -> np.ndarray:
    """Each span with the speech that runs on from it but is too faint to score. Two that meet share it equally."""
    frames = np.flatnonzero(voice.speech | voice.speechlike)
    runs, _ = join_spans(np.column_stack([frames, frames + 1]), np.zeros_like(frames), _JOINED_FRAMES)
    first, last = (np.searchsorted(runs[:, 0], edge, "right") - 1 for edge in (spans[:, 0], spans[:, 1] - 1))
    halfway = (spans[:-1, 1] + spans[1:, 0]) // 2
    starts, ends = runs[first, 0], runs[last, 1]
    shared = first[1:] == last[:-1]
    starts[1:][shared] = ends[:-1][shared] = halfway[shared]
    return np.column_stack([starts, ends])


def _joined(pieces: list[Stretches]) -> Stretches:
    spans, labels, seconds = zip(*pieces, strict=True)
    return Stretches(np.concatenate(spans), np.concatenate(labels), seconds[-1])


def _log_probabilities(model: Model, heard: list[Heard]) -> np.ndarray:
    estimates = model.estimate(model.recogniser.decide(np.array([each.evidence for each in heard])))
    probabilities = np.asarray(estimates.probabilities if estimates.genders is None else estimates.genders)
    return np.log(np.maximum(probabilities, _LEAST_PROBABILITY))
