import numpy as np
import pytest
import soxr
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

import gmmrec

RATE = 44100


def vowel(hertz=125, jitter=0.0, shimmer_db=0.0, breath=0.0, seconds=1.5):
    """Pulses through one resonance. Successive periods differ by `jitter` on average, and heights by `shimmer_db`."""
    random, count = np.random.default_rng(0), int(hertz * seconds * 1.1)
    places = np.cumsum(8 * RATE / hertz * (1 + jitter * random.choice([-1, 1], count))).astype(int)
    pulses = np.zeros(places[-1] + 1)
    pulses[places] = 10 ** (shimmer_db * random.choice([-1, 1], count) / 20)
    samples = signal.lfilter(*signal.butter(2, [400, 900], "bandpass", fs=RATE), soxr.resample(pulses, 8, 1))
    samples = samples[: int(seconds * RATE)]
    return 0.05 * (samples / samples.std() + breath * random.standard_normal(len(samples)))


def measured(samples, rate=RATE):
    return gmmrec.measure(samples, rate=rate)[0]


@pytest.mark.parametrize("rate", [8000, 22050, 96000])
def test_a_held_vowel_has_its_pitch_jitter_and_shimmer_at_any_rate(rate, caplog):
    row = measured(soxr.resample(vowel(227, jitter=0.01, shimmer_db=0.5), RATE, rate), rate)
    assert row["f0_median_hz"] == pytest.approx(227, rel=0.01)
    assert [row["jitter_percent"], row["shimmer_db"], row["shimmer_percent"]] == pytest.approx([1, 0.5, 5.8], rel=0.15)
    assert (row["pause_count"], row["pause_mean_seconds"], caplog.text) == (0, None, "")


def test_a_perfect_vowel_has_no_roughness():
    row = measured(vowel(140) + 0.2)
    assert row["jitter_percent"] < 0.03 and row["shimmer_db"] < 0.02 and row["harmonicity_db"] > 35
    assert row["f0_sd_hz"] < 0.5 and row["voiced_seconds"] == pytest.approx(1.5, abs=0.05)


@pytest.mark.parametrize("ratio_db", [10, 25])
def test_harmonicity_is_the_ratio_of_voice_to_breath_up_to_16_khz(ratio_db):
    row = measured(vowel(breath=10 ** (-ratio_db / 20)))
    assert row["harmonicity_db"] == pytest.approx(ratio_db + 10 * np.log10(22.05 / 15.2), abs=1)


def test_differencing_raises_the_tilt_by_six_decibels_an_octave():
    plain, bright = measured(vowel()), measured(np.diff(vowel()))
    assert bright["spectral_tilt_db_per_octave"] - plain["spectral_tilt_db_per_octave"] == pytest.approx(6, abs=0.3)
    assert plain["spectral_slope_db"] + 4 < bright["spectral_slope_db"] < 0


def test_rate_and_pauses_are_counted_between_the_first_word_and_the_last():
    phrase = vowel(seconds=2) * np.tile(np.hanning(RATE // 4), 8)
    row = measured(np.pad(np.r_[phrase, np.zeros(3 * RATE), phrase], 2 * RATE))
    assert (row["syllable_count"], row["pause_count"]) == (16, 1)
    names = "speaking_rate_syllables_per_s", "articulation_rate_syllables_per_s", "pause_mean_seconds", "pause_percent"
    assert [row[name] for name in names] == pytest.approx([16 / 7, 4, 3, 300 / 7], rel=0.05)


@given(st.integers(0, 9000), st.sampled_from([0, 1e-6, 1]), st.sampled_from([55, 140, 590]))
def test_any_scrap_of_a_tone_gives_a_row(length, level, hertz):
    row = measured(level * signal.sawtooth(2 * np.pi * hertz * np.arange(length) / 16000), 16000)
    assert (row["status"] == "ok") == (row["f0_median_hz"] is not None) == (row["message"] is None)


def test_real_voices_agree_with_praat(shared, needs):
    parselmouth = needs("parselmouth")
    import soundfile

    from recipes.measure.praat import held_vowel, voice_measures

    paths = [str(each.audio) for each in gmmrec.read_data(shared / "corpora/pvqd/dev")[:7]]
    vowels = [held_vowel(parselmouth.Sound(*soundfile.read(path, 40000))) for path in paths]
    pairs = [(measured(each.values[0], 8000), voice_measures(each)) for each in vowels]
    for name, room in {"f0_median_hz": 1, "jitter_percent": 0.1, "shimmer_db": 0.03, "harmonicity_db": 1}.items():
        assert np.median([abs(ours[name] - theirs[name]) for ours, theirs in pairs]) < room, name


def test_a_click_does_not_drown_a_quiet_voice():
    quiet = vowel(jitter=0.01, seconds=3) / 20
    clicked = quiet.copy()
    clicked[RATE : RATE + 4] = 1, 1, -1, -1
    for name in ("voiced_seconds", "f0_median_hz", "jitter_percent", "harmonicity_db"):
        assert measured(clicked)[name] == pytest.approx(measured(quiet)[name], rel=0.1)


def test_a_syllable_that_is_shorter_than_a_pause_has_its_own_rate():
    assert measured(vowel(seconds=0.25))["speaking_rate_syllables_per_s"] == pytest.approx(4, rel=0.15)
