"""The lower layers of wav2vec2 and its relatives, which read the waveform itself."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from torch import Tensor
from transformers import AutoConfig, AutoModel


class Wav2Vec2:
    def __init__(self, weights: Path, config: dict[str, Any], depth: int, device: torch.device) -> None:
        # A configuration can name code to fetch, as a model class or an attention kernel; plain fields alone pass.
        known = AutoConfig.for_model(config["model_type"]).to_diff_dict()
        fields = {key: value for key, value in config.items() if key in known and not key.startswith("_")}
        fields |= {"num_hidden_layers": depth, "mask_time_prob": 0.0, "mask_feature_prob": 0.0, "add_adapter": False}
        with torch.device("meta"):
            model = AutoModel.from_config(AutoConfig.for_model(**fields), attn_implementation="eager")
        if config.get("do_stable_layer_norm"):
            # It belongs after the whole stack, not after our last layer.
            model.encoder.layer_norm = torch.nn.Identity()
        with safe_open(weights, "pt") as file:
            names = {key.removeprefix(f"{model.base_model_prefix}."): key for key in file.keys()}  # noqa: SIM118
            tensors = {name: file.get_tensor(key) for name, key in names.items()}
        if missing := model.load_state_dict(tensors, strict=False, assign=True).missing_keys:
            raise KeyError(missing[0])
        self._model = model.to(device, torch.float32).eval()

    def layers(self, waveforms: Sequence[Tensor]) -> Iterator[Sequence[Tensor]]:
        """Yields for layers 0 (the convolutions) to `depth` one (frames, width) matrix per 16 kHz waveform."""
        # One at a time: the first convolution is normalised over time, so padding would change every frame.
        return zip(*map(self._hidden_states, waveforms), strict=True)

    def _hidden_states(self, waveform: Tensor) -> list[Tensor]:
        standard = torch.nn.functional.layer_norm(waveform, waveform.shape, eps=1e-7)
        return [state[0] for state in self._model(standard[None], output_hidden_states=True).hidden_states]
