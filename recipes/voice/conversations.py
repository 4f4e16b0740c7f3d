"""Join a data directory's utterances into one long recording, and score its segmentation."""

from dataclasses import dataclass

import numpy as np

from gmmrec.corpus.utterance import Utterance
from gmmrec.features.voice.analysis import track_voice
from gmmrec.inference.segmentation import Segmentation
from recipes.voice.corpora import RATE

FRAME = RATE // 100


@dataclass(frozen=True)
class Conversation:
    """All but the samples have one value per 10 ms."""

    samples: np.ndarray
    genders: np.ndarray  # f, m, or no_speech in the added pauses
    loud: np.ndarray  # within 25 dB of its utterance's loudest frame

    def score(self, segmentation: Segmentation) -> dict[str, float]:
        ends = [segment.end for segment in segmentation]
        labels = np.array([segment.label for segment in segmentation])
        right = labels[np.searchsorted(ends[:-1], (np.arange(len(self.genders)) + 0.5) / 100)] == self.genders
        paused = self.genders == "no_speech"
        return {
            "speech": right[self.loud].mean(),
            "utterances": right[~paused].mean(),
            "pauses": right[paused].mean() if paused.any() else np.nan,
            "baseline": max(np.mean(self.genders[self.loud] == gender) for gender in "fm"),
        }


def join(utterances: list[tuple[Utterance, np.ndarray]], pauses: bool) -> Conversation:
    """In random order, with 0.5-2 s of faint noise after each, or else trimmed to their speech and with none."""
    random, parts = np.random.default_rng(0), []
    for number in random.permutation(len(utterances)):
        utterance, samples = utterances[number]
        frames = samples[: len(samples) // FRAME * FRAME].reshape(-1, FRAME)
        power = frames.var(axis=1)
        if not pauses and len(spoken := np.flatnonzero(track_voice(samples).speech)):
            frames, power = frames[spoken[0] : spoken[-1]], power[spoken[0] : spoken[-1]]
        gender = utterance.labels.label("gender", utterance).text
        parts.append((frames.ravel(), np.full(len(power), gender), power > power.max() * 10**-2.5))
        count = random.integers(50, 200) * pauses
        pause = 1e-4 * random.standard_normal(count * FRAME, np.float32)
        parts.append((pause, np.full(count, "no_speech"), np.zeros(count, bool)))
    return Conversation(*map(np.concatenate, zip(*parts, strict=True)))
