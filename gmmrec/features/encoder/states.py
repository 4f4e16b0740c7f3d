"""Running an encoder over windows of speech, a window to a core."""

import threading
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache, partial

import numpy as np

from gmmrec.features.encoder.engine import Engine
from gmmrec.features.encoder.networks.base import GraphNetwork
from gmmrec.features.encoder.sources import Source
from gmmrec.features.encoder.windows import Window
from gmmrec.features.torch_extra import choose_device
from gmmrec.runtime.options import Runtime
from gmmrec.runtime.parallel.blas import one_blas_thread
from gmmrec.runtime.parallel.shards import ordered_map

_loading = threading.Lock()


def window_states(source: Source, rate: int, windows: Iterable[Window], runtime: Runtime) -> Iterator[np.ndarray]:
    """For each window, its normalised states (layers, frames, width)."""
    with _loading:
        encoder, cores = _load(source, rate, runtime.device), _cores(runtime.jobs)
    return ordered_map(partial(_on_one_core, encoder, cores), windows, runtime.jobs)


class _Encoder:
    def __init__(self, source: Source, rate: int, device: str) -> None:
        checkpoint = source.find()
        network = checkpoint.network
        self._layers, self._rate = source.layers_of(network), rate
        depth = max(1, *self._layers)
        with checkpoint.reporting_damage():
            if isinstance(network, GraphNetwork):
                self._states = Engine(checkpoint, network, depth, device).states
            else:
                from gmmrec.features.encoder.networks.wav2vec2 import Wav2Vec2

                self._states = Wav2Vec2(checkpoint.weights, network.config, depth, choose_device(device)).states
            self(np.zeros(rate // 10, np.float32))

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        return np.stack(self._states(samples, self._rate, self._layers))


_load = lru_cache(maxsize=2)(_Encoder)


@cache
def _cores(jobs: int) -> threading.Semaphore:
    """Shared by all shards, so that one long file and many short ones both keep `jobs` cores busy, and no more."""
    return threading.Semaphore(jobs)


def _on_one_core(encoder: _Encoder, cores: threading.Semaphore, window: Window) -> np.ndarray:
    with cores, one_blas_thread():
        return encoder(window.samples)
