"""Random sounds that are not speech, and random channels, at 8 kHz."""

import io

import numpy as np
import soundfile
from scipy import signal

RATE = 8000
Random = np.random.Generator


def between(random: Random, low: float, high: float) -> float:
    """Uniform on a logarithmic scale."""
    return float(low * (high / low) ** random.random())


def unit(samples: np.ndarray) -> np.ndarray:
    return samples / (np.sqrt(np.mean(samples**2)) + 1e-12)


def _times(count: int) -> np.ndarray:
    return np.arange(count) / RATE


def _timbre(random: Random) -> np.ndarray:
    """The amplitudes of harmonics 1, 2..."""
    numbers = np.arange(1, random.choice([1, 2, 3, 4, 5, 6, 8, 12, 20, 40]) + 1)
    amplitudes = numbers ** -random.uniform(0, 2) * random.lognormal(0, random.choice([0, 0, 0.4, 1]), len(numbers))
    return amplitudes * (numbers % 2 if random.random() < 0.2 else 1)


def _oscillator(hertz: np.ndarray, timbre: np.ndarray, damping: float = 0.0, stretch: float = 0.0) -> np.ndarray:
    """Harmonics of a pitch contour. Higher ones die sooner by `damping`, and lie sharp by `stretch`."""
    numbers = np.arange(1, min(len(timbre), max(1, int(3950 / hertz.max()))) + 1, dtype=np.float32)[:, None]
    phase = np.cumsum(hertz * (2 * np.pi / RATE))
    partials = np.sin(numbers * (1 + stretch * numbers**2) * (phase if stretch else phase % (2 * np.pi)).astype("f"))
    if damping:
        partials *= np.exp(np.maximum(-damping * (numbers - 1) * _times(len(hertz)).astype("f"), -30))
    return timbre[: len(numbers)].astype("f") @ partials


def _wander(random: Random, count: int, hertz: float) -> np.ndarray:
    knots = random.standard_normal(int(count / RATE * hertz) + 2)
    return np.interp(_times(count) * hertz, np.arange(len(knots)), knots)


def _cadence(random: Random, count: int, low: float, high: float) -> np.ndarray:
    on, off = between(random, low, high), between(random, low, high)
    return (_times(count) + random.choice([0, random.random()])) % (on + off) < on


def noise(random: Random, count: int) -> np.ndarray:
    """White, pink, brown or blue."""
    size = 1 << max(count - 1, 1).bit_length()
    tilt = np.maximum(np.fft.rfftfreq(size, 1 / RATE), random.choice([1, 30])) ** random.choice([0, 0, -0.5, -1, 0.5])
    return np.fft.irfft(np.fft.rfft(random.standard_normal(size)) * tilt)[:count]


def shaped_noise(random: Random, count: int) -> np.ndarray:
    """Wind, surf, fans and bursts."""
    peak = signal.iirpeak(between(random, 60, 3000), between(random, 1.6, 30), fs=RATE)
    sound = signal.lfilter(*peak, noise(random, count)) if random.random() < 0.6 else noise(random, count)
    swell = np.exp(_wander(random, count, between(random, 0.3, 10)) * random.uniform(0, 1.5))
    beat = 1 + np.sin(2 * np.pi * between(random, 1, 120) * _times(count))
    return sound * [1, swell, beat, _cadence(random, count, 0.08, 1.5)][random.integers(4)]


def dither(random: Random, count: int) -> np.ndarray:
    return np.round(random.normal(0, between(random, 0.14, 2), count))


def hum(random: Random, count: int) -> np.ndarray:
    """Mains, or a motor whose speed drifts."""
    hertz = random.choice([50, 60, 100, 120, between(random, 25, 300)])
    drift = _wander(random, count, between(random, 0.2, 2)) * random.choice([0, 0, 0.003, 0.02])
    return _oscillator(hertz * np.exp(drift), _timbre(random))


def clicks(random: Random, count: int) -> np.ndarray:
    gap = RATE / between(random, 0.5, 200)
    regular = np.arange(count) % round(gap) == 0
    train = regular if random.random() < 0.5 else (random.random(count) < 1 / gap) * random.standard_normal(count)
    ring = signal.iirpeak(between(random, 100, 3000), between(random, 1.6, 40), fs=RATE)
    return signal.lfilter(*ring, train) if random.random() < 0.6 else train * 1.0


