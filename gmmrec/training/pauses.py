"""Calibrating and adapting on the frames that `predict` scores, which lack the long pauses that training takes."""

from dataclasses import replace

import numpy as np

from gmmrec.features.store.frames import FeatureStore
from gmmrec.systems.base import Recogniser
from gmmrec.systems.examples import Examples

_GLANCE = 32  # Utterances. Most corpora have few long pauses, and are spared a second reading.
_NEGLIGIBLE = 0.05  # Of their frames.


def as_scored(examples: Examples, recogniser: Recogniser) -> Examples:
    rows = np.flatnonzero(examples.used & [bool(utterance.audio) for utterance in examples.utterances])
    if not (len(rows) and recogniser.skips_pauses and recogniser.front_end.reads_audio):
        return examples
    trimming = replace(examples.extraction, trim_pauses=True)
    glance = np.isin(np.arange(len(examples.used)), np.random.default_rng(0).permutation(rows)[:_GLANCE])
    uncached = replace(trimming, runtime=replace(trimming.runtime, cache=False))
    kept = FeatureStore.build(examples.utterances, uncached, glance).inventory.frames.sum()
    if kept >= (1 - _NEGLIGIBLE) * examples.store.inventory.frames[glance].sum():
        return examples
    store = FeatureStore.build(examples.utterances, trimming, examples.used)
    return replace(examples, extraction=trimming, store=store).subset(recogniser.accepts(store.inventory.frames))
