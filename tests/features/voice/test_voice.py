import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gmmrec.audio.reading import Reader
from gmmrec.audio.sources import Recording
from gmmrec.features.cepstral.frontend import FrontEnd
from gmmrec.features.extractor import Signal
from gmmrec.features.voice.analysis import track_voice, voice_and_traits
from gmmrec.features.voice.detection.veto import veto
from recipes.voice import corpora, pitch, sounds, veto_clips

TIMES = np.arange(8000) / 8000
MUSIC = "melody", "plucked", "chords", "drums", "band"


def harmonics(hertz, lowest=0):
    """One second of a sawtooth-like tone along a contour, without the harmonics under `lowest` Hz."""
    phase, top = np.cumsum(2 * np.pi * np.broadcast_to(hertz, 8000) / 8000), np.max(hertz)
    return sounds.at_level(sum(np.sin(k * phase) / k for k in range(1, int(3900 / top) + 1) if k * top > lowest), -6)


def noise(count, level):
    return level * np.random.default_rng(0).standard_normal(count, np.float32)


@pytest.fixture(scope="module")
def sentences(synthetic):
    return [Reader(8000, print).samples(Recording(str(path))) for path in sorted(synthetic.glob("*.wav"))]


@given(st.integers(0, 3000), st.sampled_from([0, 1e-30, 1e-6, 0.2, 1e6]))
def test_any_length_and_level_gives_finite_values_on_the_front_ends_frames(length, level):
    samples = noise(length, level)
    voice = track_voice(samples)
    for values in vars(voice).values():
        assert len(values) == len(FrontEnd().extract(Signal(samples, 8000)))
        assert np.isfinite(values).all()
    assert ((voice.strength >= 0) & (voice.strength <= 1)).all()


@pytest.mark.parametrize("lowest", [0, 300], ids=["whole", "telephone"])
def test_pitch_is_right_over_the_whole_range(lowest):
    for hertz in np.geomspace(50, 600, 25):
        assert track_voice(harmonics(hertz, lowest)).f0[5:-5] == pytest.approx(hertz, rel=0.015)


def test_a_glide_is_followed_without_delay():
    contour = 100 * 3**TIMES
    assert track_voice(harmonics(contour)).f0[5:-5] == pytest.approx(contour[100:-99:80][5:-5], rel=0.005)


@pytest.mark.parametrize(("depth", "expected"), [(0.05, 240), (0.8, 120)])
def test_only_strong_subharmonics_halve_the_pitch(depth, expected):
    alternating = harmonics(240) * (1 + depth * np.sin(2 * np.pi * 120 * TIMES + 1.5)).astype(np.float32)
    assert np.median(track_voice(alternating).f0) == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("mains", [50, 60])
def test_hum_louder_than_the_voice_does_not_take_the_pitch(sentences, mains):
    for samples in sentences:
        hum = 2 * samples.std() * np.sin(2 * np.pi * mains * np.arange(len(samples)) / 8000)
        clean, found = track_voice(samples).f0, track_voice(samples + hum.astype(np.float32))
        assert np.mean(np.isclose(found.f0, clean, rtol=0.05)[clean > 0]) > 0.85
        assert found.speech[clean > 0].mean() > 0.95


def test_activity_follows_a_step_in_the_noise_and_finds_a_burst_in_it():
    samples = noise(80000, 0.001)
    samples[32000:] *= 10
    samples[56000:60000] += 0.1 * harmonics(150)[:4000]
    active = track_voice(samples).active
    assert active[702:745].all()
    assert np.r_[active[:390], active[410:690], active[765:]].mean() < 0.02


def test_noise_between_digital_silences_is_not_activity():
    assert track_voice(np.pad(noise(24000, 0.01), 16000)).active.mean() < 0.03


def seconds_of_speech(kind, draws):
    """In random sounds of a kind, short and long, loud and faint, as they are and through two codecs."""
    random = np.random.default_rng(7)
    for seconds, level in [(0.5, -3), (3, -50), (8, -12)] * draws:
        samples = sounds.at_level(sounds.SOUNDS[kind](random, int(seconds * 8000)), level)
        for version in samples, sounds.through("mu-law", samples), sounds.through("mp3", samples):
            yield track_voice(version).speech_seconds


