"""The utterances of a data directory, in memory at 8 kHz."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from gmmrec.audio.reading import Reader
from gmmrec.corpus.datadir.reading import read_data
from gmmrec.corpus.utterance import Utterance

RATE = 8000
read = lru_cache(maxsize=1)(Reader(RATE, warn=print).samples)


def load(directory: Path) -> list[tuple[Utterance, np.ndarray]]:
    return [
        (each, read(each.audio)[round(each.start * RATE) : each.end and round(each.end * RATE)])
        for each in read_data([directory])
    ]
