"""The turns of one channel, each with its person or its class.

The recording is read a piece at a time. A piece's cells are clustered by voice, and each cluster's speech is scored
once. Persons are then made of clusters, and their evidence is the clusters' added up.
"""

import logging
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from gmmrec.audio.cutting import cut
from gmmrec.audio.reading import Reader
from gmmrec.audio.sources import Source
from gmmrec.errors import AudioError
from gmmrec.features.extractor import Signal
from gmmrec.features.speakers.cells import join_spans
from gmmrec.features.speakers.clustering import cluster
from gmmrec.features.speakers.people import SPEAKERS, cells_in, parts_of
from gmmrec.features.speakers.plda import load_plda
from gmmrec.features.voice.analysis import Voice
from gmmrec.features.voice.spectra import FRAME_SECONDS
from gmmrec.inference.roster import Heard, Roster, hear, people_among
from gmmrec.model.model import Model
from gmmrec.runtime.options import Runtime
from gmmrec.runtime.parallel.blas import one_blas_thread
from gmmrec.runtime.progress import progress

# For classes, clusters are kept further apart than for persons: one that is split in vain still gets the right class.
_CLASS_THRESHOLD = -20.0
_PERSON_WEIGHT = 1.0  # Of a person's log-probabilities, beside those of one of their clusters.
_LEAST_PROBABILITY = 1e-4
_JOINED_FRAMES = 20  # Cells of one cluster that are closer than this are kept as one stretch.

logger = logging.getLogger(__name__)


class Stretches(NamedTuple):
    spans: np.ndarray  # (N, 2) each one's first frame and end, in order
    labels: np.ndarray  # (N,) its class or person
    seconds: float  # Of the whole recording.


@one_blas_thread()
def by_class(model: Model, audio: Source, runtime: Runtime) -> Stretches:
    """The classes are f and m if the model knows gender, and otherwise its own."""
    pieces = [
        piece._replace(labels=_classes(model, clusters)[piece.labels]) if clusters else piece
        for piece, clusters in _pieces(model, audio, runtime, _CLASS_THRESHOLD, None)
    ]
    return _joined(pieces)


@one_blas_thread()
def by_person(model: Model, audio: Source, runtime: Runtime, count: int | None) -> tuple[Stretches, list[Heard]]:
    """Persons are numbered as they first speak. With `count` there are so many, if there is speech enough."""
    roster, pieces = Roster(), []
    for piece, clusters in _pieces(model, audio, runtime, SPEAKERS.threshold, count):
        pieces.append(piece._replace(labels=piece.labels + len(roster)))
        for heard in clusters:
            roster.add(heard)
    found = _joined(pieces)
    people, persons = roster.people(SPEAKERS, count)
    return found._replace(labels=persons[found.labels]), people


def _pieces(
    model: Model, audio: Source, runtime: Runtime, threshold: float, count: int | None
) -> Iterator[tuple[Stretches, list[Heard]]]:
    """Each piece's stretches, labelled by cluster, and the clusters. One that the model cannot score is left out."""
    rate, done = model.recogniser.front_end.rate, 0
    blocks = Reader(rate, partial(logger.warning, "%s"), runtime.allow_commands).blocks(audio)
    for _, samples, _ in progress(cut(blocks, rate, [(0.0, None)]), "segmenting"):
        signal = Signal(np.require(samples, np.float32, ["C", "W"]), rate)
        offset, done = round(done / rate / FRAME_SECONDS), done + len(samples)
        if not (cells := cells_in(signal.voice)):
            yield Stretches(np.empty((0, 2), np.int64), np.empty(0, np.int64), done / rate), []
            continue
        labels = cluster(load_plda(), cells, threshold, count)
        clusters = hear(model.recogniser, parts_of(signal, cells, labels), runtime)
        scored = np.array([heard.frames > 0 for heard in clusters])
        spans, labels = join_spans(np.column_stack([cells.starts, cells.ends]), labels, _JOINED_FRAMES)
        spans = _widened(spans, signal.voice)
        piece = Stretches(spans[scored[labels]] + offset, (np.cumsum(scored) - 1)[labels[scored[labels]]], done / rate)
        yield piece, [heard for heard in clusters if heard.frames]
    if not done:
        raise AudioError(f"{audio}: the recording is empty")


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


def _classes(model: Model, clusters: list[Heard]) -> np.ndarray:
    """A short cluster says little by itself, so the person whom it belongs to has a say."""
    people, persons = people_among(clusters, SPEAKERS)
    estimates = model.estimate(model.recogniser.decide(np.array([each.evidence for each in clusters + people])))
    probabilities = np.asarray(estimates.probabilities if estimates.genders is None else estimates.genders)
    scores = np.log(np.maximum(probabilities, _LEAST_PROBABILITY))
    return (scores[: len(clusters)] + _PERSON_WEIGHT * scores[len(clusters) + persons]).argmax(axis=1)
