"""Train the network that tells speech from other sound: python -m recipes.voice.train_detector CORPORA

Its speech comes only from the two corpora that allow any use; everything else is synthesised.
"""

import argparse
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soxr
from scipy import ndimage, sparse, special

from gmmrec.audio.synthesis import SyntheticSpeaker
from gmmrec.features.voice.analysis import voice_and_traits
from gmmrec.features.voice.detection.speech import BLOCK, PRIOR_FRAMES, REACHES, UNITS, WEIGHTS_FILE, Detector
from gmmrec.features.voice.detection.traits import TRAITS
from gmmrec.features.voice.spectra import SHIFT
from gmmrec.runtime.storage.files import replacing
from recipes.common.recipe import output_options, output_path
from recipes.voice.corpora import RATE, load
from recipes.voice.sounds import SOUNDS, Random, at_level, between, random_channel, unit

CLIPS, BATCH, EPOCHS = 16000, 32, 24
KINDS = [*SOUNDS, "melody", "melody", "plucked", "sweep", "band", "band", "band"]


class Clip(NamedTuple):
    traits: np.ndarray  # (judged frames, TRAITS)
    counts: np.ndarray  # (blocks,) judged frames
    votes: np.ndarray  # (blocks,) from -1, all other sound, to 1, all speech


def other_sound(random: Random, count: int) -> np.ndarray:
    sound = unit(SOUNDS[random.choice(KINDS)](random, count))
    if random.random() < 0.1:
        sound += unit(SOUNDS[random.choice(KINDS)](random, count)) * between(random, 0.1, 1)
    return sound


