"""Pitch and speech activity, frame by frame."""

import warnings
from dataclasses import dataclass

import numpy as np

from gmmrec.audio.reading import Reader
from gmmrec.audio.sources import Waveform
from gmmrec.features.fft import FftPlan, fft_plan
from gmmrec.features.voice.detection.activity import detect_activity
from gmmrec.features.voice.detection.speech import Detector, find_speech, load_detector
from gmmrec.features.voice.detection.traits import frame_traits
from gmmrec.features.voice.detection.veto import load_veto, veto
from gmmrec.features.voice.pitch import pitch_combs, track_pitch
from gmmrec.features.voice.spectra import BANDS, FFT_SIZE, FRAME_SECONDS, VOICE_RATE, compute_spectra, frame_count
from gmmrec.runtime.jit.compiling import kernel
from gmmrec.runtime.jit.simd import LANES, aligned


@dataclass(frozen=True)
class Voice:
    """One value per 10 ms. Frame t is centred on 10t + 12.5 ms, like those of the default front end."""

    f0: np.ndarray  # (T,) float32 Hz, 0 when unvoiced
    strength: np.ndarray  # (T,) float32 0..1, how alike successive periods are
    active: np.ndarray  # (T,) bool, sound above the steady noise
    speech: np.ndarray  # (T,) bool, the final decision
    bands: np.ndarray  # (T, 32) float32 power in bands of 125 Hz
    speechlike: np.ndarray  # (T,) bool, sound that the second stage takes for speech. No model scores it for that.

    @property
    def speech_seconds(self) -> float:
        return int(np.count_nonzero(self.speech)) * FRAME_SECONDS

    def take(self, frames: np.ndarray) -> Voice:
        """Some of the frames, as judged with the rest around them."""
        return Voice(*(values[frames] for values in vars(self).values()))


def analyse_voice(samples: np.ndarray, rate: int) -> Voice:
    """`samples` are floats or integers at `rate` Hz. Several channels are mixed."""
    return track_voice(at_voice_rate(samples, rate))


def at_voice_rate(samples: np.ndarray, rate: int) -> np.ndarray:
    """A caller's array, checked and converted to what `track_voice` takes."""
    return Reader(VOICE_RATE, warnings.warn).samples(Waveform(samples, rate))


def track_voice(samples: np.ndarray) -> Voice:
    """For samples that are known to be float32 at VOICE_RATE."""
    if not frame_count(len(samples)):
        numbers, flags = np.empty(0, np.float32), np.empty(0, np.bool_)
        return Voice(numbers, numbers, flags, flags, np.empty((0, BANDS), np.float32), flags)
    voice, traits, _ = voice_and_traits(samples)
    voice.speechlike[:] = veto(voice.speech, traits, voice.bands, load_veto()) & (voice.active | (voice.f0 > 0))
    return voice


def voice_and_traits(samples: np.ndarray) -> tuple[Voice, np.ndarray, np.ndarray]:
    """The voice before the veto, the detector's input (T, TRAITS), and the frames judged, for one frame or more."""
    scratch, count = aligned(2 * FFT_SIZE, LANES), frame_count(len(samples))
    samples = np.require(samples, np.float32, ["C", "W"])
    *tracks, traits, judged = _analyse(samples, count, fft_plan(FFT_SIZE), pitch_combs(), load_detector(), scratch)
    tracks.append(np.zeros(count, np.bool_))  # `speechlike`, which the second stage fills in.
    return Voice(*tracks), traits, judged


@kernel
def _analyse(
    samples: np.ndarray, count: int, plan: FftPlan, combs: np.ndarray, detector: Detector, scratch: np.ndarray
) -> tuple[np.ndarray, ...]:
    """One call for it all: with a call for each step, threads would spend their time handing the GIL over."""
    spectra = compute_spectra(samples, count, plan, scratch[:FFT_SIZE], scratch[FFT_SIZE:])
    f0, strength = track_pitch(spectra, combs, scratch)
    active, snr = detect_activity(spectra)
    traits = frame_traits(spectra, f0, strength, snr)
    speech, judged = find_speech(traits, f0, active, spectra.under_peak, detector)
    return f0, strength, active, speech, spectra.bands, traits, judged
