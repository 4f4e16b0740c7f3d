"""Pitch against Praat. Needs praat-parselmouth."""

import argparse
from pathlib import Path

import parselmouth
from timing import OUTPUT_OPTIONS, fastest, publish

from gmmrec.audio.reading import Reader
from gmmrec.audio.sources import Recording
from gmmrec.features.voice.analysis import track_voice

RATE = 8000

parser = argparse.ArgumentParser(description=__doc__, parents=[OUTPUT_OPTIONS])
parser.add_argument("fda", type=Path, help="CORPORA/fda")
arguments = parser.parse_args()

sentences = [Reader(RATE, print).samples(Recording(str(path))) for path in sorted(arguments.fda.glob("*.flac"))]
sounds = [parselmouth.Sound(samples, RATE) for samples in sentences]
seconds = sum(map(len, sentences)) / RATE
ours = fastest(lambda: [track_voice(samples) for samples in sentences], repeats=10)
praat = fastest(lambda: [sound.to_pitch_ac(0.01, pitch_floor=60, pitch_ceiling=600) for sound in sounds], repeats=10)
publish(
    "Pitch",
    f"The {len(sentences)} sentences of `fda`, in memory at 8 kHz; the best of ten runs. gmmrec uses one thread, and"
    " also decides what is speech. Praat's autocorrelation tracker (60-600 Hz) uses the threads that it likes.",
    ["tracker", "x real time", "x Praat's speed"],
    [[name, f"{seconds / time:.0f}", f"{praat / time:.1f}"] for name, time in (("gmmrec", ours), ("Praat", praat))],
)
