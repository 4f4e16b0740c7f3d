"""Decoding a source into mono float32 blocks, so that a recording of any length fits in memory."""

import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import soundfile

from gmmrec.audio.resampling import resample_blocks
from gmmrec.audio.sources import Command, Encoded, Source, Waveform
from gmmrec.errors import AudioError

BLOCK_VALUES = 1 << 21
MAX_AMPLITUDE = 1e6
RATE_LIMITS = (1000, 768000)


@dataclass(frozen=True)
class Reader:
    """Reads at `rate`. Anything odd but survivable goes to `warn`; the rest raises AudioError."""

    rate: int
    warn: Callable[[str], None]
    allow_commands: bool = False

    def blocks(self, source: Source) -> Iterator[np.ndarray]:
        if isinstance(source, Command):
            raise AudioError(f"{source}: commands in wav.scp are not supported")
        if isinstance(source, Waveform):
            yield from self._convert(source, source.rate, iter([_as_columns(source)]))
            return
        try:
            target = io.BytesIO(source.data) if isinstance(source, Encoded) else open(source.path, "rb")  # noqa: PTH123, SIM115
            with (
                target,
                soundfile.SoundFile(target if isinstance(source, Encoded) else target.fileno(), closefd=False) as file,
            ):
                yield from self._convert(source, file.samplerate, _decode(file))
        except OSError as error:
            raise AudioError(f"{source}: {error.strerror}") from None
        except soundfile.LibsndfileError as error:
            raise AudioError(f"{source}: not readable as audio: {error.error_string}") from None

    def samples(self, source: Source) -> np.ndarray:
        return np.concatenate([np.empty(0, np.float32), *self.blocks(source)])

    def _convert(self, source: Source, rate: int, blocks: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
        if not RATE_LIMITS[0] <= rate <= RATE_LIMITS[1]:
            raise AudioError(f"{source}: a rate of {rate} Hz is outside {RATE_LIMITS[0]}-{RATE_LIMITS[1]} Hz")
        return resample_blocks((_mono(source, block) for block in blocks), rate, self.rate)


def _decode(file: soundfile.SoundFile) -> Iterator[np.ndarray]:
    size, read = BLOCK_VALUES // file.channels, 0
    while read < file.frames and len(block := file.read(min(size, file.frames - read), "float32", always_2d=True)):
        read += len(block)
        yield block


def _as_columns(waveform: Waveform) -> np.ndarray:
    """(time, channels) float32 within +-1."""
    samples = np.asarray(waveform.samples)
    if samples.ndim not in (1, 2) or samples.dtype.kind not in "iuf":
        raise AudioError(f"a waveform is a 1-D or 2-D array of numbers, got {samples.dtype} of shape {samples.shape}")
    if samples.ndim == 1:
        samples = samples[:, None]
    elif samples.shape[0] < samples.shape[1]:
        samples = samples.T
    if samples.dtype.kind == "f":
        return samples.astype(np.float32)
    half_range = 2.0 ** (8 * samples.dtype.itemsize - 1)
    return (samples / half_range - (samples.dtype.kind == "u")).astype(np.float32)


def _mono(source: Source, block: np.ndarray) -> np.ndarray:
    if block.size and not -MAX_AMPLITUDE <= block.min() <= block.max() <= MAX_AMPLITUDE:
        raise AudioError(f"{source}: has samples that are NaN, infinite or far beyond full scale")
    return block[:, 0] if block.shape[1] == 1 else block.mean(axis=1)
