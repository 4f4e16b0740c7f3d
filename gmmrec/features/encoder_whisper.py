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

RATE = 16000
_FFT_SAMPLES = 400
_HOP_SAMPLES = 160


class Whisper:
    """Matrix products run in `dtype`; the residual stream and the normalisations stay in float32."""

    def __init__(
        self, weights: Path, config: dict[str, Any], depth: int, device: torch.device, dtype: torch.dtype
    ) -> None:
        self._depth, self._dtype, self._heads = depth, dtype, config["encoder_attention_heads"]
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
                    exact = "layer_norm" in name or "embed_positions" in name
                    self._tensors[name] = file.get_tensor(key).to(device, torch.float32 if exact else dtype)

    def layers(self, waveforms: Sequence[Tensor]) -> Iterator[Sequence[Tensor]]:
        """Yields for layers 0 (the convolutions) to `depth` one (frames, width) matrix per 16 kHz waveform."""
        embedded = [self._embed(waveform) for waveform in waveforms]
        lengths = [len(frames) for frames in embedded]
        yield embedded
        # Laid end to end, the recordings share every large matrix product; only attention takes them one by one.
        hidden = torch.cat(embedded)
        for layer in range(self._depth):
            hidden = hidden + self._attention(hidden, lengths, f"layers.{layer}.self_attn")
            hidden += self._feed_forward(hidden, f"layers.{layer}")
            yield hidden.split(lengths)

    def _embed(self, waveform: Tensor) -> Tensor:
        level = self._spectrogram(waveform)[:, :-1].clamp(min=1e-10).log10()
        frames = ((level.maximum(level.max() - 8) + 4) / 4).to(self._dtype)
        for name, stride in (("conv1", 1), ("conv2", 2)):
            frames = functional.gelu(functional.conv1d(frames, *self._parameters(name), stride=stride, padding=1))
        return self._tensors["embed_positions.weight"][: frames.shape[1]] + frames.T

    def _attention(self, hidden: Tensor, lengths: list[int], name: str) -> Tensor:
        normal = self._normalise(hidden, f"{name}_layer_norm")
        queries, keys, values = (
            self._linear(normal, f"{name}.{kind}_proj").unflatten(1, (self._heads, -1)).transpose(0, 1)[None]
            for kind in "qkv"
        )  # each (1, heads, frames, width / heads)
        attended = [
            functional.scaled_dot_product_attention(*one)[0].transpose(0, 1)
            for one in zip(queries.split(lengths, 2), keys.split(lengths, 2), values.split(lengths, 2), strict=True)
        ]
        return self._linear(torch.cat(attended).flatten(1), f"{name}.out_proj")

    def _feed_forward(self, hidden: Tensor, name: str) -> Tensor:
        inner = functional.gelu(self._linear(self._normalise(hidden, f"{name}.final_layer_norm"), f"{name}.fc1"))
        return self._linear(inner, f"{name}.fc2")

    def _normalise(self, hidden: Tensor, name: str) -> Tensor:
        return functional.layer_norm(hidden, hidden.shape[-1:], *self._parameters(name)).to(self._dtype)

    def _linear(self, frames: Tensor, name: str) -> Tensor:
        return functional.linear(frames, *self._parameters(name))

    def _parameters(self, name: str) -> tuple[Tensor, Tensor | None]:
        return self._tensors[f"{name}.weight"], self._tensors.get(f"{name}.bias")
