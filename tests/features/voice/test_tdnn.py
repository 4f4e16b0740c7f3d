import numpy as np
import pytest

from gmmrec.features.voice.tdnn import STRIDE, Tdnn


@pytest.mark.parametrize("count", [1, 4, 5, 37, 200])
def test_it_equals_the_convolutions_written_out(count):
    random, layers, parts = np.random.default_rng(count), [(1, 1, 80), (3, 1, 80), (3, 4, 80), (1, 1, 16)], []
    frames = random.standard_normal((count, 9), np.float32)
    values = np.pad(frames, ((0, -count % STRIDE), (0, 0)), "edge").reshape(-1, 9 * STRIDE)
    for number, (taps, dilation, width) in enumerate(layers, 1):
        matrices, bias = random.normal(0, 0.1, (taps, values.shape[1], width)), random.standard_normal(width)
        padded = np.pad(values, ((taps // 2 * dilation,) * 2, (0, 0)))
        units = bias + sum(padded[tap * dilation :][: len(values)] @ matrices[tap] for tap in range(taps))
        units = units if number == len(layers) else units.clip(0)
        values = values + units if taps > 1 else units
        parts += [matrices.ravel(), bias]
    network = Tdnn.of({"layers": np.array(layers), "weights": np.concatenate(parts)})
    assert network(frames) == pytest.approx(values, abs=1e-4)
