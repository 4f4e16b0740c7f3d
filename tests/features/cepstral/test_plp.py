import numpy as np
import pytest

from gmmrec import FrontEnd, UsageError
from gmmrec.features.cepstral.plp import plp_cepstra
from gmmrec.features.extractor import Signal

NOISE = np.random.default_rng(0).uniform(-0.1, 0.1, 4000).astype(np.float32)


def test_cepstra_beyond_the_order_continue_those_below_it():
    """An all-pole model of order 1 has c_n = c_1^n / n."""
    bank = np.random.default_rng(0).uniform(0, 20, (5, 24))
    cepstra, orders = plp_cepstra(bank, np.linspace(100, 3600, 24), 1, 6, 0.33), np.arange(1, 7)
    np.testing.assert_allclose(cepstra[:, 1:], cepstra[:, 1:2] ** orders / orders)


def test_the_energy_is_that_of_any_other_kind():
    plp, mfcc = (FrontEnd(f"{base}_E_D").extract(Signal(NOISE, 8000)) for base in ("PLP", "MFCC"))
    np.testing.assert_array_equal(plp[:, [12, 25]], mfcc[:, [12, 25]])


@pytest.mark.parametrize("samples", [np.zeros(4000), np.ones(4000), np.sin(np.arange(4000)), NOISE[:200]])
def test_silence_and_tones_give_finite_frames(samples):
    front_end = FrontEnd("PLP_0_D_A_T", lpc_order=24, compression=1.0)
    frames = front_end.extract(Signal(samples.astype(np.float32), 8000))
    assert frames.shape[1] == 52
    assert np.isfinite(frames).all()


@pytest.mark.parametrize(
    ("settings", "named"), [({"kind": "PLP_D_T"}, "_T needs _A"), ({"lpc_order": 25}, "lpc_order")]
)
def test_impossible_settings_are_named(settings, named):
    with pytest.raises(UsageError, match=named):
        FrontEnd(**{"kind": "PLP"} | settings)
