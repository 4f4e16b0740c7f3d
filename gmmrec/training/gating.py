"""Fitting the speech gate to the training data, so that a model of vowels or words answers on such units."""

import logging
from dataclasses import dataclass, replace

import numpy as np

from gmmrec.features.extractor import Extractor, Signal
from gmmrec.features.speech_gate import CUES, SpeechGate, cue_seconds
from gmmrec.features.store.extraction import Extraction
from gmmrec.features.store.frames import FeatureStore
from gmmrec.runtime.batch import Batch
from gmmrec.systems.base import Recogniser
from gmmrec.systems.examples import Examples

_SHORT_SECONDS = 1.5  # With a median under this, the utterances are single units.
_LONG_SECONDS = 15.0  # No unit is longer, not even a sustained vowel.
_MOST_REFUSED = 0.25  # Of longer ones. Up to this share are taken for bad recordings, and change nothing.
_GLANCE, _SAMPLE = 12, 300  # Utterances: to see that they are ordinary speech, and otherwise to fit on.
_PASSED = 0.99  # A cue must pass this share of what the best one passes.
_LEAST_SECONDS = 0.03

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _CueMeter(Extractor):
    """One frame for a signal: its seconds of each cue."""

    rate: int

    @property
    def dimension(self) -> int:
        return len(CUES)

    def extract(self, signal: Signal) -> np.ndarray:
        return np.array([[cue_seconds(signal, cue) for cue in CUES]], np.float32)


def with_fitted_gate(recogniser: Recogniser, train: Examples) -> Recogniser:
    """The recogniser, with a looser gate if its usual one would refuse utterances like those that it learnt from."""
    usual = recogniser.speech_gate
    rows = np.flatnonzero(train.used & [bool(utterance.audio) for utterance in train.utterances])
    if not (len(rows) and recogniser.front_end.reads_audio):
        return recogniser
    typical = float(np.median(train.store.inventory.seconds[rows]))
    if typical > _LONG_SECONDS:
        return recogniser
    shuffled, is_short = np.random.default_rng(0).permutation(rows), typical < _SHORT_SECONDS
    for count, tolerated in ((_GLANCE, _MOST_REFUSED / 2), (_SAMPLE, _MOST_REFUSED))[is_short:]:
        seconds = _measure(train, shuffled[:count])
        if not is_short and np.mean(seconds[:, 0] < usual.least_seconds) <= tolerated:
            return recogniser
    if not (passed := (seconds >= 2 * _LEAST_SECONDS).sum(axis=0)).any():
        return recogniser
    chosen = int(np.argmax(passed >= _PASSED * passed.max()))
    found = seconds[seconds[:, chosen] >= 2 * _LEAST_SECONDS, chosen]
    gate = SpeechGate(CUES[chosen], min(round(float(found.min()) / 2, 2), usual.least_seconds))
    if gate == usual:
        return recogniser
    logger.info(
        "the training utterances are not running speech, so the model will answer on %g s of %s",
        gate.least_seconds,
        gate.cue,
    )
    return replace(recogniser, fitted_gate=gate)


def _measure(train: Examples, rows: np.ndarray) -> np.ndarray:
    """(rows, cues) seconds."""
    meter = Extraction(_CueMeter(train.extraction.extractor.rate), replace(train.extraction.runtime, cache=False))
    used = np.isin(np.arange(len(train.used)), rows)
    measured = replace(train, store=FeatureStore.build(train.utterances, meter, used), used=used)
    return measured.sums(_first_frames)[rows]


def _first_frames(batch: Batch) -> np.ndarray:
    return batch.frames[batch.starts]
