"""Who speaks when in a long recording, by gender or by a model's own classes.

Speech is cut into cells of a quarter of a second, and each is scored with the speech around it. Viterbi then finds
the likeliest turns, through two states for each class: speaking, and pausing after it has spoken.
"""

import logging
import math
import os
from collections.abc import Iterator
from dataclasses import asdict, astuple, dataclass, replace
from functools import partial
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from gmmrec.audio.cutting import cut
from gmmrec.audio.reading import Reader
from gmmrec.audio.sources import Source
from gmmrec.corpus.inputs.resolving import Channel, read_inputs
from gmmrec.corpus.labels import GENDERS
from gmmrec.corpus.utterance import Utterance
from gmmrec.errors import AudioError, UsageError
from gmmrec.features.channels.selection import select_sides
from gmmrec.features.extractor import Signal
from gmmrec.features.voice.spectra import FRAME_SECONDS
from gmmrec.formats.annotations import Interval, rttm_lines, textgrid_lines
from gmmrec.gmm.decoding import viterbi
from gmmrec.inference.scoring import NO_SPEECH
from gmmrec.model.assumed_rate import require_fitting_rate
from gmmrec.model.model import Model, as_model
from gmmrec.runtime.batch import Batch
from gmmrec.runtime.keywords import public
from gmmrec.runtime.options import Runtime, RuntimeOptions
from gmmrec.runtime.parallel.blas import one_blas_thread
from gmmrec.runtime.parallel.workers import share_out
from gmmrec.runtime.progress import progress

MIN_PAUSE_SECONDS = 0.8

# In frames of 10 ms.
_CELL, _WINDOW = 25, 150
_BREAK = 20  # No window reaches across a gap this long, since another speaker may follow it.
_MARGIN = 15  # Weak consonants at the edges of a turn escape the detector.

_WINDOWS_PER_BATCH = 32
_LEAST_PROBABILITY = 1e-3  # Bounds what one odd window can do.
_CHANGE_IN_SPEECH, _CHANGE_AFTER_PAUSE = 0.01, 0.1  # The chance of another class at each step.

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Segment:
    start: float  # seconds
    end: float
    label: str
    channel: int | None = None  # From 1, where each channel is segmented on its own.

    def as_json(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}


@dataclass(frozen=True)
class Segmentation:
    """Segments that follow one another from the start of a recording to its end. Iterating gives them.

    A call has such a run for each of its channels, one after the other.
    """

    segments: tuple[Segment, ...]
    labels: tuple[str, ...]  # All that the model could give, and last `no_speech`.

    def __iter__(self) -> Iterator[Segment]:
        return iter(self.segments)

    def __len__(self) -> int:
        return len(self.segments)

    @property
    def seconds(self) -> float:
        return self.segments[-1].end

    @property
    def channels(self) -> dict[int | None, "Segmentation"]:
        """Each channel's own segments. Unless the channels were kept apart, the only key is None."""
        runs = groupby(self.segments, key=lambda each: each.channel)
        return {channel: replace(self, segments=tuple(run)) for channel, run in runs}

    @property
    def totals(self) -> dict[str, float]:
        """Seconds for each label."""
        totals = dict.fromkeys(self.labels, 0.0)
        for each in self:
            totals[each.label] += each.end - each.start
        return {label: round(seconds, 3) for label, seconds in totals.items()}

    def rttm_lines(self, recording: str) -> Iterator[str]:
        """As is usual in RTTM, time without speech has no line."""
        return rttm_lines((Interval(*astuple(each)) for each in self if each.label != NO_SPEECH), recording)

    def textgrid_lines(self) -> Iterator[str]:
        return textgrid_lines([Interval(*astuple(each)) for each in self], self.seconds)


@public
def segment(
    audio: Any,
    model: Model | str | os.PathLike[str] = "default",
    *,
    rate: int | None = None,
    min_pause: float = MIN_PAUSE_SECONDS,
    channel: Channel = None,
    **options: Unpack[RuntimeOptions],
) -> Segmentation:
    """Segment a file, its bytes, or an array or tensor with its `rate`. Raises AudioError if it cannot be read.

    A pause shorter than `min_pause` seconds within one label's turn is part of the turn.
    """
    if isinstance(audio, str | os.PathLike) and Path(audio).is_dir():
        raise UsageError(f"{audio} is a folder; segmenting takes one recording")
    source = read_inputs([audio], rate)[0].audio
    if source is None or isinstance(audio, Utterance):
        raise UsageError("segmenting takes a whole recording, not an utterance of a data directory")
    model = as_model(model)
    if not model.task.groups:
        raise UsageError("this model gives only an age in years; segmenting needs one that knows gender or classes")
    if not model.recogniser.front_end.reads_audio:
        raise UsageError("this model was trained on ready-made features, so it cannot read a recording")
    runtime = Runtime.of(options)
    require_fitting_rate(model, [source], runtime.allow_commands)
    if not min_pause >= 0:
        raise UsageError(f"the shortest pause must be 0 seconds or more, got {min_pause}")
    sides = select_sides(source, channel, runtime)
    found = [_segment_channel(model, side, min_pause, runtime) for side in sides]
    if len(sides) == 1:
        return found[0]
    runs = (replace(each, channel=side.channel) for side, run in zip(sides, found, strict=True) for each in run)
    return replace(found[0], segments=tuple(runs))


def _segment_channel(model: Model, source: Source, min_pause: float, runtime: Runtime) -> Segmentation:
    labels = tuple(GENDERS if model.task.knows_gender else model.task.labels)
    cells, probabilities, seconds = _score_cells(model, source, runtime)
    turns = _turns(cells, _decode(cells, probabilities), min_pause) if len(cells) else []
    least = model.recogniser.least_speech_seconds
    spoken = [(start, end, labels[label]) for start, end, label in turns if (end - start) * FRAME_SECONDS >= least]
    return Segmentation(tuple(_tile(spoken, seconds)), (*labels, NO_SPEECH))


