"""Measure the errors of pitch, voice activity detection and segmenting."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import gmmrec
from gmmrec.audio.noise import AddedNoise
from gmmrec.audio.sources import Recording
from gmmrec.corpus.paths import audio_files
from gmmrec.features.voice.analysis import track_voice, voice_and_traits
from gmmrec.features.voice.detection.veto import load_veto, veto
from gmmrec.features.voice.tdnn import Tdnn
from gmmrec.formats.tables import markdown_table
from gmmrec.systems.base import Recogniser
from recipes.common.recipe import output_options, output_path, write_section
from recipes.voice import pitch, silero
from recipes.voice.conversations import join
from recipes.voice.corpora import RATE, load, read
from recipes.voice.sounds import SOUNDS, at_level, between, random_channel
from recipes.voice.veto_clips import LEFT_OUT, real_sounds

CORPORA = ("saa", "speechocean762", "cremad", "commonvoice", "pvqd", "svd")
LEAST = Recogniser.least_speech_seconds


def answered(recordings: list[np.ndarray], least: float = LEAST) -> int:
    return sum(track_voice(samples).speech_seconds >= least for samples in recordings)


def both_stages(samples: np.ndarray, network: Tdnn) -> tuple[float, float]:
    """The seconds of speech after the first stage, and after a second with this network."""
    voice, traits, _ = voice_and_traits(samples)
    first = voice.speech_seconds
    veto(voice.speech, traits, voice.bands, network)
    return first, voice.speech_seconds


def share(count: int, total: int) -> str:
    return f"{count} of {total} ({100 * count / total:.2f} %)"


def noisy(samples: np.ndarray) -> np.ndarray:
    return AddedNoise(0)(samples, RATE, np.random.default_rng(len(samples)))


def pitch_section(corpora: Path) -> Iterator[str]:
    yield "Pitch on `fda` at 8 kHz"
    yield "Gross errors are over 20 % off, among frames voiced in both. The tracker's costs were chosen on these two"
    yield "speakers and on its agreement with Praat on the dev speakers, so the clean row is not a held-out figure.\n"
    clean = pitch.sentences(corpora)
    rows = [
        [
            name,
            *(
                f"{100 * error:.2f} %"
                for tracker in (pitch.ours, pitch.praat)
                for error in pitch.errors(tracker, pairs)
            ),
        ]
        for name, pairs in (("clean", clean), ("white noise at 0 dB", [(noisy(each), f0) for each, f0 in clean]))
    ]
    yield markdown_table(["audio", "gross", "voicing", "Praat: gross", "Praat: voicing"], rows)


def refusal_section(corpora: Path) -> Iterator[str]:
    yield "Speech refused"
    yield f"Utterances in which under {LEAST} s of speech was found. The detector learnt from no `saa` speaker."
    yield "The last column counts the utterances, as recorded, from which the second stage took any frame.\n"
    rows = []
    for name in CORPORA:
        clean = [samples for _, samples in load(corpora / name / "test")]
        versions = clean, [samples * 10**-1.5 for samples in clean], list(map(noisy, clean))
        refused = [share(len(each) - answered(each), len(each)) for each in versions]
        changed = sum(first != second for first, second in (both_stages(each, load_veto()) for each in clean))
        rows.append([f"{name}/test", *refused, str(changed)])
    yield markdown_table(["data", "as recorded", "at -30 dB", "white noise at 0 dB", "second stage"], rows)
    vowels = [samples for _, samples in load(corpora / "hillenbrand" / "all")]
    yield f"\nIsolated `hillenbrand` vowels with some speech found: {share(answered(vowels, 0.01), len(vowels))}."


def real_sound_section(corpora: Path, work: Path, folders: list[Path]) -> Iterator[str]:
    yield "Real sounds taken for speech"
    yield f"Clips in which {LEAST} s of speech or more was found. Each row of `nonspeech` is scored by a second stage"
    yield "that was trained without it. The one that ships learnt from all three folds, and scores the other rows,"
    yield "in clips of up to 10 s; it learnt from none of those. Its thresholds were chosen on the dev speakers, with"
    yield "folds 1 and 2 and the other rows in view, so fold 3 is the cleanest test.\n"

    def count(clips: list[np.ndarray], network: Tdnn) -> np.ndarray:
        seconds = np.array([[*both_stages(clip, network), silero.speech_seconds(clip)] for clip in clips])
        return np.r_[(seconds >= LEAST).sum(axis=0), len(clips)]

    sounds, counts = real_sounds(corpora), {}
    for name, is_out in LEFT_OUT.items():
        network = Tdnn.of(np.load(work / f"veto without {name}.npz"))
        counts[f"nonspeech, {name}"] = count([sound.samples for sound in sounds if is_out(sound)], network)
    counts = {"nonspeech, all folds": sum(row for name, row in counts.items() if "fold" in name)} | counts
    for folder in folders:
        pieces, size = [read(Recording(str(path))) for path in audio_files(folder)], 10 * RATE
        clips = [piece[start : start + size] for piece in pieces for start in range(0, max(len(piece) - size, 1), size)]
        counts[folder.name] = count(clips, load_veto())
    rows = [[name, *(share(found, row[-1]) for found in row[:-1])] for name, row in counts.items()]
    yield markdown_table(["sounds", "first stage", "both stages", silero.name()], rows)


def synthetic_sound_section() -> Iterator[str]:
    yield "Synthetic sounds taken for speech"
    yield f"Clips of 0.5-15 s in which {LEAST} s of speech or more was found. They are new draws from the synthesisers"
    yield "that the detector learnt from, half of them through a random room, microphone, noise or codec.\n"
    random, rows = np.random.default_rng(1), []
    for name, make in SOUNDS.items():
        sounds = [make(random, round(between(random, 0.5, 15) * RATE)) for _ in range(200)]
        clips = [at_level(each, random.uniform(-60, 0)) for each in sounds[:100]]
        clips += [random_channel(random, each) for each in sounds[100:]]
        rows.append([name.replace("_", " "), share(answered(clips), len(clips))])
    yield markdown_table(["sound", "taken for speech"], rows)


def segment_section(corpora: Path) -> Iterator[str]:
    yield "Segmentation with the bundled model"
    yield "All utterances of a test set in random order, so that the speaker changes every few seconds: either with"
    yield "0.5-2 s of faint noise between them, or trimmed and with no pause. Speech is every 10 ms within 25 dB of its"
    yield "utterance's loudest; calling it `no_speech` is an error. Whole utterances also hold the speaker's own"
    yield "silences. The baseline gives all speech to the commoner gender.\n"
    rows = []
    for name in CORPORA[:3]:
        utterances = load(corpora / name / "test")
        for pauses in True, False:
            conversation = join(utterances, pauses)
            scores = conversation.score(gmmrec.segment(conversation.samples, rate=RATE))
            shares = ["" if np.isnan(value) else f"{100 * value:.1f} %" for value in scores.values()]
            rows.append([f"{name}/test", "yes" if pauses else "no", *shares])
    yield markdown_table(["data", "pauses", "speech right", "whole utterances right", "pauses right", "baseline"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, parents=[output_options("voice")])
    parser.add_argument("corpora", type=Path)
    parser.add_argument("folders", type=Path, nargs="*", help="folders of more sounds that are not speech")
    given = parser.parse_args()
    corpora = given.corpora
    sections = [
        pitch_section(corpora),
        refusal_section(corpora),
        real_sound_section(corpora, given.work, given.folders),
    ]
    sections += [synthetic_sound_section(), segment_section(corpora)]
    for title, *lines in sections:
        write_section(output_path(given, Path(__file__).with_name("RESULTS.md")), title, "\n".join(lines))


if __name__ == "__main__":
    main()
