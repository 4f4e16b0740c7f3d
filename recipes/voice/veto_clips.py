"""Training clips for the speech detector's second stage: speech and real sounds, each changed at random."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soxr
from scipy import ndimage, signal

from gmmrec.audio.sources import Recording
from gmmrec.audio.synthesis import SyntheticSpeaker
from gmmrec.features.voice.analysis import voice_and_traits
from gmmrec.features.voice.detection.veto import veto_inputs
from gmmrec.features.voice.spectra import SHIFT
from recipes.voice.corpora import RATE, load, read
from recipes.voice.sounds import Random, at_level, between, random_channel, unit
from recipes.voice.train_detector import other_sound

SPEECH_SHARES = {"commonvoice": 0.38, "speechocean762": 0.2, "cremad": 0.14, "pvqd": 0.18, "svd": 0.1}
SPEECH_CLIPS, REAL_CLIPS, SYNTHETIC_CLIPS = 9000, 9000, 2000
_LONGEST = 3 * RATE


class Sound(NamedTuple):
    kind: str
    fold: int
    samples: np.ndarray


class Clip(NamedTuple):
    inputs: np.ndarray  # (T, INPUTS) float16
    weights: np.ndarray  # (T,) float16, how much each frame counts
    speech: bool
    sounds: tuple[int, ...]  # The real sounds that are in it.


# The sounds that each of the networks for scoring is trained without.
LEFT_OUT: dict[str, Callable[[Sound], bool]] = {
    "fold 1": lambda sound: sound.fold == 1,
    "fold 2": lambda sound: sound.fold == 2,
    "fold 3": lambda sound: sound.fold == 3,
    "dogs, roosters and chainsaws": lambda sound: sound.kind in ("dog-bark", "rooster", "chainsaw"),
}


def real_sounds(corpora: Path) -> list[Sound]:
    """The two pieces of music have no fold of their own, and go into the first and the third."""
    sounds = []
    for path in sorted((corpora / "nonspeech").glob("*.ogg")):
        kind, number = re.findall(r"^(\D+)-(\d)", path.name)[0]
        sounds.append(Sound(kind, int(number) + (kind == "music"), read(Recording(str(path)))))
    return sounds


def at_speed(samples: np.ndarray, speed: float) -> np.ndarray:
    return soxr.resample(samples, RATE * speed, RATE, "LQ")


def _excerpt(random: Random, samples: np.ndarray, count: int) -> np.ndarray:
    """Around a point that is likelier where the sound is loud."""
    level = np.abs(samples[::40]).astype(float) + 1e-9
    start = 40 * random.choice(len(level), p=level / level.sum()) - int(count * random.uniform(0.2, 0.8))
    start = max(min(start, len(samples) - count), 0)
    return samples[start : start + count]


def _changed_sound(random: Random, sound: Sound) -> np.ndarray:
    """Slowed down, quickened or reversed, a few kinds of animal and machine stand in for many."""
    speed = between(random, 0.85, 1.2) if random.random() < 0.4 else between(random, 0.4, 1.8)
    samples = at_speed(_excerpt(random, sound.samples, round(_LONGEST * speed)), speed)
    return unit(samples[::-1] if random.random() < 0.15 else samples)


def _mixed(samples: np.ndarray, other: np.ndarray, gain: float) -> np.ndarray:
    return unit(samples) + np.resize(other, len(samples)) * gain


def _clip(random: Random, samples: np.ndarray, speech: bool, sounds: tuple[int, ...]) -> Clip:
    if random.random() < 0.2:
        samples = np.pad(samples, random.integers(RATE // 2, size=2))
    heard = random_channel(random, samples) if random.random() < 0.6 else at_level(samples, -6)
    voice, traits, judged = voice_and_traits(heard)
    # Sounds that the first stage refuses never get here, but they are relatives of those that do.
    weights = voice.speech + (0 if speech else 0.25) * (judged & ~voice.speech)
    return Clip(veto_inputs(traits, voice.bands).astype(np.float16), weights.astype(np.float16), speech, sounds)


def _speech_clips(random: Random, corpora: Path, sounds: list[Sound]) -> Iterator[Clip]:
    for name, share in SPEECH_SHARES.items():
        utterances = [samples for _, samples in load(corpora / name / "train")]
        for _ in range(round(share * SPEECH_CLIPS)):
            count = round(between(random, 0.25, 0.9) * RATE) if random.random() < 0.15 else _LONGEST
            samples = _excerpt(random, utterances[random.integers(len(utterances))], count)
            samples, beneath = at_speed(samples, between(random, 0.85, 1.18)), ()
            if random.random() < 0.25:
                beneath = (int(random.integers(len(sounds))),)
                samples = _mixed(samples, _changed_sound(random, sounds[beneath[0]]), between(random, 0.04, 0.5))
            elif random.random() < 0.15:
                samples = _mixed(samples, other_sound(random, len(samples)), between(random, 0.05, 0.7))
            yield _clip(random, samples, True, beneath)
    for _ in range(SPEECH_CLIPS // 30):
        speaker = SyntheticSpeaker(random.choice(["f", "m"]), random.uniform(6, 80), random)
        yield _clip(random, speaker.speak(2), True, ())


def _syllable_clips(random: Random, corpora: Path) -> Iterator[Clip]:
    """A vowel alone is a user's input too, and is easily taken for a bark."""
    utterances = [samples for name in SPEECH_SHARES for _, samples in load(corpora / name / "train")]
    for number in random.integers(len(utterances), size=SPEECH_CLIPS // 6):
        samples = _excerpt(random, utterances[number], _LONGEST)
        middle = ndimage.uniform_filter1d(np.abs(samples) ** 0.5, RATE // 5, mode="constant").argmax()
        half = round(between(random, 0.08, 0.2) * RATE)
        vowel = at_speed(samples[max(middle - half, 0) : middle + half], between(random, 0.85, 1.18))
        yield _clip(random, vowel * signal.windows.tukey(len(vowel), random.uniform(0.1, 0.6)), True, ())


def _sound_clips(random: Random, sounds: list[Sound]) -> Iterator[Clip]:
    # Sounds with a pitch are the ones that pass for speech, and the music is many times longer than the rest.
    pitched = {"baby-cry": 3, "chainsaw": 2, "dog-bark": 4, "music": 30, "person-sneeze": 5, "rooster": 3}
    chances = np.array([pitched.get(sound.kind, 0.4) for sound in sounds])
    for first, second in random.choice(len(sounds), (REAL_CLIPS, 2), p=chances / chances.sum()).tolist():
        samples, used = _changed_sound(random, sounds[first]), [first]
        if random.random() < 0.12:
            samples = _mixed(samples, _changed_sound(random, sounds[second]), between(random, 0.1, 1))
            used.append(second)
        if random.random() < 0.08:
            samples = _excerpt(random, samples, round(between(random, 0.4, 1) * RATE))
        yield _clip(random, samples, False, tuple(used))
    for _ in range(SYNTHETIC_CLIPS):
        yield _clip(random, other_sound(random, 200 * SHIFT), False, ())


def make_clips(corpora: Path, sounds: list[Sound]) -> list[Clip]:
    random = np.random.default_rng(0)
    clips = [*_speech_clips(random, corpora, sounds), *_sound_clips(random, sounds)]
    clips += _syllable_clips(np.random.default_rng(1), corpora)
    return [clip for clip in clips if clip.weights.any()]
