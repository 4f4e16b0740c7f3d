"""Finding who speaks twice where the data names no speakers, so that nobody is held out and trained on at once."""

import logging
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from gmmrec.features.extractor import Extractor, Signal
from gmmrec.features.speakers.people import cells_in
from gmmrec.features.speakers.plda import load_plda
from gmmrec.features.store.extraction import Extraction
from gmmrec.features.store.frames import FeatureStore
from gmmrec.features.voice.spectra import VOICE_RATE
from gmmrec.systems.examples import Examples

_SAME_PERSON = 0.0  # The log-likelihood ratio of one person to two.
_SHORTLIST = 8  # The nearest by cosine, which is far cheaper than the ratio.

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _VoiceSums(Extractor):
    """One row for a signal, the sum of its cells; none without speech."""

    rate: ClassVar[int] = VOICE_RATE  # type: ignore[misc]

    @property
    def dimension(self) -> int:
        return len(load_plda().transform)

    def extract(self, signal: Signal) -> np.ndarray:
        cells = cells_in(signal.voice)
        return (cells.sums.sum(axis=0, keepdims=True) if cells else np.empty((0, self.dimension))).astype(np.float32)


def with_like_voices_as_one_speaker(train: Examples) -> Examples:
    """Unnamed speakers count as one where their voices are alike, and their gender and age the same."""
    unnamed = train.used & [not utterance.speaker_named for utterance in train.utterances]
    audible = unnamed & [utterance.audio is not None for utterance in train.utterances]
    if (unnamed & ~audible).any():
        logger.warning("each feature file counts as another person; if some share one, name the speakers")
    if not audible.any():
        return train
    targets, labels = train.targets, {}
    sums: dict[int, np.ndarray] = {}
    store = FeatureStore.build(train.utterances, Extraction(_VoiceSums(), train.extraction.runtime), audible)
    for row, frames in store.spans(audible):
        speaker = int(targets.speakers[row])
        sums[speaker] = sums.get(speaker, 0) + frames.sum(axis=0, dtype=np.float64)
        labels[speaker] = targets.genders[row], np.nan_to_num(targets.ages[row])
    alike: dict[object, list[int]] = {}
    for speaker in sums:
        alike.setdefault(labels[speaker], []).append(speaker)
    persons = np.arange(targets.speakers.max() + 1)
    for members in alike.values():
        persons[members] = np.array(members)[_first_with_voice(np.array([sums[speaker] for speaker in members]))]
    speakers = np.unique(persons[targets.speakers], return_inverse=True)[1]
    logger.info("%d recordings name no speaker: they hold about %d voices", audible.sum(), len(set(speakers[audible])))
    return replace(train, targets=replace(targets, speakers=speakers))


def _first_with_voice(sums: np.ndarray) -> np.ndarray:
    """(N,) for each row, the first row of its cluster. Each in turn joins the likeliest cluster, or starts one."""
    plda, firsts, labels = load_plda(), [0], [0]
    totals, vectors = sums.copy(), plda.vectors(sums)  # The clusters' take the place of the rows that are done.
    for row in range(1, len(sums)):
        nearest = np.argpartition(vectors[: len(firsts)] @ -vectors[row], min(_SHORTLIST, len(firsts) - 1))[:_SHORTLIST]
        ratios = plda.log_ratios(totals[nearest], sums[row])
        if ratios.max() > _SAME_PERSON:
            totals[label := nearest[ratios.argmax()]] += sums[row]
        else:
            totals[label := len(firsts)] = sums[row]
            firsts.append(row)
        vectors[label] = plda.vectors(totals[label])
        labels.append(label)
    return np.array(firsts)[labels]
