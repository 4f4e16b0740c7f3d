"""Kaldi's front end, through torchaudio, so that a GMM trained by Kaldi can score audio."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from gmmrec.errors import UsageError
from gmmrec.features.extractor import Extractor, Signal
from gmmrec.features.torch_extra import choose_device, require_torch
from gmmrec.runtime.options import Runtime
from gmmrec.runtime.storage.records import require_range

_FULL_SCALE = 32768
_OF_OTHER_PROGRAMS = ("delta_order", "delta_window", "cmn_window")


@dataclass(frozen=True)
class KaldiFrontEnd(Extractor):
    """compute-mfcc-feats | add-deltas | apply-cmvn-sliding --center=true.

    The fields are those programs' options, with _ for - and `rate` for sample-frequency. The first program's have
    Kaldi's defaults, several of which are not torchaudio's; the other two programs run only when asked.
    """

    tag: ClassVar[str] = "kaldi"

    rate: int = 16000
    frame_length: float = 25.0  # ms
    frame_shift: float = 10.0  # ms
    dither: float = 1.0  # Seeded, so that a recording always gives the same frames.
    preemphasis_coefficient: float = 0.97
    remove_dc_offset: bool = True
    window_type: Literal["povey", "hamming", "hanning", "rectangular", "blackman"] = "povey"
    blackman_coeff: float = 0.42
    round_to_power_of_two: bool = True
    snip_edges: bool = True
    num_mel_bins: int = 23
    low_freq: float = 20.0
    high_freq: float = 0.0  # 0 or less counts down from the Nyquist frequency.
    num_ceps: int = 13
    use_energy: bool = True
    energy_floor: float = 0.0
    raw_energy: bool = True
    cepstral_lifter: float = 22.0
    htk_compat: bool = False
    subtract_mean: bool = False
    delta_order: int = 0
    delta_window: int = 2
    cmn_window: int = 0  # frames

    def __post_init__(self) -> None:
        require_range(self, rate=(4000, 96000), frame_length=(4, 200), frame_shift=(1, 200), dither=(0, 1000))
        require_range(self, preemphasis_coefficient=(0, 1), blackman_coeff=(0, 1), num_mel_bins=(4, 256))
        require_range(self, num_ceps=(1, self.num_mel_bins), energy_floor=(0, 1e12), cepstral_lifter=(0, 1000))
        require_range(self, delta_order=(0, 5), delta_window=(1, 50), cmn_window=(0, 100000))
        nyquist = self.rate / 2
        high = self.high_freq if self.high_freq > 0 else nyquist + self.high_freq
        if not 0 <= self.low_freq < high <= nyquist:
            raise UsageError(f"low_freq and high_freq must rise within 0-{nyquist:g} Hz, got {self.low_freq}, {high}")
        if not self.round_to_power_of_two and self._window % 2:
            raise UsageError(
                f"without round_to_power_of_two a frame needs an even number of samples, got {self._window}"
            )

    @property
    def dimension(self) -> int:
        return self.num_ceps * (1 + self.delta_order)

    @property
    def frame_seconds(self) -> float:
        return int(self.rate * self.frame_shift * 0.001) / self.rate

    def frames(self, signals: Sequence[Signal], runtime: Runtime) -> list[np.ndarray]:
        require_torch("Kaldi's front end")
        device = choose_device(runtime.device)
        return [self._extract_on(device, signal.samples) for signal in signals]

    @property
    def _window(self) -> int:
        return int(self.rate * self.frame_length * 0.001)

    def _extract_on(self, device: Any, samples: np.ndarray) -> np.ndarray:
        import torch
        from torchaudio.compliance.kaldi import mfcc
        from torchaudio.functional import sliding_window_cmn

        if len(samples) < max(self._window, self.frame_seconds * self.rate):
            return np.empty((0, self.dimension), np.float32)
        noise = self.dither * np.random.default_rng(0).standard_normal(len(samples), np.float32)
        options = {name: value for name, value in asdict(self).items() if name not in _OF_OTHER_PROGRAMS}
        options |= {"sample_frequency": options.pop("rate"), "dither": 0.0}
        statics = mfcc(torch.from_numpy(_FULL_SCALE * samples + noise)[None].to(device), **options)
        frames = add_deltas(statics.cpu().numpy(), self.delta_order, self.delta_window)
        if self.cmn_window:
            frames = sliding_window_cmn(torch.from_numpy(frames)[None].double(), self.cmn_window, center=True).numpy()
        return frames.reshape(-1, self.dimension).astype(np.float32)


def add_deltas(statics: np.ndarray, order: int, window: int) -> np.ndarray:
    """Unlike HTK and torchaudio, Kaldi takes every order from the padded statics, which shows at the ends."""
    slope = np.arange(-window, window + 1)
    taps, parts = np.ones(1), [statics]
    for _ in range(order):
        taps = np.convolve(taps, slope / (slope @ slope))
        padded = np.pad(statics, ((len(taps) // 2,) * 2, (0, 0)), "edge")
        parts.append(np.lib.stride_tricks.sliding_window_view(padded, len(taps), axis=0) @ taps)
    return np.hstack(parts)
