"""Speech, and a small random w2v-BERT that needs neither a download nor PyTorch."""

import json

import numpy as np

from gmmrec.audio.noise import seeded
from gmmrec.audio.synthesis import SyntheticSpeaker
from gmmrec.features.extractor import Signal
from gmmrec.runtime.options import Runtime

WHISPER = "openai/whisper-tiny"
WIDTH, DEPTH = 64, 8
CONFIG = {
    "model_type": "wav2vec2-bert",
    "hidden_size": WIDTH,
    "intermediate_size": 2 * WIDTH,
    "num_hidden_layers": DEPTH,
    "num_attention_heads": 4,
    "left_max_position_embeddings": 12,
    "right_max_position_embeddings": 3,
    "conv_depthwise_kernel_size": 7,
}


def speech(seconds, gender="f"):
    return SyntheticSpeaker(gender, 30, seeded("encoder")).speak(seconds).astype(np.float32)


def rows(front_end, *samples, jobs=1):
    return front_end.frames([Signal(one, front_end.rate) for one in samples], Runtime(jobs, device="cpu"))


def random_tensors(seed=0):
    random, tensors = np.random.default_rng(seed), {}

    def add(name, *shape, bias=True):
        """A matrix or a kernel that keeps the level of its input, or a layer norm's gains."""
        draws = random.standard_normal(shape, np.float32)
        tensors[f"{name}.weight"] = draws / draws[0].size ** 0.5 if len(shape) > 1 else 1 + draws / 5
        if bias:
            tensors[f"{name}.bias"] = random.standard_normal(shape[0], np.float32) / 5

    for layer in (f"encoder.layers.{number}" for number in range(DEPTH)):
        for name in ("ffn1_", "ffn2_", "self_attn_", "final_", "conv_module.", "conv_module.depthwise_"):
            add(f"{layer}.{name}layer_norm", WIDTH)
        for name in ("ffn1", "ffn2"):
            add(f"{layer}.{name}.intermediate_dense", 2 * WIDTH, WIDTH)
            add(f"{layer}.{name}.output_dense", WIDTH, 2 * WIDTH)
        for name in ("q", "k", "v", "out"):
            add(f"{layer}.self_attn.linear_{name}", WIDTH, WIDTH)
        add(f"{layer}.self_attn.distance_embedding", 16, WIDTH // 4, bias=False)
        add(f"{layer}.conv_module.pointwise_conv1", 2 * WIDTH, WIDTH, 1, bias=False)
        add(f"{layer}.conv_module.depthwise_conv", WIDTH, 1, 7, bias=False)
        add(f"{layer}.conv_module.pointwise_conv2", WIDTH, WIDTH, 1, bias=False)
    add("feature_projection.layer_norm", 160)
    add("feature_projection.projection", WIDTH, 160)
    return tensors


def safetensors_bytes(tensors):
    """An array of uint16 stands for bfloat16."""
    table, start = {"__metadata__": {"format": "pt"}}, 0
    for name, array in tensors.items():
        dtype = {"float32": "F32", "float16": "F16", "uint16": "BF16", "int8": "I8"}[array.dtype.name]
        table[name] = {"dtype": dtype, "shape": array.shape, "data_offsets": [start, start := start + array.nbytes]}
    header = json.dumps(table).encode()
    return len(header).to_bytes(8, "little") + header + b"".join(array.tobytes() for array in tensors.values())


def write_checkpoint(folder, tensors=None, **changes):
    folder.mkdir(exist_ok=True)
    (folder / "config.json").write_text(json.dumps(CONFIG | changes))
    (folder / "model.safetensors").write_bytes(safetensors_bytes(tensors or random_tensors()))
    return folder
