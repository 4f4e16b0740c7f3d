"""The lower layers of w2v-BERT 2.0: a Conformer over pairs of Kaldi-style filterbank frames."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from gmmrec.audio.resampling import resample
from gmmrec.features.encoder.networks.base import RATE, GraphNetwork

if TYPE_CHECKING:
    from gmmrec.features.encoder.graph import Graph

DEFAULT_LAYERS = range(2, 6)
_FRAME, _HOP, _FFT, _CHANNELS = 400, 160, 512, 80
_PREEMPHASIS = 0.97
_NOISE_FLOOR = 1e-4  # RMS of white noise, 54 dB under a window's speech. Dither and digital silence vanish beneath it.
_SMALLEST_DEVIATION = 0.1  # Of a channel's log energy. One that stays on the floor is not blown up.
_FIXED = {"position_embeddings_type": "relative_key", "hidden_act": "swish", "layer_norm_eps": 1e-5}


def _mel(hertz: Any) -> np.ndarray:
    return 1127 * np.log1p(hertz / 700)


_EDGES = np.linspace(_mel(20), _mel(RATE / 2), _CHANNELS + 2)
_BINS = np.fft.rfftfreq(_FFT, 1 / RATE)
_SLOPES = np.minimum(_mel(_BINS)[:, None] - _EDGES[:-2], _EDGES[2:] - _mel(_BINS)[:, None]) / (_EDGES[1] - _EDGES[0])
_FILTERS = np.maximum(0, _SLOPES).astype(np.float32)  # (bins, channels)
_POVEY = (np.hanning(_FRAME) ** 0.85).astype(np.float32)
_WHITE_SPECTRUM = np.abs(1 - _PREEMPHASIS * np.exp(-2j * np.pi * _BINS / RATE)) ** 2 * np.square(_POVEY).sum()
_FLOOR = np.float32(_NOISE_FLOOR**2) * (_WHITE_SPECTRUM @ _FILTERS).astype(np.float32)
_NARROW_CHANNELS = int((_EDGES[2:] <= _mel(3900)).sum())


def mel_energies(waveform: np.ndarray) -> np.ndarray:
    """(frames, 80) of a 16 kHz waveform, as Kaldi's `compute-fbank-feats` has them before the logarithm."""
    from scipy import fft

    frames = np.lib.stride_tricks.sliding_window_view(waveform, _FRAME)[::_HOP]
    frames = frames - frames.mean(axis=1, keepdims=True)
    frames -= np.float32(_PREEMPHASIS) * np.hstack([frames[:, :1], frames[:, :-1]])
    spectra = fft.rfft(frames * _POVEY, _FFT)
    return (np.square(spectra.real) + np.square(spectra.imag)) @ _FILTERS


