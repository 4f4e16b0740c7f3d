"""The lower layers of a Whisper encoder, run on recordings of any length up to 30 s with no padding at all.

`transformers` insists on exactly 30 s of input and takes seconds to import, so the few lines of the forward pass are
written out here over the checkpoint's own tensors; a test holds them to the `transformers` result.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
import torchaudio
from safetensors import safe_open
from torch import Tensor
from torch.nn import functional

from gmmrec.features.encoder.linear import Linear

RATE = 16000
_FFT_SAMPLES = 400
_HOP_SAMPLES = 160
_LINEARS = {
    "attention_in": ("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"),
    "attention_out": ("self_attn.out_proj",),
    "widen": ("fc1",),
    "narrow": ("fc2",),
}


class Whisper:
    def __init__(
        self, weights: Path, config: dict[str, Any], depth: int, device: torch.device, linear: type[Linear]
    ) -> None:
        self._depth, self._heads = depth, config["encoder_attention_heads"]
        self._spectrogram = torchaudio.transforms.MelSpectrogram(
            RATE,
            _FFT_SAMPLES,
            hop_length=_HOP_SAMPLES,
            n_mels=config["num_mel_bins"],
            norm="slaney",
            mel_scale="slaney",
        ).to(device)
        wanted = ("conv", "embed_positions.", *(f"layers.{layer}." for layer in range(depth)))
        self._tensors: dict[str, Tensor] = {}
        with safe_open(weights, "pt") as file:
            for key in file.keys():  # noqa: SIM118 - not a dict
                name = key.removeprefix("model.").removeprefix("encoder.")
                if name.startswith(wanted):
                    self._tensors[name] = file.get_tensor(key).to(device, torch.float32)
        self._linears = {
            f"layers.{layer}.{name}": linear(*self._take([f"layers.{layer}.{part}" for part in parts]))
            for layer in range(depth)
            for name, parts in _LINEARS.items()
        }

    def _take(self, names: list[str]) -> tuple[Tensor, Tensor]:
        """The weights and biases of linear layers that have one input, stacked into one layer."""
        weights = [self._tensors.pop(f"{name}.weight") for name in names]
        biases = [
            self._tensors.pop(f"{name}.bias", weight.new_zeros(len(weight)))  # Keys have none.
            for name, weight in zip(names, weights, strict=True)
        ]
        return torch.cat(weights), torch.cat(biases)

    def layers(self, waveforms: Sequence[Tensor]) -> Iterator[Sequence[Tensor]]:
        """Yields for layers 0 (the convolutions) to `depth` one (frames, width) matrix per 16 kHz waveform."""
        embedded = [self._embed(waveform) for waveform in waveforms]
        lengths = [len(frames) for frames in embedded]
        yield embedded
        # Laid end to end, the recordings share every large matrix product; only attention takes them one by one.
        hidden = torch.cat(embedded)
        for layer in range(self._depth):
            hidden = hidden + self._attention(hidden, lengths, f"layers.{layer}")
            hidden += self._feed_forward(hidden, f"layers.{layer}")
            yield hidden.split(lengths)

    def _embed(self, waveform: Tensor) -> Tensor:
        level = self._spectrogram(waveform)[:, :-1].clamp(min=1e-10).log10()
        frames = (level.maximum(level.max() - 8) + 4) / 4
        for name, stride in (("conv1", 1), ("conv2", 2)):
            frames = functional.gelu(functional.conv1d(frames, *self._parameters(name), stride=stride, padding=1))
        return (self._tensors["embed_positions.weight"][: frames.shape[1]] + frames.T).contiguous()

    def _attention(self, hidden: Tensor, lengths: list[int], name: str) -> Tensor:
        projected = self._linears[f"{name}.attention_in"](self._normalise(hidden, f"{name}.self_attn_layer_norm"))
        # (queries, keys and values, 1, heads, frames, width / heads)
        heads = projected.unflatten(1, (3, 1, self._heads, -1)).permute(1, 2, 3, 0, 4)
        attended = [functional.scaled_dot_product_attention(*one)[0].transpose(0, 1) for one in heads.split(lengths, 3)]
        return self._linears[f"{name}.attention_out"](torch.cat(attended).flatten(1))

    def _feed_forward(self, hidden: Tensor, name: str) -> Tensor:
        wide = self._linears[f"{name}.widen"](self._normalise(hidden, f"{name}.final_layer_norm"))
        return self._linears[f"{name}.narrow"](torch.ops.aten.gelu_(wide))

    def _normalise(self, hidden: Tensor, name: str) -> Tensor:
        return functional.layer_norm(hidden, hidden.shape[-1:], *self._parameters(name))

    def _parameters(self, name: str) -> tuple[Tensor, Tensor]:
        return self._tensors[f"{name}.weight"], self._tensors[f"{name}.bias"]