def _score_cells(model: Model, audio: Source, runtime: Runtime) -> tuple[np.ndarray, np.ndarray, float]:
    """(N, 2) each cell's first frame and end, (N, C) its probabilities, and the recording's length in seconds."""
    rate, done = model.recogniser.front_end.rate, 0
    blocks = Reader(rate, partial(logger.warning, "%s"), runtime.allow_commands).blocks(audio)
    found: list[tuple[np.ndarray, np.ndarray]] = []
    for _, samples, _ in progress(cut(blocks, rate, [(0.0, None)]), "segmenting"):
        signal = Signal(np.require(samples, np.float32, ["C", "W"]), rate)
        places = _plan_cells(signal.voice.speech)
        batches = [
            [(place[:2], _window(signal, *place[2:])) for place in places[first : first + _WINDOWS_PER_BATCH]]
            for first in range(0, len(places), _WINDOWS_PER_BATCH)
        ]
        scored = share_out(batches, runtime).map(partial(_score_windows, model, runtime.local()))
        found += [(cells + round(done / rate / FRAME_SECONDS), values) for cells, values in scored if len(cells)]
        done += len(samples)
    if not done:
        raise AudioError(f"{audio}: the recording is empty")
    cells, probabilities = map(np.concatenate, zip(*found, strict=True)) if found else (np.empty(0), np.empty(0))
    return cells, probabilities, done / rate


def _plan_cells(speech: np.ndarray) -> list[tuple[int, int, int, int]]:
    """The first frame and the end of each cell, and of the window that scores it."""
    frames, places = np.flatnonzero(speech), []
    for run in np.split(frames, np.flatnonzero(np.diff(frames) > _BREAK) + 1) if len(frames) else []:
        first, last = int(run[0]), int(run[-1]) + 1
        edges = np.linspace(first, last, math.ceil((last - first) / _CELL) + 1).round().astype(int).tolist()
        for start, end in pairwise(edges):
            opening = max(first, min((start + end - _WINDOW) // 2, last - _WINDOW))
            places.append((start, end, opening, min(opening + _WINDOW, last)))
    return places


def _window(signal: Signal, first: int, last: int) -> Signal:
    step = signal.rate * FRAME_SECONDS
    window = Signal(signal.samples[round(first * step) : round((last + 1.5) * step)], signal.rate)
    window.voice = signal.voice.part(first, last)
    return window


@one_blas_thread()
def _score_windows(
    model: Model, runtime: Runtime, windows: list[tuple[tuple[int, ...], Signal]]
) -> tuple[np.ndarray, np.ndarray]:
    """The cells whose windows gave the recogniser something to go on, and their probabilities."""
    cells, signals = zip(*windows, strict=True)
    recogniser = model.recogniser
    batch = Batch.of(recogniser.front_end.frames(signals, runtime))
    if not len(batch):
        return np.empty(0), np.empty(0)
    estimates = model.estimate(recogniser.decide(recogniser.evidence(batch)))
    return np.array(cells)[batch.rows], np.array(
        estimates.probabilities if estimates.genders is None else estimates.genders
    )


def _decode(cells: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """(N,) the class of each cell. A pause, whatever its length, is one step in a non-speech state."""
    count = probabilities.shape[1]
    at = np.arange(len(cells)) + np.cumsum(np.r_[False, cells[1:, 0] - cells[:-1, 1] >= _BREAK])
    steps = np.zeros((at[-1] + 1, 2 * count))
    steps[:, :count] = steps[at, count:] = -1e6
    weights = np.diff(cells) / _CELL
    steps[at, :count] = weights * np.log(np.maximum(probabilities, _LEAST_PROBABILITY))

    def onward(change: float) -> np.ndarray:
        return np.where(np.eye(count), 1 - change, change / (count - 1))

    to_speech = np.vstack([onward(_CHANGE_IN_SPEECH), onward(_CHANGE_AFTER_PAUSE)])
    with np.errstate(divide="ignore"):
        log_transitions = np.log(np.hstack([to_speech, np.vstack([np.eye(count)] * 2)]) / 2)
    return viterbi(steps, np.zeros(2 * count), log_transitions)[1][at]


def _turns(cells: np.ndarray, classes: np.ndarray, min_pause: float) -> list[tuple[int, int, int]]:
    """Each turn's first frame, end and class."""
    gaps = cells[1:, 0] - cells[:-1, 1]
    starts = np.flatnonzero(np.r_[True, (np.diff(classes) != 0) | (gaps > max(min_pause / FRAME_SECONDS, 2 * _MARGIN))])
    ends = np.r_[starts[1:], len(cells)] - 1
    return list(zip(cells[starts, 0].tolist(), cells[ends, 1].tolist(), classes[starts].tolist(), strict=True))


def _tile(turns: list[tuple[int, int, str]], seconds: float) -> Iterator[Segment]:
    """The turns with their margins, which stop halfway to a neighbour, and no_speech between them."""
    reached, seconds = 0.0, max(round(seconds, 3), 0.001)
    halfway = [(before[1] + after[0]) // 2 for before, after in pairwise(turns)]
    for (first, last, label), limit in zip(turns, [*halfway, math.inf], strict=False):
        start = max(round((first - _MARGIN) * FRAME_SECONDS, 2), reached)
        if start > reached:
            yield Segment(reached, start, NO_SPEECH)
        reached = min(round(min(last + _MARGIN, limit) * FRAME_SECONDS, 2), seconds)
        yield Segment(start, reached, label)
    if reached < seconds:
        yield Segment(reached, seconds, NO_SPEECH)
