"""Feature streams of `ubm`: how the spectrum, the pitch and the voicing move around each moment."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gmmrec.features.cepstral.sdc import ShiftedDeltas
from gmmrec.features.voice.frontend import CHANNELS, F0, SPEECH, STRENGTH
from gmmrec.runtime.batch import Batch
from gmmrec.runtime.jit.compiling import kernel
from gmmrec.runtime.jit.simd import LANES, load, round_up, spread, store
from gmmrec.runtime.storage.records import require_range

STEP = 2  # Neighbouring trajectories overlap so much that every second one says it all.


@dataclass(frozen=True)
class Contours:
    """The frames of a batch as every stream needs them."""

    values: np.ndarray  # (T, CHANNELS + 2) the log channels, log F0 drawn through unvoiced frames, and voicing strength
    means: np.ndarray  # (R, CHANNELS + 2) each span's mean channels over its speech, then zeros
    moments: np.ndarray  # The frames that get a trajectory, span after span.
    bounds: np.ndarray  # (R + 1,) where each span's moments begin
    batch: Batch

    @classmethod
    def of(cls, batch: Batch, step: int = STEP) -> Contours:
        """Every span holds some voiced speech."""
        batch = Batch.of(list(batch), batch.rows)
        values, means = batch.frames[:, : CHANNELS + 2].copy(), np.zeros((len(batch), CHANNELS + 2), np.float32)
        values[:, -1], moments = batch.frames[:, STRENGTH], []
        for start, span, mean in zip(batch.starts, batch, means, strict=True):
            speech = span[:, SPEECH] > 0
            voiced = np.flatnonzero(speech & (span[:, F0] > 0))
            values[start : start + len(span), -2] = np.interp(np.arange(len(span)), voiced, np.log(span[voiced, F0]))
            mean[:CHANNELS] = span[:, SPEECH] @ span[:, :CHANNELS] / np.count_nonzero(speech)
            moments.append(start + np.flatnonzero(speech)[::step])
        return cls(values, means, np.concatenate(moments), np.cumsum([0, *map(len, moments)]), batch)


@dataclass(frozen=True)
class TrajectoryStream:
    """The first `terms` cosine coefficients, over `frames` frames, of some cepstra and perhaps of pitch and voicing."""

    channels: tuple[int, int]  # The first, and one past the last.
    cepstra: int
    frames: int
    terms: int
    pitched: bool = True
    centred: bool = True  # Whether the span's mean spectrum, and with it the microphone's, is taken away.
    sdc: str | None = None  # N-d-P-k: the terms are these shifted deltas instead.

    @classmethod
    def of_shifted_deltas(cls, sdc: str) -> TrajectoryStream:
        cepstra, reach, shift, blocks = ShiftedDeltas.parse(sdc)
        return cls((0, CHANNELS), cepstra, shift * (blocks - 1) + 2 * reach + 1, blocks, pitched=False, sdc=sdc)

    def __post_init__(self) -> None:
        require_range(self, cepstra=(1, CHANNELS), frames=(1, 201), terms=(1, self.frames))
        if not 0 <= self.channels[0] < self.channels[1] <= CHANNELS:
            raise ValueError(f"a stream's channels must rise within 0-{CHANNELS}, got {self.channels}")

    @property
    def dimension(self) -> int:
        return self._width * self.terms

    @property
    def _width(self) -> int:
        return self.cepstra + 2 * self.pitched

    @cached_property
    def _across(self) -> np.ndarray:
        """(CHANNELS + 2, width rounded up to LANES) from contours to this stream's."""
        weights = np.zeros((CHANNELS + 2, round_up(self._width)), np.float32)
        weights[slice(*self.channels), : self.cepstra] = _cosines(self.cepstra, self.channels[1] - self.channels[0]).T
        if self.pitched:
            weights[CHANNELS:, self.cepstra : self._width] = np.eye(2)
        return weights

    @cached_property
    def _along(self) -> np.ndarray:
        """(terms, frames) tapered cosines. Only the first responds to a constant."""
        if self.sdc:  # Their response to each frame of the window.
            deltas = ShiftedDeltas.parse(self.sdc)._replace(cepstra=self.frames)
            return deltas(np.eye(self.frames, dtype=np.float32))[deltas.spread].reshape(self.terms, self.frames)
        basis = _cosines(self.terms, self.frames) * np.hamming(self.frames)
        basis[1:] -= basis[1:].sum(axis=1, keepdims=True) * basis[0] / basis[0].sum()
        return basis.astype(np.float32)

    def __call__(self, contours: Contours) -> Batch:
        spans, bounds = contours.batch, contours.bounds
        projected = contours.values @ self._across
        if self.centred:
            projected -= np.repeat(contours.means @ self._across, spans.lengths, axis=0)
        frames = np.empty(bounds[-1] * self.dimension + LANES, np.float32)
        _filter(projected, self._width, self._along, spans.starts, spans.ends, contours.moments, bounds, frames)
        return Batch(frames[:-LANES].reshape(-1, self.dimension), bounds[:-1], bounds[1:], spans.rows, spans.labels)


def _cosines(count: int, length: int) -> np.ndarray:
    return np.cos(np.pi * np.arange(count)[:, None] * (np.arange(length) + 0.5) / length) / math.sqrt(length)


@kernel
def _filter(
    values: np.ndarray,
    width: int,
    basis: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    moments: np.ndarray,
    bounds: np.ndarray,
    out: np.ndarray,
) -> None:
    """Write each moment's terms, `width` values each. A span's first and last frames stand for those beyond it."""
    at, (terms, length), stride = 0, basis.shape, values.shape[1]
    for span in range(len(starts)):
        first, last = starts[span], ends[span] - 1
        for moment in moments[bounds[span] : bounds[span + 1]]:
            for term in range(terms):
                # A whole vector is stored each time; what overhangs is overwritten by the next one.
                for column in range(0, width, LANES):
                    total = spread(0.0, LANES)
                    for tap in range(length):
                        frame = min(max(moment + tap - length // 2, first), last)
                        total = (
                            total + load(values, frame * stride + column, LANES) * basis[np.uintp(term), np.uintp(tap)]
                        )
                    store(out, at + column, total)
                at += width
