import numpy as np
import pytest
from scipy.signal import lfilter

import gmmrec
from gmmrec.audio.noise import AddedNoise, seeded
from gmmrec.audio.synthesis import SyntheticSpeaker
from gmmrec.errors import UsageError
from gmmrec.features.cepstral.frontend import FrontEnd
from gmmrec.features.cepstral.rasta import rasta_filter
from gmmrec.features.cepstral.sdc import ShiftedDeltas
from gmmrec.features.cepstral.subtraction import subtract_noise
from gmmrec.features.extractor import Signal
from gmmrec.runtime.options import Runtime

EVERYTHING = {"kind": "MFCC_0_Z", "vad": True, "denoise": True, "rasta": True, "sdc": "7-1-3-7"}


def speech(rate=8000, pause=1.0):
    """Two seconds of voice between two pauses."""
    quiet = seeded("pause").normal(0, 3e-4, int(pause * rate))
    return np.concatenate([quiet, SyntheticSpeaker("f", 30, seeded("voice")).speak(2, rate), quiet], dtype=np.float32)


def snr_db(clean, other):
    return 10 * np.log10(clean.var() / (other - clean).var())


@pytest.mark.parametrize("shape", ["7-1-3-7", "12-1-3-7", "3-2-5-2", "1-9-1-1"])
@pytest.mark.parametrize("count", [1, 5, 40])
def test_sdc_follows_its_definition(shape, count):
    cepstra = seeded(shape).normal(size=(count, 13))
    n, d, p, k = map(int, shape.split("-"))

    def c(t):
        return cepstra[min(max(t, 0), count - 1), :n]

    expected = [np.concatenate([c(t + i * p + d) - c(t + i * p - d) for i in range(k)]) for t in range(count)]
    np.testing.assert_array_equal(ShiftedDeltas.parse(shape)(cepstra), expected)


def test_sdc_follows_the_kind_and_starts_at_c0():
    signal = Signal(speech(), 8000)
    plain, frames = FrontEnd().extract(signal), FrontEnd(sdc="7-1-3-7").extract(signal)
    assert frames.shape[1] == FrontEnd(sdc="7-1-3-7").dimension == 39 + 49
    np.testing.assert_array_equal(frames[:, :39], plain)
    np.testing.assert_array_equal(frames[50, 39 + 7 : 39 + 14], (plain[54] - plain[52])[[12, 0, 1, 2, 3, 4, 5]])


@pytest.mark.parametrize("shape", ["7-1-3", "7-0-3-7", "seven", "", "14-1-3-7", "13-1-1-99"])
def test_an_impossible_sdc_is_refused(shape):
    with pytest.raises(UsageError, match="sdc"):
        FrontEnd(sdc=shape)


def test_rasta_is_its_transfer_function():
    tracks = seeded("rasta").normal(5, 1, (200, 3)).astype(np.float32)
    from_rest = np.vstack([tracks, np.tile(tracks[-1], (4, 1))]) - tracks[0]
    expected = lfilter([0.2, 0.1, 0, -0.1, -0.2], [1, -0.98], from_rest, axis=0)[4:]
    np.testing.assert_allclose(rasta_filter(tracks), expected, atol=1e-5)


@pytest.mark.parametrize("settings", [{"rasta": True}, {"kind": "MFCC_0_D_A_Z"}])
def test_a_fixed_channel_is_removed(settings):
    def change(front_end):
        direct, filtered = speech(), lfilter([0.3, 0.15], 1, speech()).astype(np.float32)
        return np.abs(front_end.extract(Signal(direct, 8000)) - front_end.extract(Signal(filtered, 8000))).mean()

    assert change(FrontEnd(**settings)) < 0.2 * change(FrontEnd())


@pytest.mark.parametrize("rate", [8000, 22050])
@pytest.mark.parametrize(("snr", "gain"), [(0, 6), (10, 5)])
def test_spectral_subtraction_gains_snr(rate, snr, gain):
    clean = speech(rate)
    noisy = AddedNoise(snr)(clean, rate, seeded("noise")).astype(np.float32)
    assert snr_db(clean, subtract_noise(Signal(noisy, rate))) > snr + gain


def test_spectral_subtraction_leaves_clean_speech_alone():
    assert snr_db(speech(), subtract_noise(Signal(speech(), 8000))) > 35


def test_padding_does_not_dilute_the_noise_estimate():
    clean = speech()
    noisy = np.pad(AddedNoise(0)(clean, 8000, seeded("noise")).astype(np.float32), (0, 80000))
    assert snr_db(clean, subtract_noise(Signal(noisy, 8000))[: len(clean)]) > 6


@pytest.mark.parametrize(("rate", "shift_ms"), [(8000, 10), (16000, 15)])
def test_vad_drops_the_pauses_and_the_mean_is_that_of_the_rest(rate, shift_ms):
    front_end = FrontEnd("MFCC_0_Z", rate, shift_ms=shift_ms, vad=True)
    signal = Signal(speech(rate), rate)
    frames, kept = front_end.every_frame(signal)
    times = front_end.centres(len(frames))[kept]
    assert 0.9 < times.min() < 1.15 and 2.85 < times.max() < 3.2
    assert len(front_end.extract(signal)) * shift_ms > 1400
    np.testing.assert_allclose(front_end.extract(signal).mean(axis=0), 0, atol=1e-4)


@pytest.mark.parametrize("length", [0, 1, 90, 200, 600, 8000])
def test_silence_of_any_length_gives_no_frames(length):
    front_end = FrontEnd(window_ms=10, **EVERYTHING)
    assert front_end.extract(Signal(np.zeros(length, np.float32), 8000)).shape == (0, 62)


def test_the_options_reach_a_system_and_its_model_file(cli, voices, tmp_path):
    settings = [word for name, value in EVERYTHING.items() for word in ("--set", f"{name}={value}")]
    cli("train", voices / "train", "--task", "gender", "--mixtures", 2, "--mmi", 0, *settings, "-o", tmp_path / "m")
    front_end = gmmrec.load(tmp_path / "m").recogniser.front_end
    assert front_end == FrontEnd(**EVERYTHING)


@pytest.mark.parametrize("settings", [{}, {"kind": "PLP_E_D_A_T_Z"}, EVERYTHING])
def test_a_signal_gives_the_same_frames_alone_and_among_others(settings):
    front_end, samples = FrontEnd(**settings), speech()
    lengths = [9000, 0, 199, 200, 32000, 280, 12345, 1480, 20000, 50, 15000]
    signals = [Signal(samples[len(samples) - length :].copy(), 8000) for length in lengths]
    for signal, frames in zip(signals, front_end.frames(signals, Runtime()), strict=True):
        assert frames.shape[1] == front_end.dimension
        np.testing.assert_array_equal(frames, front_end.extract(signal))
