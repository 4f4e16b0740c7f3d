"""Running a network with ONNX Runtime. Its graph is built on first use, and kept."""

import contextlib
import logging
import os
import zlib
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gmmrec.errors import GmmrecError, UsageError
from gmmrec.features.encoder.checkpoint import Checkpoint, kept_folder
from gmmrec.features.encoder.networks.base import GraphNetwork
from gmmrec.features.encoder.tensors import Tensors
from gmmrec.features.torch_extra import check_device_name
from gmmrec.runtime.storage.files import write_text

if TYPE_CHECKING:
    from gmmrec.features.encoder.graph import Graph, Precision

_GRAPH_VERSION = 1  # Raise it with any change to what a graph holds, or those built earlier stay in use.
_CPU, _CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"

logger = logging.getLogger(__name__)


class Engine:
    """Threads may share one. Each call runs on the calling thread alone."""

    def __init__(
        self,
        checkpoint: Checkpoint,
        network: GraphNetwork,
        depth: int,
        device: str,
        precision: Precision | None = None,
    ) -> None:
        gpu = _choose_gpu(device)
        chosen: Precision = precision or ("integer" if gpu is None else "rounded")

        def build() -> Graph:
            from gmmrec.features.encoder.graph import Graph

            graph = Graph(Tensors(checkpoint.weights, network, depth), chosen, network.largest_weight)
            for layer, states in enumerate(network.build(graph, depth)):
                graph.output(graph.standardise(states), f"layer{layer}")
            return graph

        # 7-bit weights cannot saturate.
        widen = chosen == "integer" and network.largest_weight > 63 and _products_saturate()
        self._network = network
        self._session = _open(f"{checkpoint.checksum(depth).sha256}-{chosen}", build, gpu, widen)

    def states(self, samples: np.ndarray, rate: int, layers: Sequence[int]) -> list[np.ndarray]:
        """One (frames, width) matrix for each of `layers`, with every frame normalised."""
        features = self._network.features(samples, rate)
        return self._session.run([f"layer{layer}" for layer in layers], {"features": features})


def _onnxruntime() -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Its official builds report to Microsoft unless told not to.
    try:
        import onnxruntime
    except ImportError as error:
        raise GmmrecError(f"onnxruntime is installed but does not load ({error}). Install it again") from None
    return onnxruntime


def _open(name: str, build: Callable[[], Graph], gpu: int | None = None, widen: bool = False) -> Any:
    onnxruntime = _onnxruntime()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.enable_mem_pattern = False  # It would keep a plan for every length of window.
    options.log_severity_level = 4  # Errors arrive as exceptions.
    options.add_session_config_entry("session.x64quantprecision", str(int(widen)))
    providers = [_CPU] if gpu is None else [(_CUDA, {"device_id": gpu}), _CPU]
    return onnxruntime.InferenceSession(_kept_graph(name, build), options, providers, enable_fallback=False)


def _kept_graph(name: str, build: Callable[[], Graph]) -> str | bytes:
    """Its path, or the graph itself if it cannot be kept. One that does not match its CRC is built again."""
    path = kept_folder() / "graphs" / f"{name}-{_GRAPH_VERSION}.onnx"
    tensors, seal = path.with_suffix(".tensors"), path.with_suffix(".crc")
    with contextlib.suppress(OSError):
        if seal.read_bytes() == _crc(path, tensors).encode():
            return str(path)
    graph = build()
    try:
        graph.save(path, tensors)
        write_text(seal, _crc(path, tensors))
    except OSError as error:
        message = "the encoder's graph cannot be kept in %s (%s), so every run builds it anew; HF_HOME moves it"
        logger.warning(message, path.parent, error.strerror)
        return graph.serialised()
    return str(path)


def _crc(*paths: Path) -> str:
    total = 0
    for path in paths:
        with path.open("rb") as file:
            while block := file.read(1 << 18):
                total = zlib.crc32(block, total)
    return f"{total:08x}"


def _probe() -> Graph:
    """The sum of 64 inputs, as an integer layer with the largest weights."""
    from gmmrec.features.encoder.graph import Graph

    graph = Graph(lambda name: np.ones((16, 64), np.float32), "integer", 127)
    graph.output(graph.linear(graph.input, graph.tensor("weight")), "sum")
    return graph


@cache
def _products_saturate() -> bool:
    """x86 without VNNI adds pairs of 8-bit products in 16 bits. ONNX Runtime has an exact kernel, at half the speed."""
    frames = np.ones((4, 64), np.float32)
    frames[:, 0] = 0
    return not np.allclose(_open("probe", _probe).run(None, {"features": frames})[0], 63, atol=0.01)


def _choose_gpu(device: str) -> int | None:
    """The number of the CUDA device that `--device` means, or None for the CPU."""
    check_device_name(device)
    if device == "cpu":
        return None
    number = int(device.partition(":")[2] or 0)
    cause = "this build of ONNX Runtime has no CUDA. Install onnxruntime-gpu in place of onnxruntime"
    if _CUDA in _onnxruntime().get_available_providers():
        cause = "ONNX Runtime cannot start CUDA on it. Check the driver, CUDA and cuDNN"
        with contextlib.suppress(Exception):
            if _CUDA in _open("probe", _probe, number).get_providers():
                return number
    if device == "auto":
        return None
    raise UsageError(f"there is no device {device}: {cause}, or use --device cpu")
