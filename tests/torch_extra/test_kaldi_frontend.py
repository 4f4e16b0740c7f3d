import kaldiio
import numpy as np
import pytest
import soundfile

pytest.importorskip("torch", reason="needs the torch extra")

from gmmrec import UsageError
from gmmrec.features.extractor import Signal
from gmmrec.features.kaldi_frontend import KaldiFrontEnd
from gmmrec.runtime.options import Runtime

NOISE = np.random.default_rng(0).normal(0, 0.1, 16000).astype(np.float32)


def frames(samples, **settings):
    return KaldiFrontEnd(rate=8000, **settings).frames([Signal(samples, 8000)], Runtime(device="cpu"))[0]


def recording(shared, name):
    paths = dict(line.split() for line in (shared / "reference/kaldi/data/wav.scp").read_text().splitlines())
    return soundfile.read(shared / "reference" / paths[name], dtype="float32")[0]


def test_default_mfccs_match_kaldi(shared):
    expected = dict(kaldiio.load_ark(str(shared / "reference/kaldi/mfcc.ark")))
    segments = [line.split() for line in (shared / "reference/kaldi/data/segments").read_text().splitlines()]
    assert len(segments) == len(expected) == 8
    for key, name, start, end in segments:
        samples = recording(shared, name)[round(float(start) * 8000) : round(float(end) * 8000)]
        np.testing.assert_allclose(frames(samples, dither=0), expected[key], atol=1e-2, rtol=0)


def test_htk_like_mfccs_with_deltas_match_kaldi(shared):
    settings = {"htk_compat": True, "use_energy": False, "window_type": "hamming", "remove_dc_offset": False}
    settings |= {"dither": 0, "num_mel_bins": 24, "low_freq": 0, "delta_order": 2}
    expected = dict(kaldiio.load_ark(str(shared / "reference/kaldi/htklike39.ark")))
    for name in ("f01", "m01"):
        np.testing.assert_allclose(frames(recording(shared, name), **settings), expected[name], atol=1e-2, rtol=0)


def test_dither_is_repeatable_and_of_one_step():
    silence = np.zeros(8000, np.float32)
    np.testing.assert_array_equal(frames(silence), frames(silence))
    assert frames(silence)[:, 0].mean() == pytest.approx(np.log(200), abs=0.1)


def test_the_sliding_mean_is_centred_and_follows_the_deltas():
    plain, normalised = frames(NOISE, delta_order=1), frames(NOISE, delta_order=1, cmn_window=50)
    np.testing.assert_allclose(normalised[100], plain[100] - plain[75:125].mean(axis=0), atol=1e-4)


@pytest.mark.parametrize(("length", "count"), [(0, 0), (199, 0), (200, 1), (280, 2)])
def test_short_signals(length, count):
    found = frames(NOISE[:length], delta_order=2, cmn_window=300)
    assert (found.shape, found.dtype) == ((count, 39), np.float32)


@pytest.mark.parametrize("setting", [{"num_ceps": 30}, {"high_freq": 5000}, {"low_freq": 3900, "high_freq": -200}])
def test_impossible_settings_are_refused(setting):
    with pytest.raises(UsageError, match=next(iter(setting))):
        frames(NOISE, **setting)
