"""Train the speaker network on the `train` speakers, and leave it for train_scoring.py. It needs PyTorch."""

import argparse
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn.functional import cross_entropy, interpolate, normalize

from gmmrec.features.speakers.inputs import INPUTS
from gmmrec.features.voice.spectra import BANDS
from gmmrec.features.voice.tdnn import STRIDE
from recipes.common.recipe import output_options
from recipes.speakers.voices import NETWORK_FILE, TRAINING_CORPORA, Copies, copies, speakers
from recipes.voice.tdnn import Network, adam, fit

SIZE = 80  # Of a speaker vector.
LAYERS = [(1, 1, 160), (3, 1, 160), (3, 2, 160), (1, 1, 160), (1, 1, 384), (1, 1, SIZE)]
STEPS, BATCH = 6000, 128
LENGTHS = (48, 64, 96, 128, 160)  # Of the excerpts of a batch, in frames.
# Only these two show one voice in several emotions, and on held vowels beside sentences.
EMPHASIS = {"cremad": 2.5, "pvqd": 1.3}
MARGIN, SCALE, PAIR_SCALE = 0.15, 24.0, 12.0


def excerpts(random: np.random.Generator, voices: list[Copies], length: int) -> torch.Tensor:
    """(B, length, INPUTS) each in two halves from anywhere in its voice, through one more random microphone."""
    batch, half = np.empty((len(voices), length, INPUTS), np.float16), length // 2
    for row, voice, (channel, first, second, joined) in zip(
        batch, voices, random.random((len(voices), 4)), strict=True
    ):
        inputs = voice.inputs[int(channel * len(voice.inputs))]
        start = int(first * max(len(inputs) - length + 1, 1))
        places = np.arange(start, start + length)
        if joined < 0.3:
            places[half:] += int(second * len(inputs))
        inputs.take(places, axis=0, mode="wrap", out=row)
    frames = torch.from_numpy(batch).float()
    knots = torch.randn(len(voices), 1, 6) + torch.randn(len(voices), 1, 1) * torch.linspace(-1, 1, 6)
    colouring = interpolate(knots * torch.rand(len(voices), 1, 1), BANDS, mode="linear", align_corners=True)
    bands = frames[:, :, :BANDS] + colouring
    frames[:, :, :BANDS] = bands - bands.logsumexp(2, keepdim=True)
    frames[:, :, BANDS + 1] += 0.05 * torch.randn(len(voices), 1) * frames[:, :, BANDS + 2]  # People vary their pitch.
    return frames


def train(voices: list[Copies], steps: int = STEPS) -> dict[str, np.ndarray]:
    """Two losses on an excerpt's mean output: additive-margin softmax, and finding its voice's other excerpt."""
    random = np.random.default_rng(0)
    torch.manual_seed(0)
    voices = [Copies(corpus, [each for each in inputs if len(each) >= 20 * STRIDE]) for corpus, inputs in voices]
    voices = [voice for voice in voices if voice.inputs]
    network = Network(np.concatenate([voice.inputs[-1] for voice in voices[::20]]), LAYERS)
    centres = nn.Parameter(torch.randn(len(voices), SIZE) * 0.1)
    chances = np.array([len(voice.inputs[0]) ** 0.7 * EMPHASIS.get(voice.corpus, 1) for voice in voices])
    chances /= chances.sum()

    def loss() -> torch.Tensor:
        numbers = np.tile(random.choice(len(voices), BATCH // 2, replace=False, p=chances), 2)
        frames = excerpts(random, [voices[number] for number in numbers], random.choice(LENGTHS))
        vectors = normalize(network.linears[-1](network.hidden(frames).mean(1).float()))
        classes, logits = torch.from_numpy(numbers), SCALE * vectors @ normalize(centres).T
        logits = logits.scatter_add(1, classes[:, None], torch.full((BATCH, 1), -SCALE * MARGIN))
        alike = (PAIR_SCALE * vectors @ vectors.T).fill_diagonal_(-torch.inf)
        return cross_entropy(logits, classes) + cross_entropy(alike, torch.arange(BATCH).roll(BATCH // 2))

    # Muon, on the hidden layers, gets as far in a fraction of Adam's steps.
    matrices = [linear.weight for linear in network.linears[:-1]]
    others = [each for each in network.parameters() if all(each is not matrix for matrix in matrices)]
    muon = torch.optim.Muon(matrices, 0.006, weight_decay=0.1, adjust_lr_fn="match_rms_adamw")
    fit([muon, adam(others, 0.005), adam([centres], 0.02)], loss, steps)
    return network.arrays()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, parents=[output_options("speakers")])
    parser.add_argument("corpora", type=Path)
    given = parser.parse_args()
    people = [speaker for name in TRAINING_CORPORA for speaker in speakers(given.corpora, name, "train")]
    given.work.mkdir(parents=True, exist_ok=True)
    np.savez(given.work / NETWORK_FILE, **train(list(copies(people))))


if __name__ == "__main__":
    main()
