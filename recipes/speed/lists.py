"""Loading and checking a list of a million utterances, audio apart."""

import argparse
import sys
import tempfile
from pathlib import Path

from timing import GMMREC, OUTPUT_OPTIONS, publish, run

from gmmrec.corpus.datadir.writing import write_lists

TAKES = 100  # Utterances of each speaker.
LOAD = (
    "import sys, gmmrec; from gmmrec.corpus import targets; data = gmmrec.read_data(sys.argv[1]); "
    "targets.read_targets(targets.resolve_task('agegender7', data), data)"
)


def write_corpus(folder: Path, count: int, segmented: bool) -> Path:
    """Its audio files exist, since a missing one is a problem, but are empty: links to a speaker's first."""
    lists: dict[str, dict[str, str]] = {name: {} for name in ("wav.scp", "utt2spk", "spk2utt", "spk2gender", "spk2age")}
    for number in range(count // TAKES):
        speaker = f"speaker{number:06d}"
        names = [f"{speaker}-{take:03d}" for take in range(TAKES)]
        (home := folder / "audio" / speaker).mkdir(parents=True)
        (home / "first").touch()
        for name in [speaker] if segmented else names:
            (home / f"{name}.wav").hardlink_to(home / "first")
            lists["wav.scp"][name] = f"audio/{speaker}/{name}.wav"
        if segmented:
            spans = {name: f"{speaker} {5 * take}.00 {5 * take + 4}.75" for take, name in enumerate(names)}
            lists.setdefault("segments", {}).update(spans)
        lists["utt2spk"] |= dict.fromkeys(names, speaker)
        lists["spk2utt"][speaker] = " ".join(names)
        lists["spk2gender"][speaker], lists["spk2age"][speaker] = "fm"[number % 2], str(8 + number % 71)
    write_lists(folder / "data", lists)
    return folder / "data"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, parents=[OUTPUT_OPTIONS])
    parser.add_argument("--utterances", type=int, default=1_000_000)
    count, rows = parser.parse_args().utterances, []
    for layout, segmented in (("a file each", False), ("segments", True)):
        with tempfile.TemporaryDirectory() as scratch:
            data = write_corpus(Path(scratch), count, segmented)
            for job, command in (
                ("validate --no-audio", [*GMMREC, "validate", "--no-audio", data]),
                ("load with labels, as train does", [sys.executable, "-c", LOAD, data]),
            ):
                done = run(command)
                rows.append([layout, job, f"{done.seconds:.1f}", f"{done.megabytes:.0f}"])
    method = f"{count:,} utterances of {count // TAKES:,} speakers; whole processes. Every audio path is looked up."
    publish("Long lists", method, ["utterances are", "job", "seconds", "MB"], rows)
