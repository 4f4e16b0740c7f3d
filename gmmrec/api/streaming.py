"""`gmmrec.Stream`: answers while audio arrives."""

import logging
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any, Unpack

import numpy as np
import soxr

from gmmrec.audio.noise import seeded
from gmmrec.audio.reading import MAX_CHANNELS, RATE_LIMITS, Reader
from gmmrec.audio.sources import Waveform
from gmmrec.audio.synthesis import SyntheticSpeaker
from gmmrec.corpus.inputs.resolving import Channel, read_inputs, select_sources
from gmmrec.corpus.utterance import Utterance
from gmmrec.errors import AudioError, UsageError
from gmmrec.inference.prediction import Prediction, join_channels
from gmmrec.inference.streaming import Listener, Listening
from gmmrec.model.assumed_rate import require_fitting_rate
from gmmrec.model.model import Model, as_model, checked_ages
from gmmrec.runtime.keywords import public
from gmmrec.runtime.options import Runtime, RuntimeOptions
from gmmrec.runtime.storage.files import PathLike

_FULL_SCALES = {"int16": 2.0**15, "int32": 2.0**31}
_LOUDEST = 32  # Decoders overshoot full scale, but not by this much.

logger = logging.getLogger(__name__)


class Stream:
    """Is fed the samples of one recording as they arrive, and keeps no more than a few minutes of them.

    The other arguments are those of `predict`. A call gets `several_speakers`, with an answer for each channel.
    """

    @public
    def __init__(
        self,
        model: Model | PathLike = "default",
        *,
        rate: int,
        channels: int = 1,
        channel: Channel = None,
        at_least: float | Iterable[float] = (),
        one_speaker: bool = False,
        name: str = "stream",
        **options: Unpack[RuntimeOptions],
    ) -> None:
        model, runtime = as_model(model), Runtime.of(options)
        front_end = model.recogniser.front_end
        if not front_end.reads_audio:
            raise UsageError("this model was trained on ready-made features, so it cannot read a stream")
        if not (RATE_LIMITS[0] <= rate <= RATE_LIMITS[1] and 1 <= channels <= MAX_CHANNELS):
            limits = f"{RATE_LIMITS[0]}-{RATE_LIMITS[1]} Hz and 1-{MAX_CHANNELS} channels"
            raise UsageError(f"a stream must have {limits}, got {rate} Hz and {channels}")
        if str(channel).isdecimal() and int(str(channel)) > channels:
            raise UsageError(f"there is no channel {channel}: the stream has {channels}")
        sample = Waveform(np.zeros((MAX_CHANNELS + 1, channels)), rate)
        select_sources([Utterance(name, name, sample)], channel, False, runtime)  # Refuses a wrong `channel` now.
        require_fitting_rate(model, [sample], False)
        # Warns if the rate is too low for the model.
        Reader(front_end.rate, partial(logger.warning, "%s"), needs_wide_band=front_end.needs_wide_band).samples(sample)
        asked = Listening(model, runtime.local(), name, channel, tuple(checked_ages(model.task, at_least)), one_speaker)
        _warm_up(asked, channels)
        self._listener, self._rate, self._channels = Listener(asked), int(rate), channels
        self._resampler = None if rate == front_end.rate else soxr.ResampleStream(rate, front_end.rate, channels)
        self._fed, self._finished = 0, False

    def feed(self, samples: Any) -> Prediction | None:
        """Add samples, (time,) or (time, channels). Gives the answer so far if they complete a second, or else None."""
        before = self._fed // self._rate
        for _ in self._seconds(samples):
            pass
        return next(join_channels(self._so_far())) if self._fed // self._rate > before else None

    def finish(self) -> Prediction:
        """The answer that `predict` gives for all that was fed. Nothing can be fed after it."""
        return next(join_channels(self.last_lines()))

    def lines(self, samples: Any) -> Iterator[list[Prediction]]:
        """As `feed`, but what the command prints: for every second completed, an answer or one for each channel."""
        return (self._so_far() for _ in self._seconds(samples))

    def last_lines(self) -> list[Prediction]:
        """As `finish`, but what the command prints."""
        if self._resampler and not self._finished:
            self._listener.add(self._resampler.resample_chunk(np.empty((0, self._channels), np.float32), last=True))
        self._finished = True
        return self._listener.whole()

    def _so_far(self) -> list[Prediction]:
        return self._listener.so_far(self._fed / self._rate)

    def _seconds(self, samples: Any) -> Iterator[None]:
        """Adds the samples, and pauses at the end of each second of the stream."""
        if self._finished:
            raise UsageError("this stream is finished: start another")
        block = self._checked(samples)
        for part in np.split(block, range(self._rate - self._fed % self._rate, len(block), self._rate)):
            self._listener.add(self._resampler.resample_chunk(part) if self._resampler else part)
            self._fed += len(part)
            if len(part) and not self._fed % self._rate:
                yield

    def _checked(self, samples: Any) -> np.ndarray:
        """(time, channels) float32. The shape is given, since a few samples would not tell time from channels."""
        if not isinstance(source := read_inputs([(samples, self._rate)])[0].audio, Waveform):
            raise UsageError(f"expected an array or tensor of samples, got {type(samples).__name__}")
        array = source.samples[:, None] if source.samples.ndim == 1 else source.samples
        if array.shape[1:] != (self._channels,):
            raise AudioError(f"expected samples of shape (time, {self._channels}), got {source.samples.shape}")
        # A whole recording's scale can be told from its peak. That of a few quiet samples cannot, so the type decides.
        if array.dtype.kind != "f" and array.dtype.name not in _FULL_SCALES:
            raise AudioError(f"expected floats, int16 or int32, got {array.dtype}")
        scaled = array / _FULL_SCALES.get(array.dtype.name, 1)
        if not np.abs(scaled).max(initial=0) <= _LOUDEST:
            raise AudioError("expected floats within +-1, got some that are NaN or far beyond that")
        return np.ascontiguousarray(scaled, np.float32)


def _warm_up(asked: Listening, channels: int) -> None:
    """Load every kernel and library now, on two made-up voices, so that no answer waits for one."""
    rate, listener = asked.model.recogniser.front_end.rate, Listener(asked)
    asked.model.recogniser.front_end.prepare(asked.runtime)
    voices = [SyntheticSpeaker(gender, 30, seeded("warm-up")).speak(4, rate) for gender in "fm"]
    listener.add(np.tile(np.concatenate(voices)[:, None], channels))
    listener.so_far(0)
