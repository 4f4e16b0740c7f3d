"""The speech detector's second stage: it takes whole stretches away from what the first stage passed.

Stored models score the frames that the first stage picks, so this one never adds a frame or trims a stretch.
recipes/voice/train_veto.py makes its weights.
"""

from functools import cache
from pathlib import Path

import numpy as np

from gmmrec.features.voice.detection.traits import TRAITS
from gmmrec.features.voice.spectra import BANDS
from gmmrec.features.voice.tdnn import STRIDE, Tdnn
from gmmrec.runtime.jit.compiling import kernel
from gmmrec.runtime.jit.lanes import lane_sum
from gmmrec.runtime.jit.simd import load, log, store

WEIGHTS_FILE = Path(__file__).with_name("speech_veto.npz")
INPUTS = TRAITS + BANDS

_GAP = 50  # Frames without speech that end a stretch.
_REACH = 75  # A point's score is the mean log odds of the frames passed within this many steps (3 s) of it.
_PRIOR_FRAMES = 30.0  # Pulls the mean over few frames towards 0.
_MOST_ODDS = 6.0
# Where someone clearly speaks, a doubtful stretch is more often their held vowel or their laugh than an animal.
_LEAST_ODDS, _CLEAR_ODDS, _LEAST_ODDS_BESIDE_SPEECH = -0.3, 2.0, -3.0


@kernel
def veto_inputs(traits: np.ndarray, bands: np.ndarray) -> np.ndarray:
    """(T, INPUTS) the first stage's traits, and the logarithm of each band's share of the power."""
    inputs = np.empty((len(traits), INPUTS), np.float32)
    for t in range(len(traits)):
        powers = load(bands, t * BANDS, BANDS)
        store(inputs, t * INPUTS, load(traits, t * TRAITS, TRAITS))
        store(inputs, t * INPUTS + TRAITS, log(powers / lane_sum(powers) + 1e-5))
    return inputs


@cache
def load_veto() -> Tdnn:
    with np.load(WEIGHTS_FILE) as stored:
        return Tdnn.of(stored)


def veto(speech: np.ndarray, traits: np.ndarray, bands: np.ndarray, network: Tdnn) -> np.ndarray:
    """Clear, in `speech` (T,), each stretch in which no point is surrounded by likely speech.

    Gives (T,) bool, where the network is sure of speech. That means nothing in silence, which it never learnt from.
    """
    if not speech.any():
        return np.zeros_like(speech)
    _clear_stretches(speech, outputs := network(veto_inputs(traits, bands)))
    return (outputs[:, 0] > _CLEAR_ODDS).repeat(STRIDE)[: len(speech)]


@kernel
def _clear_stretches(speech: np.ndarray, outputs: np.ndarray) -> None:
    steps = len(outputs)
    counts, sums, scores = np.zeros(steps + 1), np.zeros(steps + 1), np.zeros(steps)  # The first two are running.
    for step in range(steps):
        count = 0
        for passed in speech[step * STRIDE : (step + 1) * STRIDE]:
            count += passed
        counts[step + 1] = counts[step] + count
        sums[step + 1] = sums[step] + count * min(max(outputs[step, 0], -_MOST_ODDS), _MOST_ODDS)
    least = _LEAST_ODDS
    for step in range(steps):
        first, last = max(step - _REACH, 0), min(step + _REACH + 1, steps)
        scores[step] = (sums[last] - sums[first]) / (counts[last] - counts[first] + _PRIOR_FRAMES)
        if scores[step] > _CLEAR_ODDS:
            least = _LEAST_ODDS_BESIDE_SPEECH
    start, end, best = 0, 0, -np.inf
    for t in range(len(speech) + 1):
        if t == len(speech) or (speech[t] and t - end >= _GAP):
            for frame in range(start, end if best < least else start):
                speech[frame] = False
            start, best = t, -np.inf
        if t < len(speech) and speech[t]:
            end, best = t + 1, max(best, scores[t // STRIDE])
