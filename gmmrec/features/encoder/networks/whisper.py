"""The lower layers of a Whisper encoder, for recordings of any length up to 30 s, with no padding."""

from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from gmmrec.features.encoder.networks.base import RATE, GraphNetwork, sinc_upsample

if TYPE_CHECKING:
    from gmmrec.features.encoder.graph import Graph

_FRAME, _HOP = 400, 160
_HANN = np.hanning(_FRAME + 1)[:-1].astype(np.float32)


class Whisper(GraphNetwork):
    depth_field = "encoder_layers"
    largest_weight = 63  # Stored heads were trained on weights of 7 bits.
    name_prefix = r"(model\.)?(encoder\.)?"
    stem = ("conv", "embed_positions.")

    def __init__(self, config: Mapping[str, Any]) -> None:
        super().__init__(config)
        self.settings = {"heads": self._size("encoder_attention_heads"), "channels": self._size("num_mel_bins")}

    def features(self, samples: np.ndarray, rate: int) -> np.ndarray:
        """Whisper's log mel spectrogram, a row each 10 ms."""
        waveform = np.pad(sinc_upsample(samples, rate), _FRAME // 2, "reflect")
        frames = np.lib.stride_tricks.sliding_window_view(waveform, _FRAME)[::_HOP][:-1]
        energies = np.square(np.abs(np.fft.rfft(frames * _HANN))) @ _slaney_filters(self.settings["channels"])
        levels = np.log10(np.maximum(energies, 1e-10))
        return (np.maximum(levels, levels.max() - 8) + 4) / 4

    def build(self, graph: Graph, depth: int) -> list[str]:
        image = graph.node("Unsqueeze", graph.node("Transpose", graph.input), [0])
        for name, stride in (("conv1", 1), ("conv2", 2)):
            image = graph.node("Conv", image, *graph.parameters(name), strides=[stride], pads=[1, 1])
            image = graph.node("Gelu", image)
        frames = graph.node("Transpose", graph.node("Squeeze", image, [0]))
        positions = graph.node("Gather", graph.tensor("embed_positions.weight"), graph.frame_numbers(frames))
        states = [graph.node("Add", frames, positions)]
        for layer in range(depth):
            hidden = graph.node("Add", states[-1], self._attention(graph, states[-1], f"layers.{layer}.self_attn"))
            states.append(graph.node("Add", hidden, _feed_forward(graph, hidden, f"layers.{layer}")))
        return states

    def _attention(self, graph: Graph, hidden: str, name: str) -> str:
        keys = graph.tensor(f"{name}.k_proj.weight")
        no_bias = np.zeros(len(keys), np.float32)
        projections = [graph.parameters(f"{name}.q_proj"), (keys, no_bias), graph.parameters(f"{name}.v_proj")]
        heads = graph.heads(graph.layer_norm(hidden, f"{name}_layer_norm"), projections, self.settings["heads"])
        return graph.linear(graph.attend(*heads), *graph.parameters(f"{name}.out_proj"))


def _feed_forward(graph: Graph, hidden: str, name: str) -> str:
    wide = graph.linear(graph.layer_norm(hidden, f"{name}.final_layer_norm"), *graph.parameters(f"{name}.fc1"))
    return graph.linear(graph.node("Gelu", wide), *graph.parameters(f"{name}.fc2"))


@cache
def _slaney_filters(channels: int) -> np.ndarray:
    """(bins, channels): triangles of equal area, on a scale that is linear to 1 kHz (15 mel), then logarithmic."""
    log_step = np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(RATE / 2 / 1000) / log_step, channels + 2)
    edges = 1000 * np.where(mels < 15, mels / 15, np.exp((mels - 15) * log_step))
    bins, triples = np.fft.rfftfreq(_FRAME, 1 / RATE), np.lib.stride_tricks.sliding_window_view(edges, 3)
    filters = [np.interp(bins, triple, [0, 2 / (triple[2] - triple[0]), 0]) for triple in triples]
    return np.column_stack(filters).astype(np.float32)
