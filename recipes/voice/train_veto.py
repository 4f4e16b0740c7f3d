"""Train the speech detector's second stage.

It needs PyTorch. Beside the network that ships, it trains one without each fold and one without three kinds of
sound, for results.py to score.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import softplus

from gmmrec.features.voice.detection.traits import TRAITS
from gmmrec.features.voice.detection.veto import INPUTS, WEIGHTS_FILE
from gmmrec.features.voice.tdnn import STRIDE, WIDTH_UNIT
from recipes.common.recipe import output_options, output_path
from recipes.voice.tdnn import Network, adam, fit
from recipes.voice.veto_clips import LEFT_OUT, Clip, make_clips, real_sounds

LAYERS = [(1, 1, 64), (3, 1, 64), (3, 2, 64), (3, 4, 64), (3, 8, 64), (1, 1, 64), (1, 1, WIDTH_UNIT)]
STEPS, BATCH, FRAMES = 3500, 48, 192


def train(clips: list[Clip], steps: int = STEPS) -> dict[str, np.ndarray]:
    """Output 0 becomes the log odds of speech, at each step and as the mean over an excerpt."""
    random = np.random.default_rng(0)
    torch.manual_seed(0)
    network = Network(np.concatenate([clip.inputs for clip in clips[::40]]), LAYERS)
    signs = np.array([1.0 if clip.speech else -1.0 for clip in clips], np.float32)
    chances = np.sqrt([clip.weights.sum(dtype=float) for clip in clips]).clip(max=8)
    for sign in 1, -1:
        chances[signs == sign] /= 2 * chances[signs == sign].sum()
    draws = iter(random.choice(len(clips), (steps, BATCH), p=chances))

    def loss() -> torch.Tensor:
        numbers = next(draws)
        inputs, weights = np.zeros((BATCH, FRAMES, INPUTS), np.float16), np.zeros((BATCH, FRAMES), np.float32)
        present = np.zeros((BATCH, FRAMES // STRIDE, 1), bool)
        for row, number in enumerate(numbers):
            clip = clips[number]
            start = random.integers(max(len(clip.inputs) - FRAMES, 0) + 1)
            count = min(len(clip.inputs), FRAMES)
            inputs[row, :count], weights[row, :count] = (each[start : start + count] for each in clip[:2])
            inputs[row, count:], present[row, : -(-count // STRIDE)] = inputs[row, count - 1], True
        # Offsets, and traits and bands taken away, keep it from knowing a recording by any one of them.
        offsets = torch.randn(BATCH, 1, INPUTS) * 0.2 * network.deviation
        kept = torch.rand(BATCH, 1, INPUTS) > 0.05
        kept[:, :, TRAITS:] &= torch.rand(BATCH, 1, 1) > 0.1
        frames = (torch.from_numpy(inputs).float() + (offsets - network.mean)) * kept + network.mean
        margins = network(frames, torch.from_numpy(present))[:, :, 0] * torch.from_numpy(signs[numbers, None])
        counts = torch.from_numpy(weights.reshape(BATCH, -1, STRIDE).sum(axis=2))
        totals = counts.sum(1) + 1e-3
        errors = (softplus(-margins) * counts).sum(1) / totals + softplus(-(margins * counts).sum(1) / totals)
        return (errors * totals.clamp(max=30)).mean() / 30

    fit([adam(network.parameters(), 0.006)], loss, steps)
    return network.arrays()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, parents=[output_options("voice")])
    parser.add_argument("corpora", type=Path)
    given = parser.parse_args()
    sounds = real_sounds(given.corpora)
    clips = make_clips(given.corpora, sounds)
    given.work.mkdir(parents=True, exist_ok=True)
    np.savez(output_path(given, WEIGHTS_FILE), **train(clips))
    for name, is_out in LEFT_OUT.items():
        rest = [clip for clip in clips if not any(is_out(sounds[number]) for number in clip.sounds)]
        np.savez(given.work / f"veto without {name}.npz", **train(rest))


if __name__ == "__main__":
    main()
