"""Whisper's linear layers, which are nine tenths of its work."""

import torch
from torch import Tensor

# Without VNNI instructions, pairs of products are added in 16 bits. With weights of 7 bits they cannot overflow, so
# every CPU gives the same sums.
_LARGEST_WEIGHT = 63
_LARGEST_INPUT = 255


def has_integer_products(device: torch.device) -> bool:
    return (
        device.type == "cpu" and torch.backends.mkldnn.is_available() and bool(torch.cpu.get_capabilities().get("avx2"))
    )


class Linear:
    """In float32, with the weights as given."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        self._weight, self._bias = weight, bias

    def __call__(self, frames: Tensor) -> Tensor:
        return torch.nn.functional.linear(frames, self._weight, self._bias)


class RoundedLinear(Linear):
    """In float32, with the weights that IntegerLinear has, so that a head trained on one serves on the other."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        levels, steps = _rounded(weight)
        super().__init__(levels * steps[:, None], bias)


class IntegerLinear(Linear):
    """In 8-bit integers. Each frame is rounded on a scale of its own, so what shares the pass does not change it."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        levels, self._steps = _rounded(weight)
        super().__init__(torch.ops.onednn.qlinear_prepack(levels.to(torch.int8), None), bias)
        self._totals, self._zeros = levels.sum(dim=1) * self._steps, torch.zeros(len(weight), dtype=torch.long)

    def __call__(self, frames: Tensor) -> Tensor:
        low = frames.amin(dim=1, keepdim=True)
        step = (frames.amax(dim=1, keepdim=True) - low).clamp(min=1e-20) / _LARGEST_INPUT
        # By way of int16, the conversion is vectorised.
        levels = (frames - (low - step / 2)).div_(step).to(torch.int16).to(torch.uint8)
        products = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, 0, self._weight, self._steps, self._zeros, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return torch.addcmul(self._bias, products, step, out=products).addcmul_(low, self._totals)


def _rounded(weight: Tensor) -> tuple[Tensor, Tensor]:
    """Whole numbers (outputs, inputs), and what 1 is worth in each row."""
    steps = weight.abs().amax(dim=1).clamp(min=1e-20) / _LARGEST_WEIGHT
    return (weight / steps[:, None]).round(), steps