@pytest.mark.parametrize("kind", [kind for kind in sounds.SOUNDS if kind not in MUSIC])
def test_noise_and_signals_are_not_speech(kind):
    assert not any(seconds_of_speech(kind, draws=2))


def test_music_is_seldom_speech():
    """A lone note with a wide vibrato can pass for a vowel."""
    assert np.mean([found > 0 for kind in MUSIC for found in seconds_of_speech(kind, draws=8)]) < 0.02


@pytest.mark.parametrize("value", [0, 0.3])
def test_a_constant_is_nothing_at_all(value):
    voice = track_voice(np.full(16000, value, np.float32))
    assert not (voice.f0.any() or voice.active.any() or voice.speech.any())


@pytest.mark.parametrize(("gain", "offset"), [(10**-1.5, 0), (1e-3, 0), (0.5, 0.3)])
def test_level_and_offset_change_nothing(sentences, gain, offset):
    for samples in sentences:
        plain, changed = track_voice(samples), track_voice(samples * gain + offset)
        assert plain.speech.mean() > 0.6
        assert np.mean(plain.speech == changed.speech) > 0.99
        assert np.mean(np.isclose(plain.f0, changed.f0, rtol=1e-3)) > 0.99


def test_speech_is_found_in_noise_as_loud_as_itself(sentences):
    for samples in sentences:
        assert track_voice(samples + noise(len(samples), samples.std())).speech.mean() > 0.4


@pytest.mark.parametrize("kind", ["silence", "ringing", "chords", "band"])
def test_speech_is_found_between_other_sounds_and_only_there(sentences, kind):
    for number, samples in enumerate(sentences):
        other = np.zeros(32000) if kind == "silence" else sounds.SOUNDS[kind](np.random.default_rng(number), 32000)
        other = sounds.at_level(other, -10)
        alone, speech = track_voice(samples).speech, track_voice(np.r_[other, samples, other]).speech
        assert speech[400 : 400 + len(alone)][alone].mean() > 0.85
        assert not speech[:350].any()
        assert not speech[-350:].any()


def test_pitch_against_the_laryngograph(shared):
    gross, voicing = pitch.errors(pitch.ours, pitch.sentences(shared / "corpora"))
    assert gross <= 0.01
    assert voicing <= 0.06


def test_real_speech_is_seldom_refused(shared):
    parts = [corpora.load(shared / "corpora" / name / "dev") for name in ("saa", "speechocean762", "cremad")]
    assert np.mean([track_voice(samples).speech_seconds < 0.3 for part in parts for _, samples in part]) < 0.005


def test_the_second_stage_leaves_real_speech_as_the_first_found_it(shared):
    parts = [corpora.load(shared / "corpora" / name / "dev") for name in ("commonvoice", "pvqd", "svd")]
    same = [np.array_equal(track_voice(x).speech, voice_and_traits(x)[0].speech) for part in parts for _, x in part]
    assert np.mean(same) > 0.99


def test_animals_and_machines_are_seldom_speech(shared):
    """The network learnt from these, so this guards only the wiring. The first stage alone passes a third."""
    clips = [sound.samples for sound in veto_clips.real_sounds(shared / "corpora")]
    assert np.mean([track_voice(samples).speech_seconds >= 0.3 for samples in clips]) < 0.02


@pytest.mark.parametrize(
    ("odds", "kept"), [((6, -6), (1, 0)), ((6, -2), (1, 1)), ((1, -2), (1, 0)), ((-2, -2), (0, 0))]
)
def test_the_veto_takes_whole_stretches_and_spares_doubtful_ones_beside_clear_speech(odds, kept):
    speech = np.repeat([True, False, True, False, True], [100, 20, 100, 800, 200])
    outputs = np.repeat(np.float32(odds), [150, 155])[:, None]
    expected = speech & np.repeat(np.bool_(kept), [600, 620])
    veto(speech, np.zeros((1220, 32), np.float32), np.ones((1220, 32), np.float32), lambda _: outputs)
    assert np.array_equal(speech, expected)
