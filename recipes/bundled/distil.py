"""Training the student to give, for every 40 ms of degraded speech, the teacher's states for the clean speech."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import nn

from gmmrec.features.voice.frontend import CHANNELS
from gmmrec.systems.ubm.student import INPUTS, STRIDE, Block, Student, speaker_codes

WIDTH, HIDDEN, DILATIONS = 192, 256, (1, 2, 1, 3, 2, 4)
STEPS, CROPS, CROP_STEPS = 3000, 64, 48
DIMENSION = 64
WARP, MASK = 0.15, 6  # In mel channels.
POOLED_WEIGHT = 1.0  # The back end sees means over speech, in which the sounds' own differences cancel.

logger = logging.getLogger("gmmrec.recipes")


@dataclass(frozen=True)
class Lesson:
    """One window of speech."""

    inputs: np.ndarray  # (copies, frames, channels): as recorded, and then degraded
    targets: np.ndarray  # (steps, K)
    speech: np.ndarray  # (steps,) bool
    speaker: str
    weight: float  # How often it is drawn.


class Network(nn.Module):
    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.first, self.last = nn.Linear(INPUTS, WIDTH), nn.Linear(WIDTH, outputs)
        self.expand = nn.ModuleList(nn.Linear(3 * WIDTH, HIDDEN, bias=False) for _ in DILATIONS)
        self.norms = nn.ModuleList(nn.BatchNorm1d(HIDDEN) for _ in DILATIONS)
        self.project = nn.ModuleList(nn.Linear(HIDDEN, WIDTH, bias=False) for _ in DILATIONS)
        for layer in (*self.project, self.last):
            nn.init.zeros_(layer.weight)

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        states = self.first(inputs)
        for reach, expand, norm, project in zip(DILATIONS, self.expand, self.norms, self.project, strict=True):
            padded = nn.functional.pad(states, (0, 0, reach, reach))
            taps = torch.cat([padded[:, : -2 * reach], states, padded[:, 2 * reach :]], dim=2)
            states = states + project(norm(expand(taps).flatten(0, 1)).relu_()).view_as(states)
        return self.last(states)

    @torch.no_grad()
    def export(self) -> Student:
        """With the batch normalisation folded into the weights, and giving its last states as they are."""

        def array(tensor: torch.Tensor) -> np.ndarray:
            return np.ascontiguousarray(tensor.detach().numpy(), np.float16)

        blocks = []
        for reach, expand, norm, project in zip(DILATIONS, self.expand, self.norms, self.project, strict=True):
            gain = norm.weight / (norm.running_var + norm.eps).sqrt()
            parts = expand.weight.T * gain, norm.bias - gain * norm.running_mean, project.weight.T
            blocks.append(Block(reach, *map(array, parts)))
        first = array(self.first.weight.T), array(self.first.bias)
        return Student(*first, tuple(blocks), np.eye(WIDTH), np.empty(0, np.int64))


def distil(lessons: Sequence[Lesson], steps: int = STEPS) -> Student:
    torch.manual_seed(0)
    random, network = np.random.default_rng(0), Network(lessons[0].targets.shape[1])
    matrices = [layer.weight for layer in (*network.expand, *network.project)]
    others = [parameter for parameter in network.parameters() if not any(parameter is each for each in matrices)]
    optimisers = [
        torch.optim.Muon(matrices, lr=4e-3, weight_decay=0.1, ns_steps=3, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, lr=3e-3, weight_decay=0.01),
    ]
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(each, lambda step: min((step + 1) / 50, 1.5 * (1 - step / steps), 1))
        for each in optimisers
    ]
    shares = np.array([lesson.weight for lesson in lessons])
    recent = []
    for step, drawn in enumerate(random.choice(len(lessons), (steps, CROPS), p=shares / shares.sum()), 1):
        crops = zip(*(_crop(lessons[number], random) for number in drawn), strict=True)
        inputs, targets, speech = (torch.from_numpy(np.array(part)).float() for part in crops)
        with torch.autocast("cpu", torch.bfloat16):
            outputs = network(inputs)
        errors, spoken = (outputs.float() - targets) * speech[..., None], speech.sum(dim=1)
        by_step = errors.square().mean(dim=2).sum() / spoken.sum()
        pooled = (errors.sum(dim=1).square().mean(dim=1) / spoken.clamp(min=1)).sum() / spoken.sum()
        (by_step + POOLED_WEIGHT * pooled).backward()
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
        recent.append((by_step.item(), pooled.item()))
        if step % 200 == 0:
            logger.info("step %d of %d: squared error %.3f, pooled %.3f", step, steps, *np.mean(recent[-200:], axis=0))
    return finish(network.export(), lessons)


def finish(student: Student, lessons: Sequence[Lesson]) -> Student:
    """Keep the principal components of the last states, and note whom it has met."""
    sample = {lesson.speaker: lesson for lesson in reversed(lessons)}
    states = []
    for lesson in sample.values():
        count = min(len(lesson.speech), lesson.inputs.shape[1] // STRIDE)
        steps = lesson.inputs[0, : count * STRIDE].reshape(count, INPUTS).astype(np.float32)
        states.append(student.states(steps)[lesson.speech[:count]][::3])
    variances, axes = np.linalg.eigh(np.cov(np.concatenate(states).T))
    whitening = (axes[:, -DIMENSION:] / np.sqrt(variances[-DIMENSION:])).astype(np.float32)
    return replace(student, whitening=whitening, speakers=np.sort(speaker_codes(list(sample))))


def _crop(lesson: Lesson, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A window that is too short repeats."""
    count = len(lesson.targets)
    steps = (random.integers(max(count - CROP_STEPS, 0) + 1) + np.arange(CROP_STEPS)) % count
    copy = lesson.inputs[0 if random.random() < 0.25 else random.integers(len(lesson.inputs))]
    frames = np.clip((STRIDE * steps[:, None] + np.arange(STRIDE)).ravel() - random.integers(2), 0, len(copy) - 1)
    inputs = copy[frames].astype(np.float32)
    # So that no speaker can be known by heart: the channels move a little, and a band of them is hidden.
    places = np.clip(
        np.arange(CHANNELS) + np.interp(np.arange(CHANNELS), (0, 12, 26, 39), WARP * random.standard_normal(4)),
        0,
        CHANNELS - 1,
    )
    mixing = np.maximum(1 - np.abs(np.arange(CHANNELS)[:, None] - places), 0, dtype=np.float32)
    hidden = random.integers(CHANNELS)
    mixing[:, hidden : hidden + random.integers(MASK + 1)] = 0
    inputs[:, :CHANNELS] = inputs[:, :CHANNELS] @ mixing
    inputs[:, CHANNELS] += 0.3 * WARP * random.standard_normal()
    return inputs.reshape(CROP_STEPS, INPUTS), lesson.targets[steps], lesson.speech[steps]