def some_speech(random: Random, utterances: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Samples, and for each 1 within speech and 0 where the truth is unclear."""
    if random.random() < 0.04:
        samples = SyntheticSpeaker(random.choice(["f", "m"]), random.uniform(6, 80), random).speak(2)
    else:
        samples = utterances[random.integers(len(utterances))][: 6 * RATE]
        samples = soxr.resample(samples, RATE, round(RATE * between(random, 0.87, 1.25)), "LQ")
    voice = voice_and_traits(samples)[0]
    power = voice.bands.sum(axis=1)
    vowels = (voice.f0 > 0) & (power > 0.01 * power.max())
    truth = np.pad(np.repeat(ndimage.maximum_filter1d(vowels, 21), SHIFT), (SHIFT, 2 * SHIFT))[: len(samples)] * 1.0
    if random.random() < 0.3 and vowels.any():  # One word or vowel alone, best of all a long one.
        chances = ndimage.uniform_filter1d(vowels * power.astype(float) ** 0.25, 25).clip(0) ** 6
        middle = SHIFT * random.choice(len(vowels), p=chances / chances.sum())
        half = round(between(random, 0.1, 0.35) * RATE)
        samples, truth = (values[max(middle - half, 0) : middle + half] for values in (samples, truth))
    if random.random() < 0.25:
        steady = SOUNDS[random.choice(["noise", "noise", "hum"])](random, len(samples))
        return unit(samples) + unit(steady) * between(random, 0.2, 1.3), truth
    if random.random() < 0.12:
        return unit(samples) + other_sound(random, len(samples)) * between(random, 0.03, 0.5), truth
    return unit(samples), truth


def make_clip(random: Random, utterances: list[np.ndarray]) -> Clip:
    parts = []
    for kind in random.choice(["s", "o", "so", "os", "oo"], p=[0.4, 0.44, 0.06, 0.06, 0.04]):
        count = round(between(random, 0.25, 1.5) * RATE if random.random() < 0.25 else random.uniform(1.5, 5) * RATE)
        sound, truth = some_speech(random, utterances) if kind == "s" else (other_sound(random, count), -np.ones(count))
        gaps = (random.random(2) * RATE * (random.random() < 0.25)).astype(int)
        parts.append((np.pad(sound * between(random, 0.4, 2.5), gaps), np.pad(truth, gaps)))
    samples, truth = map(np.concatenate, zip(*parts, strict=True))
    heard = random_channel(random, samples) if random.random() < 0.7 else at_level(samples, -6)
    _, traits, is_judged = voice_and_traits(heard)
    judged = np.flatnonzero(is_judged)
    votes = np.bincount(judged // BLOCK, truth.take(judged * SHIFT + SHIFT, mode="clip")) / BLOCK
    return Clip(traits[judged], np.bincount(judged // BLOCK), votes)


def pooling(clips: list[Clip]) -> tuple[sparse.csr_array, list[sparse.csr_array], np.ndarray]:
    """Matrices that take frames to block sums and those to context means, and the blocks' votes."""
    counts = np.concatenate([np.pad(clip.counts, (0, max(REACHES))) for clip in clips])
    votes = np.concatenate([np.pad(clip.votes, (0, max(REACHES))) for clip in clips])
    frames = counts.sum()
    to_blocks = sparse.csr_array((np.ones(frames, "f"), np.arange(frames), np.r_[0, np.cumsum(counts)]))
    contexts = []
    for reach in REACHES:
        around = sparse.diags_array([1.0] * (2 * reach + 1), offsets=range(-reach, reach + 1), shape=(len(counts),) * 2)
        contexts.append((sparse.diags_array(1 / (around @ counts + PRIOR_FRAMES)) @ around).astype("f").tocsr())
    return to_blocks, contexts, votes.astype("f")


def gradients(network: Detector, traits: np.ndarray, clips: list[Clip]) -> list[np.ndarray]:
    """Of the cross-entropy of the blocks, each weighted by its vote."""
    to_blocks, contexts, votes = pooling(clips)
    first, second, output = network
    units = np.maximum(traits @ first[:-1] + first[-1], 0)
    sums = to_blocks @ units
    means = np.hstack([context @ sums for context in contexts])
    hidden = np.maximum(means @ second[:-1] + second[-1], 0)
    error = (special.expit(hidden @ output[:-1] + output[-1]) - (votes > 0)) * np.abs(votes) / len(clips)
    at_hidden = np.outer(error, output[:-1]) * (hidden > 0)
    at_means = np.hsplit(at_hidden @ second[:-1].T, len(contexts))
    at_units = to_blocks.T @ sum(context.T @ part for context, part in zip(contexts, at_means, strict=True))
    at_units *= units > 0
    layers = (traits, at_units), (means, at_hidden), (hidden, error)
    return [np.concatenate([inputs.T @ errors, errors.sum(axis=0, keepdims=True)]) for inputs, errors in layers]


def train(random: Random, clips: list[Clip]) -> Detector:
    """Adam with weight decay, on standardised traits with noise added."""
    sample = np.concatenate([clip.traits for clip in clips[:2000]])
    mean, deviation = sample.mean(axis=0), sample.std(axis=0)
    shapes = (TRAITS + 1, UNITS), (len(REACHES) * UNITS + 1, UNITS), (UNITS + 1,)
    network = Detector(*(random.normal(0, shape[0] ** -0.5, shape).astype("f") for shape in shapes))
    moments = [np.zeros((2, *shape), "f") for shape in shapes]
    steps = EPOCHS * len(clips) // BATCH
    for step in range(steps):
        batch = [clips[number] for number in random.integers(len(clips), size=BATCH)]
        shifts = random.normal(0, 0.15, (BATCH, TRAITS)).astype("f") * deviation - mean
        traits = np.concatenate([clip.traits + shift for clip, shift in zip(batch, shifts, strict=True)]) / deviation
        rate = 0.006 * min(step / 100, 1 - step / steps)
        for weights, (first, second), slope in zip(network, moments, gradients(network, traits, batch), strict=True):
            first += 0.1 * (slope - first)
            second += 0.01 * (slope**2 - second)
            weights -= rate * (first / (np.sqrt(second) + 1e-8) + 0.05 * weights)
    network.frame_layer[:-1] /= deviation[:, None]
    network.frame_layer[-1] -= mean @ network.frame_layer[:-1]
    return network


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, parents=[output_options("voice")])
    parser.add_argument("corpora", type=Path)
    given = parser.parse_args()
    random = np.random.default_rng(0)
    utterances = [
        samples for name in ("speechocean762", "cremad") for _, samples in load(given.corpora / name / "train")
    ]
    clips = [make_clip(random, utterances) for _ in range(CLIPS)]
    network = train(random, [clip for clip in clips if len(clip.traits)])
    with replacing(output_path(given, WEIGHTS_FILE)) as stream:
        np.savez(stream, **network._asdict())


if __name__ == "__main__":
    main()
