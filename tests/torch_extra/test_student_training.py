import importlib

import numpy as np
import pytest

from gmmrec.systems.ubm.student import INPUTS, STRIDE


@pytest.fixture
def distil(request, monkeypatch):
    pytest.importorskip("torch", reason="needs the torch extra")
    monkeypatch.syspath_prepend(request.config.rootpath / "recipes/bundled")
    return importlib.import_module("distil")


def test_the_exported_student_gives_the_networks_states(distil):
    torch = distil.torch
    torch.manual_seed(0)
    network = distil.Network(3)
    for layer in network.project:
        torch.nn.init.normal_(layer.weight, std=0.05)
    inputs = torch.randn(2, 30, INPUTS)
    network(inputs + 1)  # Moves the batch normalisation's statistics.
    network.last = torch.nn.Identity()
    expected = network.eval()(inputs)[0].detach().numpy()
    assert network.export().states(inputs[0].numpy()) == pytest.approx(expected, abs=0.01)


def test_a_trained_student_is_white_and_knows_its_speakers(distil, monkeypatch):
    monkeypatch.setattr(distil, "CROPS", 4)
    random = np.random.default_rng(0)
    inputs = random.standard_normal((8, 1, 90 * STRIDE, INPUTS // STRIDE))
    lessons = [distil.Lesson(own, own[0, ::STRIDE, :3], np.ones(90, bool), f"s{n}", 1) for n, own in enumerate(inputs)]
    student = distil.distil(lessons, steps=3)
    states = np.concatenate([student.states(own.reshape(90, INPUTS).astype(np.float32))[::3] for own in inputs])
    assert np.cov(states.T) == pytest.approx(np.eye(student.dimension), abs=0.01)
    assert student.has_met(["s0", "s7", "s8"]).tolist() == [True, True, False]
