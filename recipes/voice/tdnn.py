"""gmmrec's time-delay network in PyTorch, and a loop that trains it."""

from collections.abc import Callable, Iterable

import numpy as np
import torch
from torch import nn
from torch.optim import Optimizer
from torch.optim.lr_scheduler import LambdaLR

from gmmrec.features.voice.tdnn import STRIDE


class Network(nn.Module):
    """`layers` are (taps, dilation, width). Inputs are standardised and hidden layers batch-normalised."""

    def __init__(self, sample: np.ndarray, layers: list[tuple[int, int, int]]) -> None:
        super().__init__()
        self.layers = layers
        self.mean, self.deviation = (
            torch.tensor(each(sample.astype(np.float32), axis=0)) for each in (np.mean, np.std)
        )
        depths = [STRIDE * sample.shape[1], *(width for _, _, width in layers)]
        self.linears = nn.ModuleList(
            nn.Linear(taps * depth, width) for (taps, _, width), depth in zip(layers, depths, strict=False)
        )
        self.norms = nn.ModuleList(nn.BatchNorm1d(width) for _, _, width in layers[:-1])

    def hidden(self, frames: torch.Tensor, present: torch.Tensor | None = None) -> torch.Tensor:
        """(B, T, D) -> (B, T / STRIDE, width), before the last layer. `present` (B, T / STRIDE, 1) masks padding."""
        values = ((frames - self.mean) / self.deviation).reshape(len(frames), frames.shape[1] // STRIDE, -1).bfloat16()
        for (taps, dilation, _), linear, norm in zip(self.layers, self.linears, self.norms, strict=False):
            spliced, steps = values, values.shape[1]
            if taps > 1:
                padded = nn.functional.pad(values, (0, 0, taps // 2 * dilation, taps // 2 * dilation))
                spliced = torch.cat([padded[:, tap * dilation : tap * dilation + steps] for tap in range(taps)], 2)
            with torch.autocast("cpu", torch.bfloat16):
                units = norm(linear(spliced.flatten(0, 1))).relu_().unflatten(0, (-1, steps))
            values = values + units if taps > 1 else units
            values = values if present is None else values * present
        return values

    def forward(self, frames: torch.Tensor, present: torch.Tensor) -> torch.Tensor:
        return self.linears[-1](self.hidden(frames, present).float())

    @torch.no_grad()
    def arrays(self) -> dict[str, np.ndarray]:
        """What `Tdnn.of` reads, with the standardisation and the batch norms folded into the weights."""
        parts = []
        for number, linear in enumerate(self.linears):
            matrix, bias = linear.weight.T, linear.bias
            if number == 0:
                matrix = matrix / self.deviation.repeat(STRIDE)[:, None]
                bias = bias - self.mean.repeat(STRIDE) @ matrix
            if number < len(self.norms):
                norm = self.norms[number]
                scale = norm.weight / (norm.running_var + norm.eps).sqrt()
                matrix, bias = matrix * scale, (bias - norm.running_mean) * scale + norm.bias
            parts += [matrix.flatten(), bias]
        return {"layers": np.array(self.layers), "weights": torch.cat(parts).numpy().astype(np.float16)}


def adam(parameters: Iterable[nn.Parameter], rate: float) -> Optimizer:
    return torch.optim.AdamW(parameters, rate, betas=(0.9, 0.98), weight_decay=0.1, fused=True)


def fit(optimisers: list[Optimizer], loss: Callable[[], torch.Tensor], steps: int) -> None:
    """The learning rates warm up, and then fall to nothing. `loss` draws a new batch each time."""
    schedules = [LambdaLR(each, lambda step: min((step + 1) / 60, 1 - step / steps)) for each in optimisers]
    losses = []
    for step in range(1, steps + 1):
        (value := loss()).backward()
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
        losses.append(value.item())
        if step % 500 == 0:
            print(f"step {step} of {steps}: loss {np.mean(losses[-500:]):.3f}", flush=True)
