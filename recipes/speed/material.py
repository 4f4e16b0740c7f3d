"""Inputs for the speed benchmarks, made from any data directory with gender and age labels."""

import argparse
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import numpy as np
import soundfile
from timing import OUTPUT_OPTIONS

from gmmrec import read_data
from gmmrec.audio.cutting import cut
from gmmrec.audio.reading import Reader
from gmmrec.corpus.utterance import Utterance

RATE = 8000


def read_arguments(description: str | None, **options: tuple[list[str], str]) -> argparse.Namespace:
    """The command line, with lists as name=(default, help), and WAV copies of the corpus as `train` and `test`."""
    parser = argparse.ArgumentParser(description=description, parents=[OUTPUT_OPTIONS])
    parser.add_argument("corpus", type=Path, help="a folder with the data directories train and test")
    for name, (default, text) in options.items():
        parser.add_argument(f"--{name}", nargs="+", default=default, help=f"{text} (default: {' '.join(default)})")
    arguments = parser.parse_args()
    arguments.work = (arguments.work / arguments.corpus.absolute().name).absolute()
    for part in ("train", "test"):
        setattr(arguments, part, as_wav_files(arguments.corpus / part, arguments.work / part))
    return arguments


def hours_in(data: Path) -> float:
    return sum(soundfile.info(str(utterance.audio)).duration for utterance in read_data([data])) / 3600


def as_wav_files(data: Path, target: Path) -> Path:
    """A copy of the data directory with one 16-bit WAV file per utterance, which every peer reads."""
    if not (target / "wav.scp").exists():
        (target / "audio").mkdir(parents=True, exist_ok=True)
        copies = []
        for audio, run in groupby(read_data([data]), key=lambda utterance: utterance.audio):
            group = list(run)
            for number, samples, _ in cut(Reader(RATE, print).blocks(audio), RATE, [(u.start, u.end) for u in group]):
                path = (target / "audio" / f"{len(copies)}.wav").absolute()
                soundfile.write(path, np.clip(samples, -1, 1), RATE, "PCM_16")
                copies.append((group[number], path))
        _write_lists(target, [(u.id, u.speaker, u, path) for u, path in copies])
    return target


def repeated(data: Path, times: int, target: Path) -> Path:
    """Each file `times` over, under new names. The copies are links, so they take no room."""
    if not (target / "wav.scp").exists():
        (target / "audio").mkdir(parents=True, exist_ok=True)
        utterances, rows = read_data([data]), []
        for copy in range(times):
            for utterance in utterances:
                link = (target / "audio" / f"{len(rows)}.wav").absolute()
                link.unlink(missing_ok=True)
                link.symlink_to(str(utterance.audio))
                rows.append((f"{copy}-{utterance.id}", utterance.speaker, utterance, link))
        _write_lists(target, rows)
    return target


def with_further_speakers(data: Path, hours: float, target: Path) -> Path:
    """The files over and over, as other people's, until they last so long.

    Each round is 10 ms shorter than the last, or training would know the copies and merge their speakers.
    """
    if not (target / "wav.scp").exists():
        (target / "audio").mkdir(parents=True, exist_ok=True)
        utterances, rows, wanted = read_data([data]), [], hours * 3600 * RATE
        while wanted > 0:
            copy, number = divmod(len(rows), len(utterances))
            utterance, path = utterances[number], (target / "audio" / f"{len(rows)}.wav").absolute()
            samples = soundfile.read(str(utterance.audio), dtype="int16")[0][copy * RATE // 100 :]
            with path.open("wb") as file:  # Given a name, soundfile would wait for the disk after each file.
                soundfile.write(file, samples, RATE, "PCM_16")
            rows.append((f"{copy}-{utterance.id}", f"{copy}-{utterance.speaker}", utterance, path))
            wanted -= len(samples)
        _write_lists(target, rows)
    return target


def joined(data: Path, hours: float, target: Path) -> Path:
    """One long recording of the utterances, end to end."""
    if not target.exists():
        utterances = read_data([data])
        with soundfile.SoundFile(target, "w", RATE, 1, "PCM_16") as file:
            while file.frames < hours * 3600 * RATE:
                utterances.append(utterances.pop(0))
                file.write(soundfile.read(str(utterances[-1].audio), dtype="int16")[0])
    return target


def _write_lists(target: Path, rows: Sequence[tuple[str, str, Utterance, Path]]) -> None:
    lists = {"utt2spk": {name: speaker for name, speaker, _, _ in rows}}
    for key in ("gender", "age"):
        lists[f"spk2{key}"] = {speaker: label.text for _, speaker, u, _ in rows if (label := u.label(key))}
    lists["wav.scp"] = {name: str(path) for name, _, _, path in rows}  # Last: it marks the directory as finished.
    for file, entries in lists.items():
        (target / file).write_text("".join(f"{key} {value}\n" for key, value in entries.items()))
