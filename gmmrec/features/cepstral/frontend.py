"""HTK's front end: its settings, and the frames that they give."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar

import numpy as np

from gmmrec.errors import UsageError
from gmmrec.features.cepstral.mfcc import FULL_SCALE, GROUP, MfccTables, compute_statics, stack_deltas
from gmmrec.features.cepstral.plp import plp_cepstra
from gmmrec.features.cepstral.rasta import rasta_filter
from gmmrec.features.cepstral.sdc import ShiftedDeltas
from gmmrec.features.cepstral.subtraction import subtract_noise
from gmmrec.features.extractor import Extractor, Signal
from gmmrec.features.voice.alignment import sounding_at
from gmmrec.runtime.jit.simd import round_up
from gmmrec.runtime.options import Runtime
from gmmrec.runtime.storage.records import require_range


def mel(hertz: np.ndarray | float) -> np.ndarray:
    return 1127 * np.log1p(np.asarray(hertz) / 700)


@dataclass(frozen=True)
class FrontEnd(Extractor):
    """MFCC, PLP or FBANK frames as HCopy computes them. The defaults are the Brno paper's."""

    tag: ClassVar[str] = "htk"
    batch: ClassVar[int] = GROUP  # With more, the samples would have left the processor's cache by their turn.

    kind: str = "MFCC_0_D_A"
    rate: int = 8000
    window_ms: float = 25.0
    shift_ms: float = 10.0
    channels: int = 24
    cepstra: int = 12
    lifter: int = 22
    preemphasis: float = 0.97
    hamming: bool = True
    use_power: bool = False  # PLP always does.
    low_hz: float | None = None
    high_hz: float | None = None
    remove_frame_mean: bool = False
    normalise_energy: bool = True
    energy_scale: float = 0.1
    silence_floor_db: float = 50.0
    lpc_order: int = field(default=12, kw_only=True)  # For PLP.
    compression: float = field(default=0.33, kw_only=True)  # PLP's power law, from intensity to loudness.
    # HTK has none of the rest.
    vad: bool = False  # Drop the frames in which Sohn's detector finds only the steady noise.
    denoise: bool = False  # Spectral subtraction.
    rasta: bool = False
    sdc: str | None = None  # N-d-P-k: shifted delta cepstra, after the values of `kind`.

    def __post_init__(self) -> None:
        object.__setattr__(self, "kind", self.kind.upper())
        base, *qualifiers = self.kind.split("_")
        if base not in ("MFCC", "PLP", "FBANK") or not set(qualifiers) <= set("0EDATNZ"):
            raise UsageError(
                f"feature kind {self.kind} is not supported: use MFCC, PLP or FBANK with _0 _E _D _A _T _N _Z"
            )
        if base == "PLP":
            object.__setattr__(self, "use_power", True)
            require_range(self, lpc_order=(1, self.channels), compression=(0.01, 1))
        if self.has("T") and not self.has("A"):
            raise UsageError(f"feature kind {self.kind}: _T needs _A")
        if (self.has("A") or self.has("N")) and not self.has("D"):
            raise UsageError(f"feature kind {self.kind}: _A and _N need _D")
        if self.has("N") and not (self.has("E") or self.has("0")):
            raise UsageError(f"feature kind {self.kind}: _N needs _E or _0")
        if base == "FBANK" and self.has("0"):
            raise UsageError(f"feature kind {self.kind}: _0 goes with MFCC and PLP only")
        require_range(self, rate=(4000, 96000), window_ms=(4, 200), shift_ms=(1, 200), channels=(2, 256))
        require_range(self, cepstra=(1, self.channels if base == "MFCC" else 256), lifter=(0, 1000), preemphasis=(0, 1))
        require_range(self, energy_scale=(0, 100), silence_floor_db=(0, 1000))
        if not 0 <= self._band[0] < self._band[1] <= self.rate / 2:
            raise UsageError(f"low_hz and high_hz must rise within 0-{self.rate / 2:g} Hz, got {self._band}")
        if self.shifted_deltas and self.shifted_deltas.cepstra > self._spectral_count:
            raise UsageError(f"sdc {self.sdc} needs more than the {self._spectral_count} coefficients of {self.kind}")

    @property
    def base(self) -> str:
        return self.kind.partition("_")[0]

    def has(self, qualifier: str) -> bool:
        return qualifier in self.kind.split("_")[1:]

    @cached_property
    def shifted_deltas(self) -> ShiftedDeltas | None:
        return None if self.sdc is None else ShiftedDeltas.parse(self.sdc)

    @property
    def dimension(self) -> int:
        return int(self._widths.sum()) + (self.shifted_deltas.dimension if self.shifted_deltas else 0)

    @property
    def frame_seconds(self) -> float:
        return self._samples(self.shift_ms) / self.rate

    @property
    def uses_voice(self) -> bool:
        return self.vad or self.denoise

    def extract(self, signal: Signal) -> np.ndarray:
        """(T, dimension) frames; none if the signal is shorter than one window."""
        frames, kept = self.every_frame(signal)
        return frames[kept]

    def frames(self, signals: Sequence[Signal], runtime: Runtime) -> list[np.ndarray]:
        return [frames[kept] for frames, kept in self._analyse(signals)]

    def every_frame(self, signal: Signal) -> tuple[np.ndarray, np.ndarray | slice]:
        """The frames with the pauses still in, and the index of those that `vad` keeps."""
        return self._analyse([signal])[0]

    def _analyse(self, signals: Sequence[Signal]) -> list[tuple[np.ndarray, np.ndarray | slice]]:
        tables = self._tables
        counts = [max(0, (len(signal.samples) - len(tables.window)) // tables.shift + 1) for signal in signals]
        kept = [
            sounding_at(signal, self.centres(count)) if self.vad else slice(None)
            for signal, count in zip(signals, counts, strict=True)
        ]
        samples = [
            np.require(subtract_noise(signal) if self.denoise else signal.samples, np.float32, ["C", "W"])
            for signal in signals
        ]
        statics = compute_statics(samples, counts, tables, self._fft_size)
        if self.base == "PLP":
            statics = tuple(map(self._plp, statics))
        for own, index in zip(statics, kept, strict=True):
            if len(own):
                self._normalise(own, index)
        frames = map(self._with_shifted_deltas, stack_deltas(statics, self._widths), statics, strict=True)
        return list(zip(frames, kept, strict=True))

    def _with_shifted_deltas(self, frames: np.ndarray, statics: np.ndarray) -> np.ndarray:
        if not len(frames):
            return np.empty((0, self.dimension), np.float32)
        if not self.shifted_deltas:
            return frames
        from_c0 = np.roll(statics[:, : self._spectral_count], int(self.has("0")), axis=1)
        return np.hstack([frames, self.shifted_deltas(from_c0)])

    def centres(self, count: int) -> np.ndarray:
        """(count,) the times of the first frames, in seconds."""
        return np.arange(count) * self.frame_seconds + self._samples(self.window_ms) / 2 / self.rate

    def _plp(self, bank: np.ndarray) -> np.ndarray:
        """The statics, from those of FBANK."""
        centres = 700 * np.expm1(self._corners[1:-1] / 1127)
        cepstra = plp_cepstra(bank[:, : self.channels], centres, self.lpc_order, self.cepstra, self.compression)
        statics = np.zeros((len(bank), round_up(self._spectral_count + self.has("E"))), np.float32)
        statics[:, : self._spectral_count] = cepstra[:, self._orders] * self._lifter_gains
        if self.has("E"):
            statics[:, self._spectral_count] = bank[:, self.channels]
        return statics

    def _normalise(self, statics: np.ndarray, kept: np.ndarray | slice) -> None:
        if self.has("E") and self.normalise_energy:
            energy = statics[:, self._spectral_count]
            below_peak = np.minimum(energy.max() - energy, self.silence_floor_db * math.log(10) / 10)
            energy[:] = 1 - self.energy_scale * below_peak
        spectral = statics[:, : self._spectral_count]
        if self.rasta:
            spectral[:] = rasta_filter(spectral)
        if self.has("Z") and len(spectral[kept]):
            spectral -= spectral[kept].mean(axis=0, dtype=np.float64)

    def _samples(self, milliseconds: float) -> int:
        return int(milliseconds * self.rate / 1000 + 1e-6)

    @property
    def _band(self) -> tuple[float, float]:
        return self.low_hz or 0.0, self.rate / 2 if self.high_hz is None else self.high_hz

    @cached_property
    def _fft_size(self) -> int:
        return 1 << (self._samples(self.window_ms) - 1).bit_length()

    @cached_property
    def _spectral_count(self) -> int:
        """The statics that come from the spectrum: all but the energy."""
        return self.channels if self.base == "FBANK" else self.cepstra + self.has("0")

    @cached_property
    def _widths(self) -> np.ndarray:
        statics = self._spectral_count + self.has("E")
        return np.array([statics - self.has("N")] + [statics] * sum(map(self.has, "DAT")), np.int64)

    @cached_property
    def _tables(self) -> MfccTables:
        width = self._samples(self.window_ms)
        filters = self._filters()
        used = filters > 0
        first = used.argmax(axis=1)
        basis = self._cosines() if self.base == "MFCC" else np.eye(self.channels)
        transform = np.zeros((round_up(len(basis) + self.has("E")), self.channels), np.float32)
        transform[: len(basis)] = basis
        return MfccTables(
            shift=self._samples(self.shift_ms),
            window=(FULL_SCALE * (np.hamming(width) if self.hamming else np.ones(width))).astype(np.float32),
            preemphasis=float(self.preemphasis),
            remove_mean=bool(self.remove_frame_mean),
            use_power=bool(self.use_power),
            filters=filters.astype(np.float32),
            filter_bins=np.column_stack([first, first + used.sum(axis=1)]),
            transform=transform,
            energy_column=len(basis) if self.has("E") else -1,
        )

    @property
    def _corners(self) -> np.ndarray:
        """(channels + 2,) in mel: the band's ends, and between them the filters' centres."""
        return np.linspace(mel(self._band[0]), mel(self._band[1]), self.channels + 2)

    def _filters(self) -> np.ndarray:
        """(channels, N/2 + 1) triangles, straight on the mel scale."""
        size, (low, high) = self._fft_size, self._band
        corners, spacing = self._corners, (mel(high) - mel(low)) / (self.channels + 1)
        bins = np.arange(size // 2 + 1)
        filters = np.maximum(0, 1 - np.abs(mel(bins * self.rate / size) - corners[1:-1, None]) / spacing)
        # HTK rounds the band inwards by up to a bin and a half, and never uses DC or Nyquist.
        first = max(1, math.floor(low * size / self.rate + 1.5))
        last = min(size // 2 - 1, math.floor(high * size / self.rate - 0.5))
        return filters * ((bins >= first) & (bins <= last))

    @property
    def _orders(self) -> np.ndarray:
        """Of the cepstra, as they are stored: c0 comes last."""
        return np.array([*range(1, self.cepstra + 1), *[0] * self.has("0")])

    @property
    def _lifter_gains(self) -> np.ndarray:
        return 1 + self.lifter / 2 * np.sin(np.pi * self._orders / (self.lifter or 1))

    def _cosines(self) -> np.ndarray:
        """The liftered DCT."""
        angles = np.pi * self._orders[:, None] * (np.arange(self.channels) + 0.5) / self.channels
        return math.sqrt(2 / self.channels) * np.cos(angles) * self._lifter_gains[:, None]
