import numpy as np
import pytest
import soundfile

from gmmrec import FrontEnd, UsageError
from gmmrec.features.extractor import Signal
from gmmrec.formats.htk.parameters import read_parameters

VARIANTS = {
    "mfcc_0_d_a": {},
    "mfcc_e_d_a": {"kind": "MFCC_E_D_A"},
    "mfcc_0_d_a_z": {"kind": "MFCC_0_D_A_Z"},
    "mfcc_e_d_a_z": {"kind": "MFCC_E_D_A_Z"},
    "no_enormalise": {"kind": "MFCC_E_D_A", "normalise_energy": False},
    "zmeansource": {"kind": "MFCC_E_D_A", "remove_frame_mean": True},
    "usepower": {"use_power": True},
    "band_300_3400": {"low_hz": 300, "high_hz": 3400},
    "fbank": {"kind": "FBANK"},
    "rate_16k": {"rate": 16000},
}


def frames_of(path, **settings):
    return FrontEnd(**settings).extract(Signal(*soundfile.read(path, dtype="float32")))


@pytest.mark.parametrize(("name", "kind"), [("f1", "MFCC_0_D_A"), ("m2", "MFCC_0_D_A"), ("f1_e", "MFCC_E_D_A")])
def test_synthetic_voices(synthetic, name, kind):
    expected = read_parameters(synthetic / f"{name}.htk").frames
    np.testing.assert_allclose(frames_of(synthetic / f"{name[:2]}.wav", kind=kind), expected, atol=1e-3)


@pytest.mark.parametrize("variant", VARIANTS)
def test_real_speech(shared, variant):
    paths = list((shared / "reference/htk/features" / variant).glob("*.htk"))
    assert paths
    for path in paths:
        frames = frames_of(shared / "reference/audio" / f"{path.stem}.wav", **VARIANTS[variant])
        # The relative term serves the energy of digital silence, which is -1e10.
        np.testing.assert_allclose(frames, read_parameters(path).frames, atol=1e-3, rtol=1e-6, err_msg=path.name)


@pytest.mark.parametrize("name", ["f01", "m01"])
def test_without_static_energy(shared, name):
    expected = np.loadtxt(shared / f"reference/htk/features/mfcc_e_d_a_n/{name}.txt")
    frames = frames_of(shared / f"reference/audio/{name}.wav", kind="MFCC_E_D_A_N")
    np.testing.assert_allclose(frames, expected, atol=1e-3)


@pytest.mark.parametrize(("samples", "count"), [(0, 0), (199, 0), (200, 1), (279, 1), (280, 2), (8000, 98)])
@pytest.mark.parametrize("kind", ["MFCC_0_D_A", "MFCC_E_D_A_Z", "FBANK_E_D"])
def test_silence_of_any_length_is_finite(samples, count, kind):
    front_end = FrontEnd(kind)
    frames = front_end.extract(Signal(np.zeros(samples, np.float32), 8000))
    assert frames.shape == (count, front_end.dimension)
    assert np.isfinite(frames).all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"kind": "LPC_E"}, "not supported"),
        ({"kind": "MFCC_A"}, "need _D"),
        ({"high_hz": 5000}, "0-4000 Hz"),
        ({"cepstra": 30}, "cepstra must lie between 1 and 24"),
    ],
)
def test_wrong_settings_are_named(settings, message):
    with pytest.raises(UsageError, match=message):
        FrontEnd(**settings)
