"""How the answer for one recording moves when the recording is changed in ways that leave the voice alone."""

import io
from collections.abc import Callable
from pathlib import Path

import numpy as np
import soundfile

import gmmrec
from gmmrec.audio.noise import AddedNoise, seeded
from gmmrec.audio.reading import Reader
from gmmrec.audio.resampling import resample
from gmmrec.formats.tables import markdown_table
from gmmrec.model.model import Model

RATE = 8000


def saved(samples: np.ndarray, rate: int = RATE, container: str = "WAV", subtype: str = "PCM_16") -> bytes:
    file = io.BytesIO()
    soundfile.write(file, np.clip(resample(samples, RATE, rate), -1, 1), rate, subtype, format=container)
    return file.getvalue()


def surrounded(samples: np.ndarray, hiss: float) -> np.ndarray:
    before, after = hiss * seeded(len(samples)).standard_normal((2, 10 * RATE), np.float32)
    return np.concatenate([before, samples, after])


CHANGES: dict[str, Callable[[np.ndarray], bytes]] = {
    "-30 dB, in 16 bits": lambda samples: saved(samples * 10**-1.5),
    "a DC offset of 0.1": lambda samples: saved(0.9 * samples + 0.1),
    "at 44.1 kHz": lambda samples: saved(samples, 44100),
    "mu-law": lambda samples: saved(samples, subtype="ULAW"),
    "MP3": lambda samples: saved(samples, container="MP3", subtype="MPEG_LAYER_III"),
    "10 s of digital silence on each side": lambda samples: saved(surrounded(samples, 0)),
    "10 s of hiss at -70 dBFS on each side": lambda samples: saved(surrounded(samples, 10**-3.5)),
    "white noise at 20 dB": lambda samples: saved(AddedNoise(20)(samples, RATE, seeded(len(samples)))),
}


def section(model: Model, data: Path, jobs: int) -> tuple[str, str]:
    """The method, and the table."""
    chosen = {utterance.speaker: utterance for utterance in reversed(gmmrec.read_data([data]))}
    read = Reader(RATE, warn=print).samples
    first = [
        read(each.audio)[round(each.start * RATE) : each.end and round(each.end * RATE)] for each in chosen.values()
    ]
    method = (
        f"The first utterance of each of the {len(first)} speakers of {data.parent.name}/{data.name}, changed and "
        "saved as a file, against the answer for the unchanged one. A refusal counts as another gender."
    )
    before, rows = gmmrec.predict(list(map(saved, first)), model, jobs=jobs), []
    for name, change in CHANGES.items():
        pairs = list(zip(before, gmmrec.predict(list(map(change, first)), model, jobs=jobs), strict=True))
        moves = [abs(old.age - new.age) for old, new in pairs if old.status == new.status == "ok"]
        same = sum(old.gender == new.gender for old, new in pairs)
        rows.append([name, f"{same} of {len(pairs)}", *(f"{years:.1f}" for years in np.quantile(moves, (0.5, 0.9)))])
    return method, markdown_table(["Change", "Same gender", "Age moves by, median", "90th percentile"], rows)