def tone(random: Random, count: int) -> np.ndarray:
    """Steady, pulsed or trembling; square and sawtooth waves come with their aliases."""
    hertz = between(random, 50, 3500) if random.random() < 0.5 else between(random, 80, 500)
    phase = 2 * np.pi * hertz * _times(count)
    shapes = np.sin(phase), signal.square(phase), signal.sawtooth(phase)
    sound = [*shapes, _oscillator(np.full(count, hertz), _timbre(random))][random.integers(4)]
    tremolo = 1 + random.uniform(0.3, 1) * np.sin(2 * np.pi * between(random, 1, 25) * _times(count))
    return sound * [1, 1, tremolo, _cadence(random, count, 0.06, 1)][random.integers(4)]


def sweep(random: Random, count: int) -> np.ndarray:
    """Chirps and sirens."""
    low, cycles = between(random, 30, 900), _times(count) * between(random, 0.2, 7)
    high = min(low * between(random, 1.03, random.choice([2, 60])), 3900)
    shapes = np.linspace(0, 1, count), cycles % 1, np.abs(cycles % 2 - 1), 0.5 + 0.5 * np.sin(2 * np.pi * cycles)
    shape = shapes[random.choice([0, 0, 1, 2, 3, 3])][:: random.choice([1, -1])]
    hertz = low * (high / low) ** shape if random.random() < 0.5 else low + (high - low) * shape
    return _oscillator(hertz, _timbre(random) if random.random() < 0.5 else np.ones(1))


def dtmf(random: Random, count: int) -> np.ndarray:
    on, off = round(between(random, 0.04, 0.5) * RATE), round(between(random, 0.03, 0.4) * RATE)
    key, position = np.divmod(np.arange(count), on + off)
    groups = [697, 770, 852, 941], [1209, 1336, 1477, 1633]
    return sum(np.sin(2 * np.pi * random.choice(group, key[-1] + 1)[key] * position / RATE) for group in groups) * (
        position < on
    )


def ringing(random: Random, count: int) -> np.ndarray:
    """Ring-back and busy tones, electronic warbles and a bell's clapper."""
    times, kind = _times(count), random.integers(4)
    if kind < 2:
        tones = [(440, 480), (400, 450), (425,), (480, 620), (350, 440), (400, 425, 450), (400, 416)]
        sound = sum(np.sin(2 * np.pi * hertz * times) for hertz in tones[random.integers(len(tones))])
    elif kind == 2:
        upper = signal.square(2 * np.pi * between(random, 4, 25) * times) > 0
        sound = _oscillator(between(random, 300, 1500) * (1 + upper * random.uniform(0.1, 0.4)), _timbre(random))
    else:
        sound = sum(np.sin(2 * np.pi * between(random, 500, 3500) * times) for _ in range(random.integers(1, 7)))
        sound = sound * np.exp(-(times * between(random, 1, 30) % 1) * random.uniform(0.5, 5))
    return sound * _cadence(random, count, 0.2, 3)


def _part(random: Random, count: int, beat: float, voices: int, plucked: bool) -> np.ndarray:
    """One instrument playing a tune, or chords of several `voices`."""
    timbre, key, sound = _timbre(random), between(random, 55, 600), np.zeros(count + 8 * RATE)
    scale = np.add.outer([0, 12], [0, 2, 4, 5, 7, 9, 11]).ravel()
    attack = between(random, 0.001, 0.02 if plucked else 0.15)
    decay, damping = (between(random, 1, 15), random.choice([0, 1, 4])) if plucked else (0, 0)
    stretch, legato = random.choice([0, 0, 0, 2e-4, 0.03]) * plucked, random.choice([0.6, 0.9, 1, 1, 1, 1.3, 2])
    depth, speed = (random.random() < 0.4) * between(random, 0.002, 0.035), random.uniform(4, 7.5)
    unsteady, arch = (random.random() < 0.3) * between(random, 5e-4, 4e-3), random.random() < 0.2
    detunings = [1, random.uniform(1.002, 1.012)] if random.random() < 0.2 else [1]
    lengths, start = [[1], [0.5, 1, 1, 2]][random.integers(2)], 0
    while start < count:
        length = round(beat * random.choice(lengths) * RATE)
        times = _times(min(round(length * legato), 8 * RATE))
        envelope = np.minimum(np.minimum(times, times[::-1]) / attack, 1) * np.exp(-decay * times)
        envelope = np.hanning(len(times)) if arch else envelope
        bend = 1 + depth * np.sin(2 * np.pi * speed * times) + unsteady * _wander(random, len(times), 20)
        for step in scale[random.integers(8) :: 2][:voices]:
            for detuning in detunings:
                note = _oscillator(key * 2 ** (step / 12) * detuning * bend, timbre, damping, stretch)
                sound[start : start + len(times)] += note * envelope * random.uniform(0.7, 1)
        start += length
    return sound[:count]


