"""Telling speech from other sound, by a small network over the traits of the frames around each 160 ms.

recipes/voice/train_detector.py makes its weights.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gmmrec.features.voice.detection.traits import TRAITS
from gmmrec.runtime.jit.compiling import inlined, subroutine
from gmmrec.runtime.jit.lanes import lane_sum
from gmmrec.runtime.jit.simd import load, maximum, spread, store

WEIGHTS_FILE = Path(__file__).with_name("speech_detector.npz")
BLOCK = 16  # Frames that share a decision.
UNITS = 32
REACHES = (1, 5)  # Blocks on either side that make up the near and the wide context.
PRIOR_FRAMES = 8.0  # Pulls the mean over few frames towards 0, which tells the network how little it has heard.

_JUDGED_DB, _AUDIBLE_DB = 30.0, 40.0  # Under the loudest frame nearby.
_VOWEL_REACH = 25  # Frames between a consonant and the nearest voiced frame.

# What a path gains and pays, in log odds.
_BENEFIT_OF_DOUBT, _MOST_PER_BLOCK = 0.4, 6.0
_IDLING = 0.15  # For each block, so that speech does not reach across a long silence.
_SWITCH, _SWITCH_PER_FRAME = 5.0, 0.015  # A lone word has few frames to pay with, and few chances of a false alarm.


class Detector(NamedTuple):
    frame_layer: np.ndarray  # (TRAITS + 1, UNITS); the last row is the bias
    context_layer: np.ndarray  # (len(REACHES) * UNITS + 1, UNITS), likewise
    output: np.ndarray  # (UNITS + 1,), likewise


@cache
def load_detector() -> Detector:
    with np.load(WEIGHTS_FILE) as weights:
        return Detector(**weights)


@inlined
def find_speech(
    traits: np.ndarray, f0: np.ndarray, active: np.ndarray, under_peak: np.ndarray, detector: Detector
) -> tuple[np.ndarray, np.ndarray]:
    """(T,) bool: the sounding frames close to a voiced one, in the stretches that the network takes for speech.

    Also (T,) bool, the frames that the network judged.
    """
    count, blocks = len(traits), -(-len(traits) // BLOCK)
    voiced, judged, speech = np.empty(count, np.bool_), np.empty(count, np.bool_), np.empty(count, np.bool_)
    for t in range(count):
        voiced[t] = f0[t] > 0
        judged[t] = (voiced[t] or active[t]) and under_peak[t] < _JUDGED_DB
        speech[t] = (voiced[t] or active[t]) and under_peak[t] < _AUDIBLE_DB
    sums, counts = np.empty((blocks, UNITS), np.float32), np.zeros(blocks, np.float32)
    odds = np.empty(blocks, np.float32)
    _log_odds(traits, judged, detector, sums, counts, np.empty(UNITS, np.float32), odds)
    _keep_speech(odds, counts, voiced, np.empty(count, np.bool_), speech)
    return speech, judged


@subroutine
def _log_odds(
    traits: np.ndarray,
    judged: np.ndarray,
    detector: Detector,
    sums: np.ndarray,
    counts: np.ndarray,
    means: np.ndarray,
    odds: np.ndarray,
) -> None:
    frame_layer, context_layer, output = detector
    for block in range(len(odds)):
        total = spread(0.0, UNITS)
        for t in range(block * BLOCK, min((block + 1) * BLOCK, len(traits))):
            if judged[t]:
                units = load(frame_layer, TRAITS * UNITS, UNITS)
                for k in range(TRAITS):
                    units = units + load(frame_layer, k * UNITS, UNITS) * traits[np.uintp(t), np.uintp(k)]
                total = total + maximum(units, 0.0)
                counts[block] += 1
        store(sums, block * UNITS, total)
    for block in range(len(odds)):
        units = load(context_layer, len(REACHES) * UNITS * UNITS, UNITS)
        for context, reach in enumerate(REACHES):
            total, count = spread(0.0, UNITS), PRIOR_FRAMES
            for other in range(max(block - reach, 0), min(block + reach + 1, len(odds))):
                total, count = total + load(sums, other * UNITS, UNITS), count + counts[other]
            store(means, 0, total / count)
            for k in range(UNITS):
                units = units + load(context_layer, (context * UNITS + k) * UNITS, UNITS) * means[k]
        odds[block] = lane_sum(maximum(units, 0.0) * load(output, 0, UNITS)) + output[UNITS]


@subroutine
def _keep_speech(
    odds: np.ndarray, counts: np.ndarray, voiced: np.ndarray, near: np.ndarray, speech: np.ndarray
) -> None:
    """Viterbi over speech and the rest, which starts and ends outside speech. It overwrites `odds`."""
    switch = 0.0
    for count in counts:
        switch = min(switch + count * _SWITCH_PER_FRAME, _SWITCH)
    lead = -switch  # Of the best path that is in speech over the best that is not.
    for block in range(len(odds)):
        evidence = min(max(odds[block] + _BENEFIT_OF_DOUBT, -_MOST_PER_BLOCK), _MOST_PER_BLOCK)
        odds[block] = lead = min(max(lead, -switch), switch) + evidence * counts[block] / BLOCK - _IDLING
    inside, since = False, _VOWEL_REACH + 1
    for t in range(len(speech) - 1, -1, -1):
        inside = odds[t // BLOCK] > (-switch if inside else switch)
        since = 0 if inside and voiced[t] else since + 1
        speech[t], near[t] = speech[t] and inside, since <= _VOWEL_REACH
    since = _VOWEL_REACH + 1
    for t in range(len(speech)):
        since = 0 if speech[t] and voiced[t] else since + 1
        speech[t] = speech[t] and (near[t] or since <= _VOWEL_REACH)
