import subprocess
import sys

PROGRAM = """
import gc

{}

for each in gc.get_objects():
    if type(each).__name__ == "CPUDispatcher" and each.stats.cache_path:
        for signature in each.signatures:
            print(each.__name__, signature)
"""
PREDICT = """
import gmmrec
from gmmrec.audio.noise import seeded
from gmmrec.audio.synthesis import SyntheticSpeaker

assert gmmrec.predict(SyntheticSpeaker("f", 30, seeded("warm-up")).speak(15, 8000), rate=8000).status == "ok"
"""


def kernels_called_by(code):
    return set(subprocess.check_output([sys.executable, "-c", PROGRAM.format(code)], text=True).splitlines())


def test_the_warm_up_calls_most_of_the_kernels_of_predict_and_with_the_same_types():
    warmed = kernels_called_by("from gmmrec.cli.warmup import warm_up; warm_up()")
    needed = kernels_called_by(PREDICT)
    assert warmed < needed
    assert len(warmed) > len(needed) / 2
    assert not any(line.startswith("_analyse ") for line in warmed)
    assert not any(line.startswith("_fill_deltas ") for line in needed)