def melody(random: Random, count: int) -> np.ndarray:
    return _part(random, count, between(random, 0.1, 0.8), 1, plucked=False)


def plucked(random: Random, count: int) -> np.ndarray:
    return _part(random, count, between(random, 0.1, 0.8), 1, plucked=True)


def chords(random: Random, count: int) -> np.ndarray:
    return _part(random, count, between(random, 0.2, 3), random.integers(2, 5), plucked=random.random() < 0.5)


def drums(random: Random, count: int, beat: float | None = None) -> np.ndarray:
    times, sound = _times(RATE // 2), np.zeros(count + RATE)
    fall = between(random, 40, 120) * (1 + random.uniform(0, 3) * np.exp(-times * between(random, 8, 60)))
    kit = [_oscillator(fall, _timbre(random)[:2]), noise(random, len(times)), np.diff(noise(random, len(times) + 1))]
    kit = [unit(drum * np.exp(-times * between(random, 8, 60))) * between(random, 0.2, 1) for drum in kit]
    for start in range(0, count, round((beat or between(random, 0.1, 0.6)) * RATE)):
        sound[start : start + len(times)] += sum(drum * (random.random() < 0.5) for drum in kit)
    return sound[:count]


def band(random: Random, count: int) -> np.ndarray:
    """A tune over chords, a second line and drums, each of the last three now and then."""
    beat = between(random, 0.12, 0.6)
    parts = [_part(random, count, beat, 1, random.random() < 0.5)]
    for beats, voices in (4, 3), (1, 1):
        if random.random() < 0.6:
            parts.append(_part(random, count, beats * beat, voices, random.random() < 0.5))
    if random.random() < 0.7:
        parts.append(drums(random, count, beat * random.choice([0.5, 1])))
    return sum(unit(part) * between(random, 0.25, 1) for part in parts)


MAKERS = noise, shaped_noise, dither, hum, clicks, tone, sweep, dtmf, ringing, melody, plucked, chords, drums, band
SOUNDS = {maker.__name__: maker for maker in MAKERS}
CODECS = {"mu-law": ("WAV", "ULAW"), "mp3": ("MP3", "MPEG_LAYER_III"), "vorbis": ("OGG", "VORBIS")}


def at_level(samples: np.ndarray, peak_db: float) -> np.ndarray:
    return (samples * (10 ** (peak_db / 20) / (np.abs(samples).max() + 1e-12))).astype(np.float32)


def through(codec: str, samples: np.ndarray) -> np.ndarray:
    file, (container, subtype) = io.BytesIO(), CODECS[codec]
    soundfile.write(file, samples, RATE, format=container, subtype=subtype)
    file.seek(0)
    return soundfile.read(file, dtype="float32")[0]


def random_channel(random: Random, samples: np.ndarray) -> np.ndarray:
    """Some of: a room, a microphone, a telephone band, clipping, noise and a codec, at a random level."""
    if random.random() < 0.25:
        times = _times(round(between(random, 0.1, 0.9) * RATE))
        room = random.standard_normal(len(times)) * np.exp(-7 * times / times[-1])
        room *= between(random, 0.15, 1.5) / np.linalg.norm(room)
        room[0] = 1
        samples = signal.fftconvolve(samples, room)[: len(samples)]
    if random.random() < 0.3:
        samples = signal.lfilter([1, random.uniform(-0.9, 0.9)], [1, random.uniform(-0.9, 0.5)], samples)
    if random.random() < 0.15:
        samples = signal.lfilter(*signal.butter(3, [between(random, 150, 400), 3400], "bandpass", fs=RATE), samples)
    if random.random() < 0.1:
        samples = np.clip(unit(samples) / between(random, 0.4, 3), -1, 1)
    if random.random() < 0.45:
        samples = unit(samples) + unit(noise(random, len(samples))) * 10 ** (-random.uniform(-3, 35) / 20)
    samples = at_level(samples, random.uniform(-35, -1))
    return through(random.choice(list(CODECS)), samples) if random.random() < 0.3 else samples
