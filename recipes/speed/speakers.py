"""What telling speakers apart costs: the check in `predict`, `segment` on a long recording, and a stream's delay."""

import time

import numpy as np
import soundfile
from material import RATE, joined, read_arguments
from timing import GMMREC, median_run, publish, run

import gmmrec


def delays(samples: np.ndarray) -> list[float]:
    """Milliseconds from the last sample of each second to its answer."""
    stream, found = gmmrec.Stream(rate=RATE), []
    for start in range(0, len(samples) - RATE + 1, RATE):
        started = time.perf_counter()
        stream.feed(samples[start : start + RATE])
        found.append(1000 * (time.perf_counter() - started))
        time.sleep(0.01)  # A live stream leaves time for the work that runs between answers.
    return found


def main() -> None:
    given = read_arguments(__doc__, hours=(["1", "4"], "lengths of the long recording"))
    rows = []
    hour = joined(given.train, 1, given.work / "joined-1.wav")
    for name, audio in (("the training set's files", given.train), ("an hour of many people", hour)):
        plain, checked = (median_run([*GMMREC, "predict", audio, *more]) for more in (["--one-speaker"], []))
        rows.append([f"predict --one-speaker, {name}", f"{plain.seconds:.2f} s", f"{plain.megabytes:.0f} MB"])
        rows.append([f"predict, {name}", f"{checked.seconds:.2f} s", f"{checked.megabytes:.0f} MB"])
    for hours in given.hours:
        audio = joined(given.train, float(hours), given.work / f"joined-{hours}.wav")
        for options in [], ["--speakers", "auto"]:
            done = run([*GMMREC, "segment", audio, *options])
            rows.append(
                [f"{' '.join(['segment', *options])}, {hours} h", f"{done.seconds:.2f} s", f"{done.megabytes:.0f} MB"]
            )
    waits = delays(soundfile.read(hour, 400 * RATE, dtype="float32")[0])
    notes = (
        f"A stream of 400 s is answered {np.median(waits):.0f} ms after each second, and {max(waits):.0f} ms at worst."
    )
    publish("Several speakers", "Whole processes, with the bundled model.", ["command", "time", "memory"], rows, notes)


if __name__ == "__main__":
    main()
