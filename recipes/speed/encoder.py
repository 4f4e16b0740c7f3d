"""The encoder system against a plain `transformers` run of the same encoder. Needs the torch extra."""

import argparse
import time

import numpy as np
import torch
import transformers
from timing import OUTPUT_OPTIONS, fastest, publish

import gmmrec
from gmmrec.audio.cutting import cut
from gmmrec.audio.reading import Reader
from gmmrec.features.encoder import pooling as encoder_pooling
from gmmrec.features.encoder.files import EncoderFiles

parser = argparse.ArgumentParser(description=__doc__, parents=[OUTPUT_OPTIONS])
parser.add_argument("data", help="a data directory of utterances of about 5 s, such as CORPORA/saa/test")
parser.add_argument("--utterances", type=int, default=160, help="for gmmrec; the slower rows get the first few")
arguments = parser.parse_args()

model = gmmrec.load("accurate")
front_end = model.recogniser.front_end
utterances = gmmrec.read_data([arguments.data])[: arguments.utterances]
waveforms = [
    samples
    for u in utterances
    for _, samples, _ in cut(Reader(16000, lambda warning: None).blocks(u.audio), 16000, [(u.start, u.end)])
]


def speed(work, count):
    """Times real time over the first `count` utterances, after one to warm up."""
    work(1)
    return sum(map(len, waveforms[:count])) / 16000 / fastest(lambda: work(count), repeats=1)


def predict(count):
    gmmrec.predict(utterances[:count], model, cache=False, device="cpu")


@torch.inference_mode()
def plain(count):
    features = transformers.WhisperFeatureExtractor()(waveforms[:count], sampling_rate=16000, return_tensors="pt")
    states = encoder(features.input_features, output_hidden_states=True).hidden_states
    return np.stack([states[layer].mean(dim=1) for layer in front_end.layers])


started = time.perf_counter()
predict(1)
loading = time.perf_counter() - started
speeds = {"gmmrec": speed(predict, len(utterances))}
if encoder_pooling.has_integer_products(torch.device("cpu")):
    encoder_pooling.has_integer_products = lambda device: False
    speeds["gmmrec in float32, as without AVX2"] = speed(predict, 24)

folder = EncoderFiles.find(front_end.encoder, front_end.encoder_revision, front_end.checksum).folder
encoder = transformers.WhisperModel.from_pretrained(folder).encoder
baseline = speeds["transformers"] = speed(plain, 4)
encoder.layers = encoder.layers[: max(front_end.layers)]
speeds["transformers, the used layers only"] = speed(plain, 4)

publish(
    "The encoder system",
    f"{front_end.encoder} on the CPU, PyTorch {torch.__version__}, transformers {transformers.__version__}. "
    f"gmmrec goes from {len(utterances)} utterances on disk to answers, without its cache. transformers goes "
    "from 4 decoded utterances, which it pads to 30 s, to their vectors.",
    ["", "times real time", "against transformers"],
    [[name, f"{value:.1f}", f"{value / baseline:.1f} x"] for name, value in speeds.items()],
    f"Imports are not counted, nor is loading the encoder, which took gmmrec {loading:.1f} s with its first answer.",
)
