"""Who speaks when in a long recording: by gender, by a model's own classes, or by person."""

import math
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from gmmrec.audio.sources import Source
from gmmrec.corpus.inputs.resolving import Channel, read_inputs
from gmmrec.corpus.labels import GENDERS
from gmmrec.corpus.utterance import Utterance
from gmmrec.errors import UsageError
from gmmrec.features.channels.selection import select_sides
from gmmrec.features.speakers.cells import join_spans
from gmmrec.features.voice.spectra import FRAME_SECONDS
from gmmrec.formats.annotations import Interval, rttm_lines, textgrid_lines
from gmmrec.inference.diarisation import Stretches, by_class, by_person
from gmmrec.inference.prediction import Prediction, answers_of, speaker_name
from gmmrec.inference.roster import MOST_SPEAKERS
from gmmrec.inference.scoring import NO_SPEECH, OK, score_people
from gmmrec.model.assumed_rate import require_fitting_rate
from gmmrec.model.model import Model, as_model
from gmmrec.runtime.keywords import public
from gmmrec.runtime.options import Runtime, RuntimeOptions

MIN_PAUSE_SECONDS = 0.8
_MARGIN = 15  # Frames. Weak consonants at the edges of a turn escape the detector.


@dataclass(frozen=True)
class Segment:
    start: float  # seconds
    end: float
    label: str
    channel: int | None = None  # From 1, where each channel is segmented on its own.
    speaker: str | None = None  # The person, where they are told apart.

    def as_json(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None}


@dataclass(frozen=True)
class Segmentation:
    """Segments that follow one another from the start of a recording to its end. Iterating gives them.

    A call has such a run for each of its channels, one after the other.
    """

    segments: tuple[Segment, ...]
    labels: tuple[str, ...]  # All that the model could give, and last `no_speech`.
    speakers: tuple[Prediction, ...] | None = None  # If asked for: an answer for each person, from all their speech.

    def __iter__(self) -> Iterator[Segment]:
        return iter(self.segments)

    def __len__(self) -> int:
        return len(self.segments)

    @property
    def seconds(self) -> float:
        return self.segments[-1].end

    @property
    def channels(self) -> dict[int | None, Segmentation]:
        """Each channel's own segments. Unless the channels were kept apart, the only key is None."""
        runs = groupby(self.segments, key=lambda each: each.channel)
        people = self.speakers
        return {
            channel: replace(
                self, segments=tuple(run), speakers=people and tuple(p for p in people if p.channel == channel)
            )
            for channel, run in runs
        }

    @property
    def totals(self) -> dict[str, float]:
        """Seconds for each label."""
        totals = dict.fromkeys(self.labels, 0.0)
        for each in self:
            totals[each.label] += each.end - each.start
        return {label: round(seconds, 3) for label, seconds in totals.items()}

    @property
    def speaking_times(self) -> dict[str, float]:
        """Seconds for each of `speakers`, by their id."""
        times = {person.id: 0.0 for person in self.speakers or ()}
        for each in self:
            if each.speaker:
                times[each.speaker] += each.end - each.start
        return {name: round(seconds, 3) for name, seconds in times.items()}

    def _intervals(self) -> list[Interval]:
        return [Interval(each.start, each.end, each.speaker or each.label, each.channel) for each in self]

    def rttm_lines(self, recording: str) -> Iterator[str]:
        """As is usual in RTTM, time without speech has no line."""
        return rttm_lines((each for each in self._intervals() if each.label != NO_SPEECH), recording)

    def textgrid_lines(self) -> Iterator[str]:
        return textgrid_lines(self._intervals(), self.seconds)


