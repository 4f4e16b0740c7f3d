import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import nnls

from gmmrec.errors import DataError
from gmmrec.systems.snmf import correction
from gmmrec.systems.snmf.coder import BLOCK, SparseCoder
from gmmrec.systems.snmf.dictionary import learn_dictionary, unit_rows
from gmmrec.systems.snmf.preparation import SignSplit
from gmmrec.systems.snmf.rotation import mutual_coherence, project, project_and_rotate, shared_coherence, welch_bound


def planted(random, atoms=30, dimension=40):
    return unit_rows(random.random((atoms, dimension)) ** 6).astype(np.float32)


def mixtures(random, atoms, count, each=3):
    chosen = random.random((count, len(atoms))).argsort(axis=1)[:, :each]
    return unit_rows(np.einsum("tk,tkd->td", random.uniform(0.3, 1, chosen.shape), atoms[chosen])).astype(np.float32)


def error(atoms, frames, cardinality=3):
    return SparseCoder(atoms, cardinality)(frames).errors.mean()


def plain_pursuit(atoms, frame, cardinality):
    """The textbook algorithm, over SciPy's non-negative least squares."""
    support, residual = [], frame
    for _ in range(cardinality):
        support.append(int((atoms @ residual).argmax()))
        weights, _ = nnls(atoms[support].T, frame)
        residual = frame - weights @ atoms[support]
        support = [atom for atom, weight in zip(support, weights, strict=True) if weight > 0]
    return residual @ residual


def test_the_coder_agrees_with_a_plain_pursuit_over_scipy():
    random = np.random.default_rng(0)
    atoms, frames = planted(random, 70, 37), unit_rows(random.random((BLOCK + 9, 37)) ** 3)
    expected = [plain_pursuit(atoms, frame, 8) for frame in frames]
    np.testing.assert_allclose(SparseCoder(atoms, 8)(frames).errors, expected, atol=1e-5)


@given(st.integers(1, 70), st.integers(1, 20), st.integers(1, 12), st.integers(0, BLOCK + 2), st.booleans())
def test_codes_are_the_best_non_negative_fit_of_their_atoms(size, dimension, cardinality, count, signed):
    random = np.random.default_rng([size, dimension])
    atoms = unit_rows(random.random((size, dimension)) - 0.5 * signed)
    atoms[-1] = atoms[0]
    frames = unit_rows(random.random((count, dimension)) - 0.3)
    frames[::7] = 0
    codes = SparseCoder(atoms, cardinality)(frames)
    assert (codes.weights >= 0).all()
    assert codes.energies(size).shape == (size,)
    residuals = frames - np.einsum("tk,tkd->td", codes.weights, atoms[codes.chosen])
    np.testing.assert_allclose(codes.errors, np.square(residuals).sum(axis=1), atol=1e-4)
    along = np.einsum("td,tkd->tk", residuals, atoms[codes.chosen])
    np.testing.assert_allclose(along[codes.weights > 0], 0, atol=1e-3)


def test_a_frames_code_does_not_depend_on_its_neighbours():
    random = np.random.default_rng(1)
    coder, frames = SparseCoder(planted(random), 5), unit_rows(random.random((2 * BLOCK + 3, 40)))
    np.testing.assert_array_equal(coder(frames).weights[BLOCK + 5 :], coder(frames[BLOCK + 5 :]).weights)


def test_frames_of_another_size_are_refused():
    with pytest.raises(ValueError, match="expected frames of 3 values, got 4"):
        SparseCoder(np.eye(3), 2)(np.ones((1, 4)))


@pytest.mark.parametrize("seed", range(3))
def test_learning_recovers_a_planted_dictionary(seed):
    random = np.random.default_rng(seed)
    truth = planted(random)
    atoms = learn_dictionary(mixtures(random, truth, 3000), len(truth), 3, 40, random)
    assert atoms.min() >= 0
    np.testing.assert_allclose(np.linalg.norm(atoms, axis=1), 1, atol=1e-5)
    assert ((truth @ atoms.T).max(axis=1) > 0.99).mean() >= 0.9


