"""Whether two channels carry one voice or two, and where one holds only the other's crosstalk.

One voice reaches both channels by fixed paths, so in each band their levels keep one difference, whatever the gains,
the delay and the room. In a call the difference swings from one side to the other with the turns.
"""

from collections.abc import Sequence

import numpy as np

from gmmrec.audio.sources import Crosstalk
from gmmrec.features.channels.tracks import Track, delayed, reach
from gmmrec.features.voice.spectra import FRAME_SECONDS

# In frames of 10 ms.
_LEAST_SPEECH = 30
_LEAST_LEAD = 12  # That a channel must lead the other for.
_LONGEST_ECHO = 100
_WORD_EDGE = 12  # Kept around a channel's own speech.
_PAUSE = 80  # A shorter gap in it is left as it is.

_SWING_DB = 17  # Crosstalk at -8.5 dB each way. Reverberation, compression and a talker who moves stay under it.
_UNRELATED = 0.35  # The correlation of onsets, under which neither channel is a copy of the other.
_SAME_PITCH = 0.08  # A log ratio.
_LEAST_AGREEMENT = 0.3  # Of the frames that are voiced on both. One voice has the same pitch in more.
_LEAKING_SHARE = 0.2  # Of the other's speech. Less than this is a quiet passage of the channel's own.
_FOLLOWING_DB = 7  # Crosstalk follows its source's level within this interquartile range.
_OWN_DB = 8  # Over the crosstalk and the background.


def distinct_voices(tracks: Sequence[Track]) -> list[Track]:
    """The clearest channel of each voice, in the order of the channels."""
    voices: list[Track] = []
    for track in sorted(filter(speaks, tracks), key=lambda track: track.background - track.peaks.max()):
        if all(_differ(voice, track) for voice in voices):
            voices.append(track)
    return sorted(voices, key=lambda track: track.channel)


def speaks(track: Track) -> bool:
    return bool(np.count_nonzero(track.speech) >= _LEAST_SPEECH)


def _differ(one: Track, other: Track) -> bool:
    lag, likeness = _align(one, other, -_LONGEST_ECHO)
    return (
        likeness < _UNRELATED
        or all(_swing(one, other, frames) > _SWING_DB for frames in {0, lag})
        or all(_pitches_differ(one, other, frames, other.speech) for frames in {0, lag})
    )


def _pitches_differ(one: Track, other: Track, lag: int, frames: np.ndarray) -> bool:
    """Two who talk at once for a few seconds take no turns, and at some lag their onsets and levels agree by chance."""
    first, second = delayed(one.f0 * one.speech, lag), other.f0 * frames
    both = (first > 0) & (second > 0)
    if np.count_nonzero(both) < _LEAST_SPEECH:
        return False
    return bool(np.mean(np.abs(np.log(first[both] / second[both])) < _SAME_PITCH) < _LEAST_AGREEMENT)


def _swing(one: Track, other: Track, lag: int) -> float:
    """The dB that the difference of the levels spans, in the median band. The channels' gains cancel."""
    spans = _lead(other, one, lag) + _lead(one, other, -lag)
    return 0.0 if np.isnan(spans).all() else float(np.nanmedian(spans))


def _align(source: Track, copy: Track, earliest: int) -> tuple[int, float]:
    """The frames by which `copy` is late, and the correlation of their onsets at that lag."""
    size = 1 << (len(source.onsets) + _LONGEST_ECHO).bit_length()
    first, second = (np.fft.rfft(track.onsets, size, axis=0) for track in (source, copy))
    lags = np.arange(earliest, _LONGEST_ECHO + 1)
    products = np.fft.irfft((first.conj() * second).sum(axis=1), size)[lags]
    scale = np.linalg.norm(source.onsets) * np.linalg.norm(copy.onsets)
    return int(lags[products.argmax()]), float(products.max() / (scale or 1))


def _lead(track: Track, other: Track, lag: int) -> np.ndarray:
    """(B,) dB by which the speech of `track` at times exceeds all that `other` could cause in it, or NaN."""
    excess = track.bands - reach(other.bands, lag)
    sources = np.arange(len(excess)) - lag
    recorded = (sources >= 0) & (sources < len(excess))  # An echo's source may lie outside the recording.
    leads = []
    for values, loud in zip(excess[recorded].T, track.loud[recorded].T, strict=True):
        ordered = np.sort(values[loud])[::-1]
        leads.append(ordered[: max(_LEAST_LEAD, len(ordered) // 100)][-1] if len(ordered) else np.nan)
    return np.array(leads)


def leaked_frames(track: Track, voices: Sequence[Track]) -> np.ndarray:
    """(T,) bool, where the channel holds the crosstalk or echo of another of `voices`, and no speech of its own."""
    leaked = np.zeros(len(track.speech), bool)
    for source in voices if speaks(track) else ():
        if source is not track:
            leaked |= _leak(source, track)
    return leaked


def _leak(source: Track, track: Track) -> np.ndarray:
    lag, _ = _align(source, track, -2)
    talking = delayed(source.loud[:, 0] | source.loud[:, 1], lag)
    # The lower values of the difference come from when only the source talks.
    gain = np.quantile((track.level - delayed(source.level, lag))[talking], 0.25) if talking.any() else -np.inf
    own = track.speech & (track.level > _OWN_DB + np.maximum(gain + reach(source.level, lag), track.background))
    lasting = _count_nearby(own, 2) > 2  # A click, or an onset that came early, is not a word.
    pausing = _count_nearby(_count_nearby(lasting, _WORD_EDGE + _PAUSE // 2) == 0, _PAUSE // 2) > 0
    leaked = pausing & (_count_nearby(delayed(source.speech, lag), _WORD_EDGE) > 0)
    heard = leaked & talking & track.speech
    if heard.sum() < max(_LEAST_SPEECH, _LEAKING_SHARE * talking.sum()) or _pitches_differ(source, track, lag, heard):
        return np.zeros_like(leaked)
    low, high = np.quantile((track.bands - delayed(source.bands, lag))[heard, :2], [0.25, 0.75], axis=0)
    return leaked & (np.min(high - low) < _FOLLOWING_DB)


def _count_nearby(flags: np.ndarray, frames: int) -> np.ndarray:
    return np.convolve(flags, np.ones(2 * frames + 1, int))[frames:-frames]


def as_crosstalk(track: Track, leaked: np.ndarray) -> Crosstalk | None:
    if not leaked.any():
        return None
    edges = np.flatnonzero(np.diff(leaked, prepend=False, append=False)).reshape(-1, 2)
    # Frame t is centred a little over one frame after it starts.
    spans = tuple((round(start, 2), round(end, 2)) for start, end in ((edges + 1) * FRAME_SECONDS).tolist())
    return Crosstalk(spans, float(f"{10 ** (track.background / 20):.2g}"))
