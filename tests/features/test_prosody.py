from dataclasses import replace

import numpy as np
import pytest
import soxr
from scipy import signal

from gmmrec.errors import UsageError
from gmmrec.features.prosody import CUE_NAMES, QUALITY_NAMES, SUM_COUNT, prosody_cues, prosody_sums, voice_quality
from gmmrec.features.voice.analysis import analyse_voice


def vowel(hertz=125, jitter=0.0, shimmer_db=0.0, breath=0.0, seconds=2):
    """Pulses through one resonance. Periods and heights alternate by `jitter` and `shimmer_db`, at random signs."""
    random, count = np.random.default_rng(0), int(hertz * seconds * 1.1)
    places = np.cumsum(64000 / hertz * (1 + jitter * random.choice([-1, 1], count))).astype(int)
    pulses = np.zeros(places[-1] + 1)
    pulses[places] = 10 ** (shimmer_db * random.choice([-1, 1], count) / 20)
    samples = signal.lfilter(*signal.iirpeak(600, 2, fs=8000), soxr.resample(pulses, 8, 1))[: seconds * 8000]
    return (0.05 * (samples / samples.std() + breath * random.standard_normal(len(samples)))).astype(np.float32)


def quality(samples):
    voice = analyse_voice(samples, 8000)
    return dict(zip(QUALITY_NAMES, voice_quality(samples, voice)[voice.f0 > 0][5:-5].mean(axis=0), strict=True))


def sums(samples):
    """With every voiced frame taken for speech, which so steady a sound is not."""
    voice = analyse_voice(samples, 8000)
    return prosody_sums(samples, replace(voice, speech=voice.f0 > 0))


def cues(totals):
    return dict(zip(CUE_NAMES, prosody_cues(totals), strict=True))


def test_jitter_is_the_mean_difference_of_successive_periods():
    assert quality(vowel())["jitter"] < 0.0005
    assert quality(vowel(jitter=0.01))["jitter"] == pytest.approx(0.01, rel=0.25)


def test_shimmer_is_in_decibels_and_ignores_a_steady_decay():
    assert quality(vowel(shimmer_db=1))["shimmer"] == pytest.approx(1, rel=0.3)
    assert quality(vowel() * np.geomspace(1, 0.03, 16000, dtype=np.float32))["shimmer"] < 0.02


@pytest.mark.parametrize("ratio_db", [10, 20])
def test_harmonicity_is_the_ratio_of_voice_to_breath(ratio_db):
    assert quality(vowel(breath=10 ** (-ratio_db / 20)))["harmonicity"] == pytest.approx(ratio_db, abs=1.5)


def test_differencing_raises_the_slope_by_nearly_six_decibels_an_octave():
    assert quality(np.diff(vowel()))["slope"] - quality(vowel())["slope"] == pytest.approx(5.2, abs=0.5)


def test_rate_and_pauses_are_counted_between_the_first_word_and_the_last():
    phrase = vowel() * np.tile(np.hanning(2000), 8).astype(np.float32)
    found = cues(sums(np.pad(np.r_[phrase, np.zeros(4000, np.float32), phrase], 24000)))
    assert found["articulation_rate"] == pytest.approx(4, rel=0.06)
    assert found["speaking_rate"] == pytest.approx(16 / 4.5, rel=0.06)
    assert found["pause_seconds"] == pytest.approx(0.5, abs=0.08)
    assert found["pause_rate"] == pytest.approx(1 / 4.5, rel=0.06)


@pytest.mark.parametrize(("rate", "kind"), [(16000, np.float64), (44100, np.int16)])
def test_any_rate_gives_the_same_pitch_and_quality(rate, kind):
    narrow = vowel(227, shimmer_db=1)
    samples = (soxr.resample(narrow, 8000, rate) * (32767 if kind is np.int16 else 1)).astype(kind)
    voice = analyse_voice(samples, rate)
    assert np.median(voice.f0) == pytest.approx(227, rel=0.01)
    shimmer = voice_quality(samples, voice, rate)[5:-5, QUALITY_NAMES.index("shimmer")]
    assert shimmer.mean() == pytest.approx(quality(narrow)["shimmer"], rel=0.03)


@pytest.mark.parametrize("function", [voice_quality, prosody_sums])
def test_a_forgotten_rate_is_refused(function):
    samples = soxr.resample(vowel(), 8000, 16000)
    with pytest.raises(TypeError, match="rate"):
        analyse_voice(samples)
    with pytest.raises(UsageError, match="the rate that analyse_voice was given"):
        function(samples, analyse_voice(samples, 16000))


def test_utterances_pool():
    low, high = sums(vowel(110)), sums(vowel(220))
    pooled = cues(low + high)
    assert np.exp([pooled["log_f0_p25"], pooled["log_f0_p75"]]) == pytest.approx([110, 220], rel=0.04)
    assert pooled["log_f0_deviation"] == pytest.approx(np.log(2) / 2, rel=0.02)
    assert prosody_cues(np.array([low, 3 * low])) == pytest.approx(np.array([prosody_cues(low)] * 2), abs=1e-6)


@pytest.mark.parametrize("length", [0, 100, 8000])
def test_no_speech_adds_nothing(length):
    assert sums(np.zeros(length, np.float32)).tolist() == [0] * SUM_COUNT
    assert np.isfinite(prosody_cues(np.zeros(SUM_COUNT))).all()
