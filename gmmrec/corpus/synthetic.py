"""A data directory of synthetic voices."""

from pathlib import Path

import soundfile

from gmmrec.audio.noise import seeded
from gmmrec.audio.synthesis import SyntheticSpeaker
from gmmrec.corpus.labels import GENDERS
from gmmrec.runtime.storage.files import write_text

# One from each group of age25 in turn, and within thirteen draws one from each group of age5.
_AGES = (23, 43, 63, 12, 33, 75, 18, 53, 58, 28, 38, 68, 48)


def write_synthetic_corpus(folder: Path, name: str, speakers: int, utterances: int = 3, seconds: float = 2.0) -> Path:
    """Write `folder/name`, with its audio inside. Each name has its own speakers, the same on every run."""
    directory = folder / name
    (directory / "audio").mkdir(parents=True, exist_ok=True)
    lists: dict[str, list[str]] = {"wav.scp": [], "utt2spk": [], "spk2utt": [], "spk2gender": [], "spk2age": []}
    for number in range(speakers):
        speaker, gender, age = f"{name}{number:03d}", GENDERS[number % 2], _AGES[number % len(_AGES)]
        voice = SyntheticSpeaker(gender, age, seeded(speaker))
        lists["spk2gender"].append(f"{speaker} {gender}\n")
        lists["spk2age"].append(f"{speaker} {age}\n")
        takes = [f"{speaker}-{take}" for take in range(1, utterances + 1)]
        lists["spk2utt"].append(f"{speaker} {' '.join(sorted(takes))}\n")
        for utterance in takes:
            soundfile.write(directory / "audio" / f"{utterance}.wav", voice.speak(seconds), 8000, "PCM_16")
            lists["wav.scp"].append(f"{utterance} {name}/audio/{utterance}.wav\n")
            lists["utt2spk"].append(f"{utterance} {speaker}\n")
    for file, lines in lists.items():
        write_text(directory / file, "".join(sorted(lines)))
    return directory