def test_correction_replaces_the_atoms_that_serve_another_class():
    random = np.random.default_rng(2)
    truth = np.stack([planted(random, 20), planted(random, 20)])
    samples = [mixtures(random, own, 1500) for own in truth]
    atoms = truth.copy()
    atoms[0, :2] = truth[1, :2]
    atoms[1, :2] = truth[0, :2]
    corrected, replaced = correction.correct_atoms(atoms, samples, 3)
    assert replaced == 4
    np.testing.assert_array_equal((corrected != atoms).any(axis=2).nonzero()[1], [0, 1, 0, 1])

    def stray_energy(both):
        return SparseCoder(np.concatenate(both), 3)(samples[1]).energies(40)[:20].sum()

    assert stray_energy(corrected) < stray_energy(atoms)


def test_correction_never_costs_more_error_than_allowed(monkeypatch):
    random = np.random.default_rng(3)
    truth = planted(random, 20)
    atoms, samples = np.stack([truth, truth]), [mixtures(random, truth, 500) for _ in range(2)]

    def worst_rise(limit):
        monkeypatch.setattr(correction, "MAX_ERROR_RISE", limit)
        corrected, _ = correction.correct_atoms(atoms, samples, 3)
        return max(error(new, own) - error(truth, own) for new, own in zip(corrected, samples, strict=True))

    assert worst_rise(0.001) < 0.001 < worst_rise(1)


def test_coherence_of_known_sets():
    angles = np.radians([0, 120, 240])  # An equiangular tight frame, which meets the bound.
    frame = np.column_stack([np.cos(angles), np.sin(angles)])
    assert mutual_coherence(frame) == pytest.approx(0.5) == welch_bound(3, 2)
    assert mutual_coherence(np.eye(4)) == welch_bound(4, 4) == 0
    assert shared_coherence(np.array([[[1, 0], [0, 1]], [[1, 0], [0.8, -0.6]]])) == pytest.approx(
        (1 + 0.6 + 1 + 0.8) / 4
    )


def test_projection_lowers_coherence_and_rotation_restores_the_fit():
    random = np.random.default_rng(4)
    atoms = unit_rows(random.random((40, 24)) ** 3).astype(np.float32)
    frames = mixtures(random, atoms, 600)
    assert mutual_coherence(atoms) > 0.8
    fits = []
    for limit in (0.7, 0.5, 0.3):
        result = project_and_rotate(atoms, frames, 3, limit)
        assert welch_bound(40, 24) < mutual_coherence(result) <= limit + 1e-5
        np.testing.assert_allclose(np.linalg.norm(result, axis=1), 1, atol=1e-5)
        fits.append(error(result, frames))
        assert fits[-1] < error(project(atoms, limit, 24), frames) / 2
    assert fits == sorted(fits)


@pytest.mark.parametrize("limit", [0.3, 0.35, 0.5])
def test_projection_parts_clusters_that_plain_clipping_leaves_close(limit):
    random = np.random.default_rng(6)
    signed = np.repeat(random.normal(size=(30, 16)), 3, axis=0) + random.normal(0, 0.5, (90, 16))
    atoms = unit_rows(np.maximum(np.hstack([signed, -signed]), 0))
    assert mutual_coherence(project(atoms, limit, 32)) <= limit


def test_an_unreachable_coherence_ends_with_the_rank_that_was_asked_for():
    random = np.random.default_rng(5)
    atoms = planted(random, 40)
    result = project_and_rotate(atoms, mixtures(random, atoms, 200), 3, 0.2, rank=10)
    assert np.linalg.matrix_rank(result, tol=1e-4) == 10
    assert 0.2 < welch_bound(40, 10) < mutual_coherence(result)


def test_signs_are_split_and_constant_values_left_out():
    prepare = SignSplit.fit(np.array([[1, 7, 10], [3, 7, 30]], np.float32))
    np.testing.assert_allclose(
        prepare(np.array([[5, 9, -20], [2, 7, 20]])), [[0.6, 0, 0, 0.8], [0, 0, 0, 0]], atol=1e-6
    )
    with pytest.raises(DataError, match="alike"):
        SignSplit.fit(np.ones((5, 3)))
