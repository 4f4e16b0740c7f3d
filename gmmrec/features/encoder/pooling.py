"""Running an encoder over windows of speech, and summing its states."""

import threading
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np
import torch
import torchaudio
from safetensors import SafetensorError
from threadpoolctl import ThreadpoolController

from gmmrec.errors import ModelError
from gmmrec.features.encoder.files import EncoderFiles
from gmmrec.features.encoder.linear import IntegerLinear, Linear, RoundedLinear, has_integer_products
from gmmrec.features.encoder.whisper import RATE, Whisper
from gmmrec.features.encoder.windows import Window
from gmmrec.features.torch_extra import choose_device
from gmmrec.runtime.options import Runtime
from gmmrec.runtime.parallel.shards import ordered_map

# Frames in one pass. On a CPU, enough to be worth fetching the weights and few enough to share out among cores.
_PASS_FRAMES = {"cpu": 400, "cuda": 8000}
_loading = threading.Lock()


def pool_windows(front_end: Any, windows: Sequence[Window], runtime: Runtime) -> list[np.ndarray]:
    """One row of sums for each window."""
    device = choose_device(runtime.device)
    if not windows:
        return []
    with _loading:
        pooler = _load(front_end, device, IntegerLinear if has_integer_products(device) else RoundedLinear)
        cores = _cores(runtime.jobs)
    passes = list(_passes(windows, _PASS_FRAMES[device.type]))
    sums = ordered_map(partial(_on_one_core, pooler, cores), passes, min(runtime.jobs, len(passes)))
    return [row for rows in sums for row in rows]


class Pooler:
    def __init__(self, front_end: Any, device: torch.device, linear: type[Linear]) -> None:
        front_end = front_end.pinned()
        files = EncoderFiles.find(front_end.encoder, front_end.encoder_revision, front_end.checksum)
        self._layers, self._device = front_end.layers or (), device
        # A sharp filter: a gentle one would mirror the telephone band into the empty octave above it.
        self._resample = torchaudio.transforms.Resample(
            front_end.rate, RATE, "sinc_interp_kaiser", lowpass_filter_width=32, rolloff=0.95
        ).to(device)
        depth = max(1, *self._layers)
        try:
            if files.config["model_type"] == "whisper":
                self._network: Any = Whisper(files.weights, files.config, depth, device, linear)
            else:
                from gmmrec.features.encoder.wav2vec2 import Wav2Vec2

                self._network = Wav2Vec2(files.weights, files.config, depth, device)
            self([Window(np.zeros(front_end.rate // 10, np.float32), np.ones(5, bool))])
        except (SafetensorError, KeyError, RuntimeError, TypeError, ValueError) as error:
            raise ModelError(f"{files.weights}: damaged, or not what its config.json describes: {error!r}") from None

    @torch.inference_mode()
    def __call__(self, windows: Sequence[Window]) -> np.ndarray:
        """(windows, 1 + 2 x layers x width)"""
        waveforms = [self._resample(torch.from_numpy(window.samples).to(self._device)) for window in windows]
        spoken = [torch.from_numpy(window.speech).to(self._device, torch.float32) for window in windows]
        moments = []
        for layer, states in enumerate(self._network.layers(waveforms)):
            spoken = [mask[: len(state)] for mask, state in zip(spoken, states, strict=True)]
            if layer in self._layers:
                moments.append(torch.stack(list(map(_moments, spoken, states))))
        counts = torch.stack([mask.sum() for mask in spoken])
        return torch.column_stack([counts, torch.stack(moments, dim=2).flatten(1)]).cpu().numpy()


def _moments(spoken: torch.Tensor, states: torch.Tensor) -> torch.Tensor:
    """(2, width). Each frame is normalised first: the few that attention parks on are hundreds of times too large."""
    normal = torch.nn.functional.layer_norm(states, states.shape[1:])
    return torch.stack([spoken @ normal, spoken @ normal.square()])


_load = lru_cache(maxsize=2)(Pooler)


@cache
def _cores(jobs: int) -> threading.Semaphore:
    """Shared by all shards, so that one long file and many short ones both keep `jobs` cores busy, and no more."""
    return threading.Semaphore(jobs)


@cache
def _openmp() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="openmp")


def _on_one_core(pooler: Pooler, cores: threading.Semaphore, windows: Sequence[Window]) -> np.ndarray:
    torch.get_num_threads()  # PyTorch resets a thread's limit when it first meets that thread, so let it meet this one.
    with cores, _openmp().limit(limits=1):  # Unlike torch.set_num_threads, this concerns the calling thread alone.
        return pooler(windows)


def _passes(windows: Sequence[Window], frames: int) -> Iterator[Sequence[Window]]:
    start = total = 0
    for end, window in enumerate(windows, 1):
        total += len(window.speech)
        if total >= frames or end == len(windows):
            yield windows[start:end]
            start, total = end, 0
