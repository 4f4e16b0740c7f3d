import numpy as np
import pytest
from scipy.signal import welch

from gmmrec.audio.augmentation import RandomChannel


def response(name, seed):
    samples = np.random.default_rng(seed).standard_normal(80000, np.float32)
    changed = RandomChannel(name)(samples, 8000, np.random.default_rng(seed))
    assert (changed.shape, changed.dtype) == (samples.shape, np.float32)
    assert 0.02 < np.abs(changed).max() < 1
    decibels = 10 * np.log10(welch(changed, nperseg=64)[1][2:-4])
    return decibels - decibels.mean()


@pytest.mark.parametrize("name", "abcdef")
def test_a_name_stands_for_one_set_of_conditions(name):
    assert response(name, 1) == pytest.approx(response(name, 2), abs=1)
    assert np.abs(response(name, 1) - response(name + "2", 1)).max() > 3


@pytest.mark.parametrize("samples", [[], [0.5], [0.0] * 100, [0.1, -0.1]])
def test_next_to_nothing_stays_finite(samples):
    for name in "abcdef":
        changed = RandomChannel(name)(np.array(samples, np.float32), 8000, np.random.default_rng(0))
        assert len(changed) == len(samples) and np.isfinite(changed).all()
