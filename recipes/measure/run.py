"""How well `gmmrec measure` agrees with Praat, and how well it counts syllables. It needs praat-parselmouth."""

import argparse
from pathlib import Path

import numpy as np
import parselmouth
import soundfile
from common.recipe import output_options, output_path, write_section
from praat import held_vowel, timing_measures, voice_measures
from scipy.stats import spearmanr

import gmmrec
from gmmrec.formats.tables import markdown_table

PARAGRAPH_SYLLABLES = 77  # In the text that every speaker of the Speech Accent Archive reads.
HEADER = ["measure", "count", "Praat's median", "ours less Praat's", "absolute difference", "Pearson", "Spearman"]


def recordings(directory: Path) -> list[str]:
    return list(dict.fromkeys(str(utterance.audio) for utterance in gmmrec.read_data(directory)))


def agreement(sounds: list[parselmouth.Sound], references: list[dict[str, float]]) -> str:
    rows = [gmmrec.measure(sound.values[0], rate=round(sound.sampling_frequency))[0] for sound in sounds]
    lines = []
    for name in references[0]:
        pairs = np.array([[row[name], reference[name]] for row, reference in zip(rows, references, strict=True)], float)
        ours, theirs = pairs[np.isfinite(pairs).all(axis=1)].T
        figures = np.median(theirs), np.median(ours - theirs), np.median(abs(ours - theirs))
        correlations = np.corrcoef(ours, theirs)[0, 1], spearmanr(ours, theirs).statistic
        lines.append([name, len(ours), *(f"{value:.2f}" for value in (*figures, *correlations))])
    octaves = np.log2(
        [(row["f0_median_hz"] or np.nan) / each["f0_median_hz"] for row, each in zip(rows, references, strict=True)]
    )
    above, below = (octaves > 0.5).sum(), (octaves < -0.5).sum()
    note = (
        f"Our median F0 is over half an octave above Praat's for {above} of {len(rows)}, and as far below for {below}."
    )
    return f"{markdown_table(HEADER, lines)}\n\n{note}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, parents=[output_options("measure")])
    parser.add_argument("corpora", type=Path, help="the folder with pvqd and saa")
    parser.add_argument("--part", default="test", help="dev is for tuning")
    given = parser.parse_args()
    results = output_path(given, Path(__file__).with_name("RESULTS.md"))
    whole = [parselmouth.Sound(*soundfile.read(path)) for path in recordings(given.corpora / "pvqd" / given.part)]
    vowels = [held_vowel(sound) for sound in whole]
    method = (
        f"pvqd/{given.part}: clinic patients, most with disordered voices, at 8 kHz. Praat {parselmouth.PRAAT_VERSION} "
        "ran with the settings in `praat.py`. The differences are medians."
    )
    table = agreement(vowels, [voice_measures(sound) for sound in vowels])
    write_section(results, "Held vowels", f"{method} Each recording's longest voiced stretch.\n\n{table}")
    table = agreement(whole, [voice_measures(sound) | timing_measures(sound) for sound in whole])
    write_section(results, "Whole recordings", f"The same speakers: two held vowels, then sentences.\n\n{table}")

    counts = [row["syllable_count"] for row in gmmrec.measure(recordings(given.corpora / "saa" / given.part))]
    low, median, high = np.nanquantile(np.array(counts, float), (0.1, 0.5, 0.9))
    text = (
        f"The {len(counts)} speakers of saa/{given.part} read a paragraph of {PARAGRAPH_SYLLABLES} syllables, some "
        f"with slips and repeats. The median count is {median:.0f}, and four in five lie from {low:.0f} to {high:.0f}."
    )
    write_section(results, "Syllables", text)


if __name__ == "__main__":
    main()