class W2vBert(GraphNetwork):
    largest_weight = 127
    name_prefix = r"(wav2vec2_bert\.)?(encoder\.)?"
    stem = ("feature_projection.",)

    def __init__(self, config: Mapping[str, Any]) -> None:
        super().__init__(config)
        for field, value in _FIXED.items():
            if config.get(field, value) != value:
                raise ValueError(f"expected {field} {value}, got {config[field]}")
        self.settings = {
            "heads": self._size("num_attention_heads"),
            "left": self._size("left_max_position_embeddings"),
            "right": self._size("right_max_position_embeddings"),
        }

    @property
    def default_layers(self) -> range:
        return range(min(DEFAULT_LAYERS[0], self.depth), min(DEFAULT_LAYERS[-1], self.depth) + 1)

    def features(self, samples: np.ndarray, rate: int) -> np.ndarray:
        """One row of 160 for each whole 20 ms, centred on it."""
        waveform = np.pad(resample(samples, rate, RATE), (_FRAME - _HOP) // 2, "reflect")
        levels = np.log(mel_energies(waveform) + _FLOOR)
        levels = (levels - levels.mean(axis=0)) / np.maximum(levels.std(axis=0, ddof=1), _SMALLEST_DEVIATION)
        if rate < RATE:
            # Normalising the empty octave would turn a resampler's residue into features. Its channels repeat those
            # just below instead: the encoder never met constant ones, and tells age worse from zeros.
            levels[:, _NARROW_CHANNELS:] = levels[:, 2 * _NARROW_CHANNELS - _CHANNELS : _NARROW_CHANNELS]
        return levels[: len(levels) // 2 * 2].reshape(-1, 2 * _CHANNELS)

    def build(self, graph: Graph, depth: int) -> list[str]:
        features = graph.layer_norm(graph.input, "feature_projection.layer_norm")
        states = [graph.float_linear(features, *graph.parameters("feature_projection.projection"))]
        distances = self._distances(graph)
        for layer in range(depth):
            hidden, name = states[-1], f"layers.{layer}"
            hidden = graph.node("Add", hidden, _half_feed_forward(graph, hidden, f"{name}.ffn1"))
            hidden = graph.node("Add", hidden, self._attention(graph, hidden, f"{name}.self_attn", distances))
            hidden = graph.node("Add", hidden, _convolution(graph, hidden, f"{name}.conv_module"))
            hidden = graph.node("Add", hidden, _half_feed_forward(graph, hidden, f"{name}.ffn2"))
            states.append(graph.layer_norm(hidden, f"{name}.final_layer_norm"))
        return states

    def _distances(self, graph: Graph) -> str:
        """(heads, queries, keys): the row of the distance embedding that each pair of frames takes."""
        left, right = self.settings["left"], self.settings["right"]
        places = graph.frame_numbers(graph.input)
        apart = graph.node("Clip", graph.node("Sub", places, graph.node("Unsqueeze", places, [1])), -left, right)
        rows = graph.cast(graph.node("Add", apart, left), np.int32)
        return graph.node("Expand", rows, [self.settings["heads"], 1, 1])

    def _attention(self, graph: Graph, hidden: str, name: str, distances: str) -> str:
        heads, normal = self.settings["heads"], graph.layer_norm(hidden, f"{name}_layer_norm")
        projections = [graph.parameters(f"{name}.linear_{part}") for part in "qkv"]
        queries, keys, values = graph.heads(normal, projections, heads)
        by_distance = graph.node("MatMul", queries, graph.tensor(f"{name}.distance_embedding.weight").T)
        attended = graph.attend(queries, keys, values, graph.node("GatherElements", by_distance, distances, axis=2))
        return graph.linear(attended, *graph.parameters(f"{name}.linear_out"))


def _half_feed_forward(graph: Graph, hidden: str, name: str) -> str:
    wide = graph.linear(graph.layer_norm(hidden, f"{name}_layer_norm"), *graph.parameters(f"{name}.intermediate_dense"))
    weight, bias = graph.parameters(f"{name}.output_dense")
    return graph.linear(_swish(graph, wide), weight / 2, bias / 2)


def _convolution(graph: Graph, hidden: str, name: str) -> str:
    normal = graph.layer_norm(hidden, f"{name}.layer_norm")
    doubled = graph.linear(normal, graph.tensor(f"{name}.pointwise_conv1.weight")[..., 0])
    values, gates = graph.split(doubled, 2, axis=1)
    gated = graph.node("Mul", values, graph.node("Sigmoid", gates))
    kernel = graph.tensor(f"{name}.depthwise_conv.weight")
    width, past = len(kernel), kernel.shape[2] - 1
    # As an image one pixel high, for which ONNX Runtime has a depthwise kernel. It is causal: all padding comes first.
    image = graph.node("Transpose", graph.node("Reshape", gated, [1, 1, -1, width]), perm=[0, 3, 1, 2])
    image = graph.node("Conv", image, kernel[:, :, None], group=width, pads=[0, past, 0, 0])
    mixed = graph.node("Reshape", graph.node("Transpose", image, perm=[0, 2, 3, 1]), [-1, width])
    active = _swish(graph, graph.layer_norm(mixed, f"{name}.depthwise_layer_norm"))
    return graph.linear(active, graph.tensor(f"{name}.pointwise_conv2.weight")[..., 0])


def _swish(graph: Graph, value: str) -> str:
    return graph.node("QuickGelu", value, alpha=1.0)
