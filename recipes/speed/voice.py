"""Pitch against Praat, and `gmmrec segment` on three hours. Needs praat-parselmouth."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import parselmouth
import soundfile
from timing import GMMREC, fastest, publish, run

from gmmrec.audio.reading import Reader
from gmmrec.audio.sources import Recording
from gmmrec.features.voice import analyse_voice

RATE, HOURS = 8000, 3

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("fda", type=Path, help="CORPORA/fda")
parser.add_argument("--model", default="default")
arguments = parser.parse_args()

sentences = [Reader(RATE, print).samples(Recording(str(path))) for path in sorted(arguments.fda.glob("*.flac"))]
sounds = [parselmouth.Sound(samples, RATE) for samples in sentences]
joined = np.concatenate(sentences)
seconds = len(joined) / RATE
ours = fastest(lambda: [analyse_voice(samples) for samples in sentences], repeats=10)
praat = fastest(lambda: [sound.to_pitch_ac(0.01, pitch_floor=60, pitch_ceiling=600) for sound in sounds], repeats=10)
publish(
    "Pitch",
    f"The {len(sentences)} sentences of `fda`, in memory at 8 kHz; the best of ten runs. gmmrec uses one thread, and"
    " also decides what is speech. Praat's autocorrelation tracker (60-600 Hz) uses the threads that it likes.",
    ["tracker", "x real time", "x Praat's speed"],
    [[name, f"{seconds / time:.0f}", f"{praat / time:.1f}"] for name, time in (("gmmrec", ours), ("Praat", praat))],
)

with tempfile.TemporaryDirectory() as folder:
    path, repeats = Path(folder) / "long.wav", round(HOURS * 3600 / seconds)
    with soundfile.SoundFile(path, "w", RATE, 1) as file:
        for _ in range(repeats):
            file.write(joined)
    done = run([*GMMREC, "segment", path, "--model", arguments.model, "--totals"])
publish(
    "Segmenting a long recording",
    f"Those sentences repeated for {HOURS} hours in a WAV file, with the model `{Path(arguments.model).name}`; one run"
    " of the whole process.",
    ["seconds", "x real time", "peak MB"],
    [[f"{done.seconds:.1f}", f"{repeats * seconds / done.seconds:.0f}", f"{done.megabytes:.0f}"]],
)
