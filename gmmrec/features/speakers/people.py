"""The people in a signal: whether there are several, and each one's speech as a signal of its own."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from gmmrec.features.extractor import Signal
from gmmrec.features.speakers.cells import Cells, cells_of, join_spans, load_network
from gmmrec.features.speakers.clustering import bisect, cluster, merge, totals
from gmmrec.features.speakers.inputs import speaker_inputs
from gmmrec.features.speakers.plda import load_plda
from gmmrec.features.voice.analysis import Voice
from gmmrec.features.voice.spectra import FRAME_SECONDS

_PAUSE_KEPT = 40  # Frames on either side of a person's speech that go with it.
# Frames. A longer pause is not scored, nor one with more digital silence. Ordinary sentences so keep HVite's answer.
_LONGEST_PAUSE, _MOST_SILENCE = 100, 30
_SILENCE = 1e-12  # Power, far under one step of 16-bit audio.


@dataclass(frozen=True)
class Criterion:
    """What counts as another person."""

    threshold: float  # Two clusters whose log-likelihood ratio is above this are one person.
    least_seconds: float  # Of speech. A cluster with less joins the person whom it is most like.
    least_share: float = 0.0  # Likewise, of all the speech.

    def people(self, sums: np.ndarray, count: int | None = None) -> np.ndarray:
        """(K,) a person for each cluster, from the sums of their cells. With `count`, there are at most so many."""
        plda = load_plda()
        labels = merge(plda, sums, self.threshold, count or 1, count)
        pooled = totals(sums, labels)
        least = max(self.least_seconds / FRAME_SECONDS, self.least_share * pooled[:, 0].sum())
        kept = np.flatnonzero(pooled[:, 0] >= min(least, pooled[:, 0].max()))
        if count or len(kept) == len(pooled):
            return labels
        nearest = plda.log_ratios(pooled[:, None], pooled[kept]).argmax(axis=1)
        nearest[kept] = np.arange(len(kept))
        return nearest[labels]


# To refuse one person an answer is worse than to miss a second, so `predict` asks for the most.
SEVERAL = Criterion(-90.0, 2.5, 0.05)
SPEAKERS = Criterion(-45.0, 1.5)


# What is done about several people in one utterance: they are counted, or their speech is also scored apart.
Check = Literal["count", "split"]


class Part(NamedTuple):
    signal: Signal
    sums: np.ndarray  # (K, 1 + D) of the cells of each cluster in it


def cells_in(voice: Voice) -> Cells | None:
    return cells_of(voice.speech, speaker_inputs(voice), load_network()) if voice.speech.any() else None


def several_among(cells: Cells) -> np.ndarray:
    """(N,) each cell's person: 0 throughout, unless it is clear that there are several."""
    plda, one = load_plda(), np.zeros(len(cells.sums), np.int64)
    if cells.sums[:, 0].sum() * FRAME_SECONDS < 2 * SEVERAL.least_seconds:
        return one
    sides = totals(cells.sums, bisect(plda, cells))
    if len(sides) == 1 or plda.log_ratios(*sides) > SEVERAL.threshold:
        return one
    labels = cluster(plda, cells, SPEAKERS.threshold)
    return SEVERAL.people(totals(cells.sums, labels))[labels]


def check_speakers(signal: Signal, check: Check | None) -> list[Part]:
    """The signal as it is; or, if it holds several people and they are to be split, a part for each."""
    if not check or signal.voice.speech_seconds < 2 * SEVERAL.least_seconds or not (cells := cells_in(signal.voice)):
        return [Part(signal, np.empty((0, 0)))]
    labels = several_among(cells)
    return (
        parts_of(signal, cells, labels)
        if check == "split" and labels.any()
        else [Part(signal, totals(cells.sums, labels))]
    )


def parts_of(signal: Signal, cells: Cells, labels: np.ndarray) -> list[Part]:
    """For each label, its cells joined into one signal, with the pauses that lie near them."""
    sums = totals(cells.sums, labels)
    halfway = (cells.ends[:-1] + cells.starts[1:]) // 2
    starts = np.maximum(cells.starts - _PAUSE_KEPT, np.r_[0, halfway])
    ends = np.minimum(cells.ends + _PAUSE_KEPT, np.r_[halfway, len(signal.voice.speech)])
    spans, labels = join_spans(np.column_stack([starts, ends]), labels, 0)
    return [Part(_joined(signal, spans[labels == label]), row[None]) for label, row in enumerate(sums)]


def without_long_pauses(parts: list[Part], is_piece: bool) -> list[Part]:
    """An utterance without speech stays whole, since `evaluate` answers for it. Of such a piece nothing is left."""
    return [
        part._replace(signal=_trimmed(part.signal)) if is_piece or part.signal.voice.speech.any() else part
        for part in parts
    ]


def _trimmed(signal: Signal) -> Signal:
    if not signal.voice.speech.any():
        return Signal(signal.samples[:0], signal.rate)
    spoken, count = np.flatnonzero(signal.voice.speech), len(signal.voice.speech)
    edges = np.r_[-1, spoken, count]
    silent = np.flatnonzero(signal.voice.bands.sum(axis=1) < _SILENCE)
    silence = np.diff(np.searchsorted(silent, edges))
    pauses = np.flatnonzero((np.diff(edges) > _LONGEST_PAUSE) | (silence > _MOST_SILENCE))
    if not len(pauses):
        return signal
    starts, ends = np.r_[0, edges[pauses + 1]], np.r_[edges[pauses] + 1, count]
    return _joined(signal, np.column_stack([starts, ends])[starts < ends])


def _joined(signal: Signal, spans: np.ndarray) -> Signal:
    """Spans (S, 2) of frames, with the analysis that they had in the whole signal."""
    bounds = spans * signal.rate * FRAME_SECONDS
    bounds[-1, 1] += 1.5 * signal.rate * FRAME_SECONDS  # A frame lasts 2.5 times the step to the next.
    joined = Signal(
        np.concatenate([signal.samples[start:end] for start, end in bounds.round().astype(int)]), signal.rate
    )
    joined.voice = signal.voice.take(np.concatenate([np.arange(start, end) for start, end in spans]))
    return joined
