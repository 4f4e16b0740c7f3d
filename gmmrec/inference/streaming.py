"""Answers while audio arrives, in constant memory.

The audio is tallied twice. Short blocks give a quick answer every second. The last answer comes from the pieces that
`predict` would cut, so it is the one that `predict` gives for the whole.
"""

import logging
from collections import defaultdict
from concurrent.futures import Future, ThreadPoolExecutor
from copy import copy
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from gmmrec.audio import cutting
from gmmrec.audio.reading import Reader
from gmmrec.audio.sources import Waveform
from gmmrec.corpus.inputs.resolving import Channel
from gmmrec.corpus.utterance import side_mark
from gmmrec.features.channels.selection import select_sides
from gmmrec.features.extractor import Signal
from gmmrec.features.speakers.people import SEVERAL, check_speakers
from gmmrec.inference.prediction import Prediction, answers_of
from gmmrec.inference.roster import Heard, Roster, added, hear, people_among
from gmmrec.inference.scoring import score_people
from gmmrec.model.model import Model
from gmmrec.runtime.options import Runtime
from gmmrec.runtime.parallel.blas import one_blas_thread
from gmmrec.runtime.progress import showing_progress

BLOCK_SECONDS = 15  # The block that is open is scored afresh for each answer.
_NOTHING = Heard(np.zeros(1), 0.0, 0, 0.0)

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Listening:
    """What is asked of a stream."""

    model: Model
    runtime: Runtime
    name: str
    channel: Channel = None
    at_least: tuple[float, ...] = ()
    one_speaker: bool = False


class _Tally:
    """All that was heard on each channel. Channels count from 1, and a mix is put down to its loudest."""

    def __init__(self, asked: Listening) -> None:
        self._asked, self._is_call = asked, False
        self._totals: dict[int, Heard] = {}
        self._rosters: defaultdict[int, Roster] = defaultdict(Roster)

    def copy(self) -> _Tally:
        other = copy(self)
        other._totals = dict(self._totals)
        other._rosters = defaultdict(Roster, {channel: roster.copy() for channel, roster in self._rosters.items()})
        return other

    @one_blas_thread()
    def add(self, samples: np.ndarray) -> None:
        """(time, channels) at the model's rate."""
        asked, recogniser = self._asked, self._asked.model.recogniser
        if len(samples) <= samples.shape[1]:  # Next to nothing, and an array that would be read the other way round.
            return
        whole = Waveform(samples, rate := recogniser.front_end.rate)
        with showing_progress(False):
            sides = select_sides(whole, asked.channel, asked.runtime) if samples.shape[1] > 1 else [whole]
        self._is_call |= len(sides) > 1
        for side in sides:
            signal = Signal(Reader(rate, partial(logger.warning, "%s"), needs_wide_band=False).samples(side), rate)
            people = check_speakers(signal, None if asked.one_speaker else "split")
            parts = hear(recogniser, people, asked.runtime)
            channel = side.channel or int(samples.var(axis=0).argmax()) + 1
            for heard in parts:
                self._totals[channel] = added([self._totals.get(channel, _NOTHING), heard._replace(sums=_NOTHING.sums)])
                if heard.frames and len(heard.sums):
                    self._rosters[channel].add(heard)

    @one_blas_thread()
    def answers(self, seconds: float) -> list[Prediction]:
        name = self._asked.name
        if not self._is_call:
            return [self._answer(name, list(self._totals), seconds)]
        return [
            replace(self._answer(name + side_mark(channel), [channel], seconds), channel=channel)
            for channel in sorted(self._totals)
        ]

    def _answer(self, name: str, channels: list[int], seconds: float) -> Prediction:
        model = self._asked.model
        scored = score_people(model.recogniser, [added([_NOTHING, *(self._totals[each] for each in channels)])])
        people, _ = people_among([entry for each in channels for entry in self._rosters[each].entries], SEVERAL)
        scored = replace(
            scored,
            inventory=replace(scored.inventory, seconds=np.array([seconds])),
            several={0: score_people(model.recogniser, people)} if len(people) > 1 else {},
        )
        return next(answers_of(model, scored, [name], self._asked.at_least))


class Listener:
    """Takes float32 blocks (time, channels) at the model's rate. A call has an answer for each channel."""

    def __init__(self, asked: Listening) -> None:
        self._rate = asked.model.recogniser.front_end.rate
        self._quick, self._exact = _Tally(asked), _Tally(asked)
        self._block: list[np.ndarray] = []
        self._piece: list[np.ndarray] = []
        self._heard = self._in_block = self._in_piece = 0  # Samples.
        self._scoring: Future[None] | None = None

    def add(self, samples: np.ndarray) -> None:
        self._heard += len(samples)
        self._block.append(samples)
        self._piece.append(samples)
        self._in_block += len(samples)
        self._in_piece += len(samples)
        if self._in_block > (BLOCK_SECONDS + 1) * self._rate:  # A second is left, for the next block to start with.
            self._quick.add(_take(self._block, BLOCK_SECONDS * self._rate))
            self._in_block -= BLOCK_SECONDS * self._rate
        if self._in_piece > (cutting.PIECE_SECONDS + cutting.SHORTEST_LAST_PIECE_SECONDS) * self._rate:
            # On a thread, since a piece takes longer than an answer may wait.
            self._await_piece()
            thread = ThreadPoolExecutor(1)
            self._scoring = thread.submit(self._exact.add, _take(self._piece, cutting.PIECE_SECONDS * self._rate))
            thread.shutdown(wait=False)
            self._in_piece -= cutting.PIECE_SECONDS * self._rate

    def so_far(self, seconds: float) -> list[Prediction]:
        """`seconds` have arrived, though a resampler may still hold the last of them."""
        return [replace(each, seconds=round(seconds, 2)) for each in self._answers(self._quick, self._block)]

    def whole(self) -> list[Prediction]:
        self._await_piece()
        return self._answers(self._exact, self._piece)

    def _answers(self, tally: _Tally, rest: list[np.ndarray]) -> list[Prediction]:
        if rest:
            (tally := tally.copy()).add(np.concatenate(rest))
        return tally.answers(self._heard / self._rate)

    def _await_piece(self) -> None:
        if self._scoring:
            self._scoring.result()


def _take(blocks: list[np.ndarray], count: int) -> np.ndarray:
    """The first `count` samples, which leave the list."""
    joined = np.concatenate(blocks)
    blocks[:] = [joined[count:].copy()]
    return joined[:count]


def confidence(answer: Prediction) -> float:
    """The least sure of its probabilities: that of the gender, of the label, and of each side of an age asked about."""
    if answer.speakers:
        return min(map(confidence, answer.speakers))
    shares = [max(share, 1 - share) for share in (answer.at_least or {}).values()]
    shares += [answer.gender_probability] if answer.gender_probability else []
    shares += [max(answer.probabilities.values())] if answer.probabilities else []
    return min(shares, default=0.0)
