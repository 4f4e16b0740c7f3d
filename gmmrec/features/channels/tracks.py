"""What each channel of a recording holds, every 10 ms: its levels, its pitch and whether that is speech."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gmmrec.audio.reading import Reader
from gmmrec.audio.sources import Source
from gmmrec.features.voice.analysis import track_voice
from gmmrec.features.voice.spectra import SHIFT, VOICE_RATE

_PIECE = 60 * VOICE_RATE
_BAND_STARTS = [1, 4, 8, 16]  # Of a Voice's 32 bands: from 125, 500, 1000 and 2000 Hz.
_FAINTEST = 1e-12
_LOUD_DB = 15  # Under a band's peaks.
_AUDIBLE_DB = 10  # Over its background.
_RANGE_DB = 35  # What lies further under a band's peaks is noise on some channel, and counts as silence on all.
_DECAY_DB = 0.5  # For each frame: a reverberation time of 1.2 s.
_SLACK = 2  # Frames by which two channels may be out of step.
_ONSET = 3  # Frames over which a rise in level is measured.


@dataclass(frozen=True)
class Track:
    channel: int  # From 1.
    bands: np.ndarray  # (T, B) dB
    speech: np.ndarray  # (T,) bool
    f0: np.ndarray  # (T,) Hz, or 0

    @cached_property
    def level(self) -> np.ndarray:
        """(T,) dB in all."""
        return 10 * np.log10((10 ** (self.bands / 10)).sum(axis=1))

    @cached_property
    def peaks(self) -> np.ndarray:
        """(B,) dB that speech reaches."""
        return np.quantile(self.bands[self.speech], 0.95, axis=0)

    @cached_property
    def background(self) -> float:
        return float(np.quantile(self.level, 0.05))

    @cached_property
    def loud(self) -> np.ndarray:
        """(T, B) bool, where speech is strong in each band."""
        least = np.maximum(self.peaks - _LOUD_DB, np.quantile(self.bands, 0.05, axis=0) + _AUDIBLE_DB)
        return self.speech[:, None] & (self.bands > least)

    @cached_property
    def onsets(self) -> np.ndarray:
        """(T, B) each band's rise in dB. Onsets survive a room, a line and a codec."""
        bands = np.maximum(self.bands, self.peaks - _RANGE_DB)
        rise = np.maximum(0, bands - delayed(bands, _ONSET))
        return rise - rise.mean(axis=0)


def delayed(values: np.ndarray, frames: int) -> np.ndarray:
    return values[np.clip(np.arange(len(values)) - frames, 0, len(values) - 1)]


def reach(levels: np.ndarray, lag: int) -> np.ndarray:
    """The most dB that a sound could cause `lag` frames later in a channel of the same gain, reverberation and all."""
    ramp = _DECAY_DB * np.arange(len(levels))
    decayed = (np.maximum.accumulate(levels.T + ramp, axis=-1) - ramp).T.astype(np.float32)
    return np.max([delayed(decayed, frames) for frames in range(lag - _SLACK, lag + _SLACK + 1)], axis=0)


def read_tracks(source: Source, allow_commands: bool) -> tuple[list[Track], np.ndarray]:
    """Also (C, C), the correlations of the waveforms. Raises AudioError."""
    pieces, products = [], []
    for piece in _pieces(Reader(VOICE_RATE, lambda message: None, allow_commands).channel_blocks(source)):
        rows = np.ascontiguousarray((piece - piece.mean(axis=0)).T)
        products.append(rows @ rows.T)
        # A Voice has two frames fewer than its audio lasts, which would add up over the pieces.
        voices = [track_voice(row) for row in np.pad(rows, ((0, 0), (0, 2 * SHIFT)))]
        pieces.append(
            [(np.add.reduceat(voice.bands, _BAND_STARTS, axis=1), voice.speech, voice.f0) for voice in voices]
        )
    tracks = []
    for channel, parts in enumerate(zip(*pieces, strict=True), 1):
        power, speech, f0 = map(np.concatenate, zip(*parts, strict=True))
        tracks.append(Track(channel, 10 * np.log10(power + _FAINTEST), speech, f0))
    total = np.array(products, np.float64).sum(axis=0) if products else np.empty((0, 0))
    return tracks, total / (np.sqrt(np.outer(total.diagonal(), total.diagonal())) + _FAINTEST)


def _pieces(blocks: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
    """Of equal length but for the last, however the decoder cut them."""
    held = next(blocks, np.empty(0))
    for block in blocks:
        held = np.concatenate([held, block])
        while len(held) >= 2 * _PIECE:
            yield held[:_PIECE]
            held = held[_PIECE:]
    if len(held):
        yield held
