"""Vowel-like voices from a source-filter model, for the demonstration and the tests. They are not speech."""

import numpy as np

# The first three resonances of five vowels in a man's vocal tract, in Hz.
_VOWELS = np.array([[280, 2250, 2900], [520, 1850, 2500], [720, 1150, 2450], [560, 860, 2400], [320, 900, 2250]])
_BANDWIDTHS = np.array([80, 110, 160])


class SyntheticSpeaker:
    """Pitch, tract length and breathiness follow gender and age, with differences between speakers."""

    def __init__(self, gender: str, age: float, random: np.random.Generator) -> None:
        youth, seniority = np.clip((16 - age) / 10, 0, 1), np.clip((age - 20) / 60, 0, 1)
        adult_pitch = 215 - 45 * seniority if gender == "f" else 112 + 20 * seniority
        adult_scale = (1.17 if gender == "f" else 1.0) - 0.06 * seniority
        self.pitch = (adult_pitch + (280 - adult_pitch) * youth) * random.lognormal(0, 0.08)
        self.formant_scale = (adult_scale + (1.35 - adult_scale) * youth) * random.lognormal(0, 0.025)
        self.tilt = 0.7 + 0.6 * seniority + random.normal(0, 0.05)
        self.breath = 0.01 + 0.08 * seniority
        self._random = random

    def speak(self, seconds: float, rate: int = 8000) -> np.ndarray:
        parts: list[np.ndarray] = []
        total = round(seconds * rate)
        while sum(map(len, parts)) < total:
            parts += [np.zeros(int(self._random.uniform(0.02, 0.12) * rate)), self._syllable(rate)]
        samples = np.concatenate(parts)[:total]
        return (0.08 * samples + self._random.normal(0, 3e-4, total)).astype(np.float32)

    def _syllable(self, rate: int) -> np.ndarray:
        random = self._random
        position = np.linspace(0, 1, int(random.uniform(0.15, 0.3) * rate))
        glide = random.normal(0, 0.08) + random.normal(0, 0.2) * (position - 0.5) + 0.05 * np.sin(np.pi * position)
        tremor = np.interp(position, np.linspace(0, 1, 24), random.normal(0, 0.012, 24))
        pitch = self.pitch * np.exp(glide + tremor)
        phase = np.cumsum(2 * np.pi * pitch / rate)
        harmonics = np.arange(1, int(0.48 * rate / pitch.max()) + 1)[:, None]
        first, second = (self._gains(vowel, harmonics * pitch.mean()) for vowel in random.choice(_VOWELS, 2))
        gains = (first + (second - first) * position) / harmonics**self.tilt
        voiced = (gains * np.sin((harmonics * phase).astype(np.float32))).sum(axis=0)
        sound = voiced / voiced.std() + random.normal(0, self.breath, len(position))
        return sound * np.sin(np.pi * position) ** 0.5 * random.uniform(0.5, 1)

    def _gains(self, vowel: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
        formants = vowel * self.formant_scale
        response = formants**2 / np.hypot(formants**2 - frequencies**2, _BANDWIDTHS * frequencies)
        return response.prod(axis=1, keepdims=True)