@public
def segment(
    audio: Any,
    model: Model | str | os.PathLike[str] = "default",
    *,
    rate: int | None = None,
    speakers: int | str | None = None,
    min_pause: float = MIN_PAUSE_SECONDS,
    channel: Channel = None,
    **options: Unpack[RuntimeOptions],
) -> Segmentation:
    """Segment a file, its bytes, or an array or tensor with its `rate`. Raises AudioError if it cannot be read.

    `speakers`, a number or "auto", gives turns by person.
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
    count = _speaker_count(speakers)
    sides = select_sides(source, channel, runtime)
    if count and len(sides) > 1:  # The number is for the whole recording, and says nothing of who is on which channel.
        count = 1 if count <= len(sides) else None
    segments: list[Segment] = []
    people: list[Prediction] = []
    for side in sides:
        if speakers is None:
            own, answers = _by_class(model, side, min_pause, runtime), list[Prediction]()
        else:
            own, answers = _by_person(model, side, min_pause, runtime, count, len(people))
        number = side.channel if len(sides) > 1 else None
        segments += [replace(each, channel=number) for each in own]
        people += [replace(each, channel=number) for each in answers]
    return Segmentation(tuple(segments), (*_labels(model), NO_SPEECH), None if speakers is None else tuple(people))


def _speaker_count(speakers: int | str | None) -> int | None:
    if speakers is None or speakers == "auto":
        return None
    if not re.fullmatch("[0-9]{1,3}", str(speakers)) or not 1 <= int(speakers) <= MOST_SPEAKERS:
        raise UsageError(f"speakers must be auto, or a number from 1 to {MOST_SPEAKERS}, got {speakers!r}")
    return int(speakers)


def _class_of(answer: Prediction) -> str:
    return answer.gender or answer.label or NO_SPEECH


def _by_class(model: Model, source: Source, min_pause: float, runtime: Runtime) -> list[Segment]:
    found, labels = by_class(model, source, runtime), _labels(model)
    turns = [(first, last, labels[label], None) for first, last, label in _turns(model, found, min_pause)]
    return list(_tile(turns, found.seconds))


def _by_person(
    model: Model, source: Source, min_pause: float, runtime: Runtime, count: int | None, earlier: int
) -> tuple[list[Segment], list[Prediction]]:
    """Their numbers follow those of `earlier` persons. Someone with too little speech for an answer has no turns."""
    found, people = by_person(model, source, runtime, count)
    answers = list(answers_of(model, score_people(model.recogniser, people), [""] * len(people), ()))
    turns = [turn for turn in _turns(model, found, min_pause) if answers[turn[2]].status == OK]
    named = {
        person: replace(answers[person], id=speaker_name(number))
        for number, person in enumerate(dict.fromkeys(person for _, _, person in turns), earlier + 1)
    }
    labelled = [(first, last, _class_of(named[person]), named[person].id) for first, last, person in turns]
    return list(_tile(labelled, found.seconds)), list(named.values())


def _labels(model: Model) -> tuple[str, ...]:
    return tuple(GENDERS if model.task.knows_gender else model.task.labels)


def _turns(model: Model, found: Stretches, min_pause: float) -> list[tuple[int, int, int]]:
    """Each turn's first frame, end and label."""
    spans, labels = join_spans(found.spans, found.labels, max(min_pause / FRAME_SECONDS, 2 * _MARGIN))
    kept = (spans[:, 1] - spans[:, 0]) * FRAME_SECONDS >= model.recogniser.least_speech_seconds
    return list(map(tuple, np.column_stack([spans, labels])[kept].tolist()))


def _tile(turns: Sequence[tuple[int, int, str, str | None]], seconds: float) -> Iterator[Segment]:
    """The turns with their margins, which stop halfway to a neighbour, and no_speech between them."""
    reached, seconds = 0.0, max(round(seconds, 3), 0.001)
    halfway = [(before[1] + after[0]) // 2 for before, after in pairwise(turns)]
    for (first, last, label, speaker), limit in zip(turns, [*halfway, math.inf], strict=False):
        start = max(round((first - _MARGIN) * FRAME_SECONDS, 2), reached)
        if start > reached:
            yield Segment(reached, start, NO_SPEECH)
        reached = min(round(min(last + _MARGIN, limit) * FRAME_SECONDS, 2), seconds)
        yield Segment(start, reached, label, speaker=speaker)
    if reached < seconds:
        yield Segment(reached, seconds, NO_SPEECH)
