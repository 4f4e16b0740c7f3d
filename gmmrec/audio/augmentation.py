"""Random rooms, microphones, noise and telephone lines, so that a model learns voices and not recording conditions."""

from dataclasses import dataclass

import numpy as np

from gmmrec.audio.noise import seeded

_KNOTS_HZ = np.array([0.0, 150, 300, 600, 1000, 1500, 2100, 2800, 3400, 4000])
_MU = 255


@dataclass(frozen=True)
class RandomChannel:
    """An Effect. One `name` always means the same conditions; only the noise differs from one utterance to the next."""

    name: str

    def __call__(self, samples: np.ndarray, rate: int, random: np.random.Generator) -> np.ndarray:
        from scipy import fft

        if len(samples) < 2 or not samples.var():
            return samples
        choices = seeded("channel", self.name)
        reverberant, noisy, telephone = choices.random(3) < (0.4, 0.6, 0.3)
        response = _room(choices, rate) if reverberant else np.ones(1, np.float32)
        size = fft.next_fast_len(len(samples) + len(response) + rate // 10, real=True)
        hertz = fft.rfftfreq(size, 1 / rate).astype(np.float32)
        spectrum = fft.rfft(samples - samples.mean(), size) * _colouring(choices, hertz, 4.0)
        if reverberant:
            spectrum *= fft.rfft(response, size)
        if noisy:
            noise = random.standard_normal(2 * len(hertz), np.float32).view(np.complex64)
            noise *= _colouring(choices, hertz, 5.0) * np.maximum(hertz, 100) ** -choices.uniform(0, 1)
            spectrum += noise * (
                np.linalg.norm(spectrum) / np.linalg.norm(noise) * 10 ** -(choices.uniform(10, 35) / 20)
            )
        if telephone:
            spectrum *= _telephone_band(hertz, choices.uniform(100, 300))
        changed = fft.irfft(spectrum, size)[: len(samples)]
        changed *= 10 ** -(choices.uniform(3, 30) / 20) / np.abs(changed).max()
        return _mu_law(changed) if telephone else changed


def _room(random: np.random.Generator, rate: int) -> np.ndarray:
    """An impulse response: the direct sound, then noise that dies by 60 dB in 0.1 to 0.7 s."""
    count = round(random.uniform(0.1, 0.7) * rate)
    response = random.standard_normal(count) * 1000 ** -np.linspace(0, 1, count)
    response *= 10 ** -(random.uniform(0, 15) / 20) / np.linalg.norm(response)
    response[0] = 1
    return response.astype(np.float32)


def _colouring(random: np.random.Generator, hertz: np.ndarray, deviation_db: float) -> np.ndarray:
    decibels = random.normal(0, deviation_db, len(_KNOTS_HZ)) + random.normal(0, deviation_db) * _KNOTS_HZ / 2000
    return np.interp(hertz, _KNOTS_HZ, 10 ** (decibels / 20)).astype(np.float32)


def _telephone_band(hertz: np.ndarray, low: float) -> np.ndarray:
    return np.interp(hertz, [0.4 * low, low, 3400, 3800], [0.01, 1, 1, 0.01]).astype(np.float32)


def _mu_law(samples: np.ndarray) -> np.ndarray:
    steps = np.round(np.log1p(_MU * np.abs(samples)) * (127 / float(np.log1p(_MU))))
    return np.sign(samples) * np.expm1(steps * (float(np.log1p(_MU)) / 127)) / _MU
