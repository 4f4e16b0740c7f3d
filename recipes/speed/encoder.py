"""A w2v-BERT model against `transformers` on the same layers, and the cost of one short file. Needs the torch extra."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import soundfile
from timing import GMMREC, OUTPUT_OPTIONS, fastest, publish

import gmmrec
from gmmrec.audio.cutting import cut
from gmmrec.audio.reading import Reader
from gmmrec.audio.resampling import resample
from gmmrec.features.encoder.windows import speech_windows
from gmmrec.features.extractor import Signal
from gmmrec.runtime.options import available_cores

parser = argparse.ArgumentParser(description=__doc__, parents=[OUTPUT_OPTIONS])
parser.add_argument("data", help="a data directory of utterances of about 5 s, such as CORPORA/saa/test")
parser.add_argument("--utterances", type=int, default=80)
parser.add_argument("--model", default="accurate")
arguments = parser.parse_args()

model = gmmrec.load(arguments.model)
front_end = model.recogniser.front_end
utterances = gmmrec.read_data([arguments.data])[: arguments.utterances]
signals = [
    Signal(samples, front_end.rate)
    for u in utterances
    for _, samples, _ in cut(Reader(front_end.rate, print).blocks(u.audio), front_end.rate, [(u.start, u.end)])
]
seconds = [len(signal.samples) / signal.rate for signal in signals]


def one_file(path):
    """Seconds of CPU and peak MB of a whole process. A child starts from its parent's peak, so this runs first."""
    command = [*GMMREC, "predict", path, "--model", arguments.model, "--device", "cpu", "--no-cache"]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        sys.exit("gmmrec predict failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def gmmrec_seconds():
    gmmrec.predict(utterances[0], model, cache=False, device="cpu")
    return fastest(lambda: gmmrec.predict(utterances, model, cache=False, device="cpu"), repeats=1)


def transformers_seconds():
    import torch
    import transformers

    torch.set_num_threads(available_cores())
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    folder, depth = front_end.source().find().weights.parent, max(front_end.layers)
    encoder = transformers.Wav2Vec2BertModel.from_pretrained(folder, num_hidden_layers=depth, dtype=torch.float32)
    extractor = transformers.SeamlessM4TFeatureExtractor()
    waveforms = [resample(one.samples, signal.rate, 16000) for signal in signals for one in speech_windows(signal)]

    @torch.inference_mode()
    def vector(waveform):
        features = extractor(waveform, sampling_rate=16000, return_tensors="pt").input_features
        states = encoder(features, output_hidden_states=True).hidden_states
        return torch.cat([states[layer].mean(dim=1) for layer in front_end.layers])

    vector(waveforms[0])
    name = f"transformers {transformers.__version__}, PyTorch {torch.__version__}, float32"
    return name, fastest(lambda: list(map(vector, waveforms)), repeats=1)


with tempfile.TemporaryDirectory() as scratch:
    soundfile.write(short := Path(scratch) / "short.wav", signals[0].samples, front_end.rate)
    one_file(short)  # Downloads, and builds the graph.
    cpu, megabytes = sorted(one_file(short) for _ in range(3))[1]
ours = gmmrec_seconds()
peer, theirs = transformers_seconds()

publish(
    "The encoder system",
    f"Layers 0 to {max(front_end.layers)} of {front_end.encoder} on the CPU. gmmrec goes from {len(utterances)} "
    "utterances on disk to answers, without its cache. transformers goes from the same speech, already decoded and "
    "with its pauses cut, to its vectors. Imports and loading are not counted.",
    ["", "times real time", "against transformers"],
    [[name, f"{sum(seconds) / one:.1f}", f"{theirs / one:.1f} x"] for name, one in (("gmmrec", ours), (peer, theirs))],
    f"`gmmrec predict` on one file of {seconds[0]:.1f} s takes {cpu:.2f} s of CPU and {megabytes:.0f} MB as a whole "
    "process, once the graph is built.",
)
