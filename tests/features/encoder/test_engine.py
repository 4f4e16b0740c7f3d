"""The graphs and their arithmetic. tests/torch_extra holds the networks to those of `transformers`."""

import logging
import os
import subprocess
import sys

import numpy as np
import pytest

from gmmrec import UsageError
from gmmrec.features.encoder import engine
from gmmrec.features.encoder.frontend import EncoderFrontEnd
from gmmrec.features.encoder.networks.w2v_bert import W2vBert
from gmmrec.features.encoder.sources import Source
from gmmrec.features.encoder.windows import speech_windows
from gmmrec.features.extractor import Signal
from gmmrec.runtime.options import Runtime
from tests.features.encoder.material import CONFIG, WIDTH, rows, speech


def linear(weight, bias, frames, precision, largest=127):
    from gmmrec.features.encoder.graph import Graph

    graph = Graph(None, precision, largest)
    graph.output(graph.linear(graph.input, weight, bias), "result")
    widen = largest > 63 and engine._products_saturate()
    return engine._open(os.urandom(8).hex(), lambda: graph, widen=widen).run(None, {"features": frames})[0]


@pytest.mark.parametrize("largest", [63, 127])
def test_rounding_moves_no_weight_by_more_than_half_a_step(home, largest):
    weight = (np.random.default_rng(0).standard_normal((48, 256)) * np.logspace(-3, 3, 48)[:, None]).astype("f4")
    errors = linear(weight, None, np.eye(256, dtype="f4"), "rounded", largest).T - weight
    assert 0.4 / largest < (np.abs(errors).max(axis=1) / np.abs(weight).max(axis=1)).max() < 0.51 / largest


@pytest.mark.parametrize("largest", [63, 127])
def test_integer_products_do_not_saturate_and_take_each_frame_alone(home, largest):
    random = np.random.default_rng(0)
    weight, bias, frames = (random.standard_normal(shape, np.float32) for shape in ((48, 256), 48, (6, 256)))
    weight[0], weight[1], weight[2] = 1, -1, 0
    frames[0], frames[0, 0], frames[1], frames[2] = 1, 0, 3, 1000 * frames[2]
    found, expected = (linear(weight, bias, frames, precision, largest) for precision in ("integer", "rounded"))
    np.testing.assert_allclose(found[:2], expected[:2], atol=1e-3, rtol=1e-4)  # These two frames round exactly.
    assert (np.linalg.norm(found - expected, axis=1) < 0.02 * np.linalg.norm(expected, axis=1)).all()
    np.testing.assert_allclose(linear(weight, bias, frames[3:4], "integer", largest), found[3:4], atol=1e-4)


@pytest.mark.parametrize("precision", ["rounded", "float"])
def test_another_precision_moves_the_states_far_less_than_another_voice_does(folder, precision):
    checkpoint = Source(str(folder), None, None, None).find()
    quick, exact = (engine.Engine(checkpoint, checkpoint.network, 5, "cpu", one) for one in (None, precision))
    found, expected, other = (
        one.states(speech(2, gender), 8000, [5])[0] for one, gender in ((quick, "f"), (exact, "f"), (exact, "m"))
    )
    assert 0 < np.abs(found - expected).mean() < 0.1 * np.abs(other - expected).mean()


def test_a_row_sums_the_normalised_states_of_the_speech_frames(folder):
    front_end, samples = EncoderFrontEnd(str(folder)), speech(3)
    (window,) = speech_windows(Signal(samples, 8000))
    (states,) = front_end.states([window], Runtime(1))
    assert states.shape == (4, len(window.samples) // 160, WIDTH)
    np.testing.assert_allclose(states.std(axis=2), 1, atol=1e-3)
    spoken = states[:, window.speech[: states.shape[1]]]
    assert 0 < spoken.shape[1] < states.shape[1]
    expected = np.r_[spoken.shape[1], spoken.sum(axis=1).ravel(), np.square(spoken).sum(axis=1).ravel()]
    np.testing.assert_allclose(rows(front_end, samples)[0][0], expected, atol=1e-3)


def test_rows_depend_neither_on_jobs_nor_on_their_neighbours(folder):
    front_end = EncoderFrontEnd(str(folder))
    samples = [speech(20), np.zeros(8000, np.float32), speech(1, "m"), speech(3)]
    together = rows(front_end, *samples, jobs=2)
    assert [len(row) for row in together] == [1, 0, 1, 1]
    for row, one in zip(together, samples, strict=True):
        np.testing.assert_array_equal(row, rows(front_end, one)[0])


def test_rounding_to_16_bits_hardly_reaches_the_features_of_narrow_band_speech():
    samples = np.r_[np.zeros(1600, np.float32), speech(2)]
    samples *= 0.05 / samples.std()
    dithered = samples + np.random.default_rng(0).uniform(-0.5, 0.5, len(samples)).astype(np.float32) / 32768
    exact, rounded = (W2vBert(CONFIG).features(one, 8000) for one in (samples, dithered))
    assert np.abs(exact - rounded).mean(axis=0).max() < 0.01


def test_the_graph_is_built_once_and_again_if_it_is_damaged(folder, home, new_run):
    front_end = EncoderFrontEnd(str(folder)).pinned()
    expected = rows(front_end, speech(1))[0]
    (graph,) = home.rglob(f"{front_end.checksum[2:]}*.onnx")
    built, whole = graph.stat().st_ino, graph.read_bytes()
    new_run()
    rows(front_end, speech(1))
    assert graph.stat().st_ino == built
    for damaged in (whole[:1000], whole[:50000] + bytes(4000) + whole[54000:]):
        graph.write_bytes(damaged)
        new_run()
        np.testing.assert_array_equal(rows(front_end, speech(1))[0], expected)


def test_where_no_graph_can_be_kept_the_answer_comes_with_a_warning(folder, constants, new_run, monkeypatch, caplog):
    expected = rows(EncoderFrontEnd(str(folder)), speech(1))[0]
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(folder / "config.json"))  # Nothing can be made under a file.
    new_run()
    with caplog.at_level(logging.WARNING, "gmmrec"):
        np.testing.assert_array_equal(rows(EncoderFrontEnd(str(folder)), speech(1))[0], expected)
    assert "graph cannot be kept" in caplog.text


@pytest.mark.parametrize(("device", "message"), [("gpu", "unknown device"), ("cuda:99", "there is no device")])
def test_a_wrong_device_is_refused(folder, device, message):
    with pytest.raises(UsageError, match=message):
        EncoderFrontEnd(str(folder)).prepare(Runtime(device=device))


def test_a_later_run_imports_neither_pytorch_nor_onnx_and_sends_no_telemetry(folder, home):
    script = (
        "import os, sys; from gmmrec.features.encoder.frontend import EncoderFrontEnd, Runtime;"
        "EncoderFrontEnd(sys.argv[1]).prepare(Runtime());"
        "print(os.environ['ORT_DISABLE_TELEMETRY'], *sorted({'onnx', 'torch'} & sys.modules.keys()))"
    )
    variables = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    variables["HF_ASSETS_CACHE"] = str(home)
    outputs = [subprocess.check_output([sys.executable, "-c", script, folder], env=variables) for _ in range(2)]
    assert [output.split() for output in outputs] == [[b"1", b"onnx"], [b"1"]]
