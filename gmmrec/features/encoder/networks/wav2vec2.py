"""The lower layers of wav2vec2 and its relatives, which read the waveform itself. They run on PyTorch."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import safe_open
from threadpoolctl import ThreadpoolController
from torch.nn.functional import layer_norm
from transformers import AutoConfig, AutoModel

from gmmrec.features.encoder.networks.base import sinc_upsample


class Wav2Vec2:
    def __init__(self, weights: Path, config: Mapping[str, Any], depth: int, device: torch.device) -> None:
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
        self._model, self._device = model.to(device, torch.float32).eval(), device
        self._openmp = ThreadpoolController().select(user_api="openmp")

    @torch.inference_mode()
    def states(self, samples: np.ndarray, rate: int, layers: Sequence[int]) -> list[np.ndarray]:
        """One (frames, width) matrix for each of `layers`, with every frame normalised."""
        waveform = torch.from_numpy(sinc_upsample(samples, rate)).to(self._device)
        standard = layer_norm(waveform, waveform.shape, eps=1e-7)
        torch.get_num_threads()  # PyTorch resets a thread's limit when it first meets that thread, so let it meet this.
        with self._openmp.limit(limits=1):  # Unlike torch.set_num_threads, this concerns the calling thread alone.
            hidden = self._model(standard[None], output_hidden_states=True).hidden_states
        return [layer_norm(hidden[layer][0], hidden[layer].shape[2:]).cpu().numpy() for layer in layers]
