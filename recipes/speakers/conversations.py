"""Recordings of several people, made from the speakers of a corpus."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from recipes.speakers.voices import Speaker, through_channel
from recipes.voice.corpora import RATE

FRAME = RATE // 100


class Turn(NamedTuple):
    start: float  # seconds
    end: float
    speaker: int


class Conversation(NamedTuple):
    samples: np.ndarray
    turns: list[Turn]
    people: tuple[Speaker, ...]
    one_room: bool  # Whether it went, whole, through one random room and microphone.

    @property
    def mixed(self) -> bool:
        return len({speaker.gender for speaker in self.people}) > 1

    def alone(self, speaker: int) -> np.ndarray:
        own = [turn for turn in self.turns if turn.speaker == speaker]
        return np.concatenate([self.samples[round(start * RATE) : round(end * RATE)] for start, end, _ in own])


def _power(samples: np.ndarray) -> np.ndarray:
    return samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME).var(axis=1)


def talk(speaker: Speaker) -> np.ndarray:
    """All their utterances at one level, with no more than 0.4 s on end that is 25 dB under the loudest."""
    parts = []
    for samples in speaker.utterances:
        power = _power(samples)
        kept = np.convolve(power > power.max() * 10**-2.5, np.ones(41))[20:-20] > 0
        parts.append(samples[: len(power) * FRAME][np.repeat(kept, FRAME)])
    joined = np.concatenate(parts)
    return joined * (0.03 / joined.std())


def _cut(random: np.random.Generator, samples: np.ndarray) -> int:
    """The length of a turn of 2-8 s, which ends at the quietest point near a random one."""
    first = random.integers(200, 750)
    power = _power(samples[first * FRAME : (first + 50) * FRAME])
    return (first + int(power.argmin())) * FRAME if len(samples) > (first + 250) * FRAME else len(samples)


def converse(random: np.random.Generator, people: tuple[Speaker, ...], seconds: float, one_room: bool) -> Conversation:
    """They take turns, with up to 0.5 s between them or with nothing, until each has talked for up to `seconds`."""
    left = [talk(speaker)[: round(seconds * RATE)] for speaker in people]
    parts, turns, at = [], [], 0
    while any(map(len, left)):
        for number, samples in enumerate(left):
            if count := _cut(random, samples):
                gap = 1e-4 * random.standard_normal(max(random.integers(-RATE // 4, RATE // 2), 0), np.float32)
                parts += [samples[:count], gap]
                turns.append(Turn(at / RATE, (at + count) / RATE, number))
                left[number], at = samples[count:], at + count + len(gap)
    samples = np.concatenate(parts)
    return Conversation(through_channel(samples, random.random()) if one_room else samples, turns, people, one_room)


def pairs(people: list[Speaker], seconds: float, count: int) -> Iterator[Conversation]:
    """Of people who have four fifths of `seconds` to say. Half are of one gender, and half of each kind in one room."""
    random = np.random.default_rng(0)
    able = [speaker for speaker in people if len(talk(speaker)) >= 0.8 * seconds * RATE]
    couples = [(one, other) for one in able for other in able if one is not other]
    kinds = [[pair for pair in couples if (pair[0].gender == pair[1].gender) == same] for same in (False, True)]
    for number in range(count if all(kinds) else 0):
        kind = kinds[number % 2]
        yield converse(random, kind[random.integers(len(kind))], seconds, number % 4 >= 2)


def groups(people: list[Speaker], size: int, seconds: float, count: int) -> Iterator[Conversation]:
    """Of any genders. Half are in one room."""
    random = np.random.default_rng(0)
    for number in range(count):
        chosen = random.choice(len(people), size, replace=False)
        yield converse(random, tuple(people[each] for each in chosen), seconds, number % 2 == 1)
