"""Reading a source as mono float32 blocks, so that a recording of any length fits in memory."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from gmmrec.audio.decoders.decoded import Decoded, block_frames
from gmmrec.audio.decoders.opening import decode
from gmmrec.audio.fingerprint import fingerprint
from gmmrec.audio.mixing import mix_down, without_crosstalk
from gmmrec.audio.resampling import resample_blocks
from gmmrec.audio.sources import Source
from gmmrec.errors import AudioError

MAX_AMPLITUDE = 1e6
MAX_CHANNELS = 64
MAX_SECONDS = 24 * 3600
RATE_LIMITS = (1000, 768000)
TELEPHONE_RATE = 8000

_EMPTY_BAND = 1e-6  # The share of the power that rounding alone leaves above the telephone band.
_ROUNDING_POWER = 2.0**-30 / 3  # What storing as 16 bits adds, with dither, however quiet the recording is.


class RecordingTooLong(AudioError):
    """Past the reader's `max_seconds`."""


class AudioFacts(NamedTuple):
    rate: int
    channels: int
    seconds: float
    peak: float


@dataclass(frozen=True)
class Reader:
    """Reads at `rate`. Anything odd but survivable goes to `warn`, as "SOURCE: what"; the rest raises AudioError."""

    rate: int
    warn: Callable[[str], None]
    allow_commands: bool = False
    max_seconds: float = MAX_SECONDS
    needs_wide_band: bool = True  # Whether to warn of telephone audio, if `rate` is above that band.
    note_fingerprint: Callable[[int], None] | None = None  # Called once the first block is decoded.

    def blocks(self, source: Source, decoded: Decoded | None = None) -> Iterator[np.ndarray]:
        """`decoded` is the source's audio, if the caller has it already."""
        with self._opened(source, decoded) as audio:
            blocks = self._checked(audio)
            if source.channel or audio.channels == 1:
                blocks = (np.ascontiguousarray(block[:, (source.channel or 1) - 1]) for block in blocks)
            else:
                blocks = mix_down(blocks, audio.channels)
            if source.crosstalk:
                blocks = without_crosstalk(blocks, audio.rate, source.crosstalk)
            blocks = resample_blocks(blocks, audio.rate, self.rate)
            if self.needs_wide_band and self.rate > TELEPHONE_RATE:
                first = next(blocks, np.empty(0, np.float32))
                self._warn_if_narrow(source, audio.rate, first)
                yield first
            yield from blocks

    def samples(self, source: Source) -> np.ndarray:
        return np.concatenate([np.empty(0, np.float32), *self.blocks(source)])

    def channel_blocks(self, source: Source) -> Iterator[np.ndarray]:
        """Blocks of (time, channels), with every channel of the source."""
        with self._opened(source) as audio:
            yield from resample_blocks(self._checked(audio), audio.rate, self.rate, audio.channels)

    def count_channels(self, source: Source) -> int:
        with self._opened(source) as audio:
            return audio.channels

    def fingerprint(self, source: Source) -> int | None:
        """Decodes only the first block."""
        found: list[int] = []
        with self._opened(source) as audio:
            next(replace(self, note_fingerprint=found.append)._checked(audio), None)
        return found[0] if found else None

    def measure(self, source: Source) -> AudioFacts:
        """Decodes all of it, since a header may be wrong."""
        with self._opened(source) as audio:
            frames, peak = 0, 0.0
            for block in self._checked(audio):
                frames, peak = frames + len(block), max(peak, float(np.abs(block).max(initial=0)))
            return AudioFacts(audio.rate, audio.channels, frames / audio.rate, peak)

    @contextlib.contextmanager
    def _opened(self, source: Source, decoded: Decoded | None = None) -> Iterator[Decoded]:
        try:
            with contextlib.ExitStack() as held:
                audio = decoded or decode(
                    source, self.allow_commands, lambda text: self.warn(f"{source}: {text}"), held
                )
                if not RATE_LIMITS[0] <= audio.rate <= RATE_LIMITS[1]:
                    raise AudioError(f"a rate of {audio.rate} Hz is outside {RATE_LIMITS[0]}-{RATE_LIMITS[1]} Hz")
                if audio.channels > MAX_CHANNELS:
                    raise AudioError(f"{audio.channels} channels are more than the limit of {MAX_CHANNELS}")
                if source.channel is not None and not 1 <= source.channel <= audio.channels:
                    raise AudioError(f"there is no channel {source.channel}: it has {audio.channels}")
                self._check_length(audio.seconds or 0)
                yield audio
        except OSError as error:
            raise AudioError(f"{source}: {error.strerror}") from None
        except AudioError as error:
            raise type(error)(f"{source}: {str(error).removeprefix(f'{source}: ')}") from None

    def _checked(self, audio: Decoded) -> Iterator[np.ndarray]:
        frames = 0
        for block in audio.blocks:
            frames += len(block)
            self._check_length(frames / audio.rate)
            if not (
                audio.whole_numbers or -MAX_AMPLITUDE <= block.min(initial=0) <= block.max(initial=0) <= MAX_AMPLITUDE
            ):
                raise AudioError("has samples that are NaN, infinite or far beyond full scale")
            if self.note_fingerprint and frames == len(block):
                is_partial = frames >= block_frames(audio.rate, audio.channels) and audio.seconds
                if value := fingerprint(block, is_partial or frames / audio.rate):
                    self.note_fingerprint(value)
            yield block

    def _check_length(self, seconds: float) -> None:
        if seconds > self.max_seconds:
            limit = self.max_seconds
            shown = f"{limit / 3600:g} h" if limit >= 3600 else f"{limit / 60:g} min" if limit >= 60 else f"{limit:g} s"
            raise RecordingTooLong(f"the recording is longer than the limit of {shown}")

    def _warn_if_narrow(self, source: Source, rate: int, samples: np.ndarray) -> None:
        if rate < 0.9 * self.rate:
            found = f"sampled at {rate} Hz"
        elif _is_telephone_band(samples, self.rate):
            found = "nothing above the telephone band"
        else:
            return
        self.warn(f"{source}: narrow-band audio ({found}) for a {self.rate} Hz model; expect worse answers")


def _is_telephone_band(samples: np.ndarray, rate: int, width: int = 256, windows: int = 48) -> bool:
    """Whether audio was sampled at 8 kHz before it was stored at `rate`, judged on a few short spectra."""
    if len(samples) < width:
        return False
    starts = np.linspace(0, len(samples) - width, windows).astype(np.int64)
    frames = samples[starts[:, None] + np.arange(width)]
    window = np.blackman(width)
    power = (np.abs(np.fft.rfft((frames - frames.mean(axis=1, keepdims=True)) * window)) ** 2).mean(axis=0)
    rounding = _ROUNDING_POWER * np.sum(window**2)
    above = power[np.fft.rfftfreq(width, 1 / rate) > 0.55 * TELEPHONE_RATE]
    is_audible = power.mean() > 100 * rounding  # In near silence, every band is empty.
    return bool(len(above) and is_audible and above.sum() < _EMPTY_BAND * power.sum() + len(above) * rounding)
