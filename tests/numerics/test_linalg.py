"""The solvers for large matrices, against a full decomposition."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, stats
from scipy.spatial.distance import cdist

from scsl_cli import CCA3V, GMLDA, JFSSL, KCCA, LCFS, MLCCA
from scsl_cli.numerics.kernels import LANDMARK_TOLERANCE, Landmarks
from scsl_cli.numerics.lanczos import checked_lanczos, symmetric_times
from scsl_cli.numerics.linalg import (
    Whitening,
    leading_correlated,
    leading_eigenpairs,
    solve_by_gradients,
    square_root,
)
from scsl_cli.numerics.view import View
from tests.support.samples import centred, fitted_cosines, sample

SIZE = 600
AXES = stats.ortho_group.rvs(SIZE, random_state=0)
SEEDS = st.integers(0, 99)


def with_spectrum(values):
    return AXES * values @ AXES.T


def test_lanczos_finds_the_leading_eigenpairs():
    spectrum = 1 / np.arange(1, SIZE + 1)
    values, vectors = checked_lanczos(SIZE, symmetric_times(with_spectrum(spectrum)), 5)
    assert values[::-1] == pytest.approx(spectrum[:5])
    assert np.abs(vectors[:, ::-1].T @ AXES[:, :5]) == pytest.approx(np.eye(5), abs=1e-6)


@pytest.mark.parametrize("copies", [2, 4, 9])
def test_every_copy_of_a_repeated_eigenvalue_is_found(copies):
    spectrum = np.r_[np.ones(copies), 0.9 ** np.arange(1, SIZE - copies + 1)]
    values, _ = leading_eigenpairs(np.diag(spectrum), 10)
    assert values == pytest.approx(spectrum[:10])


@given(SEEDS, st.integers(3, 12), st.sampled_from("CF"))
def test_whitening_gives_the_identity_within_the_range(seed, rows, order):
    random = np.random.default_rng(seed)
    x, other = random.normal(size=(rows, 6)), random.normal(size=(6, 6)).copy(order)
    whitening = Whitening.from_scatter(x.T @ x)
    z = whitening.weights(np.eye(whitening.rank))
    assert z.T @ x.T @ x @ z == pytest.approx(np.eye(min(rows, 6)), abs=1e-7)
    assert whitening.between(other, whitening) == pytest.approx(z.T @ other @ z)
    assert square_root(x.T @ x) @ square_root(x.T @ x).T == pytest.approx(x.T @ x)


@given(SEEDS)
def test_correlated_directions_give_the_cosines_of_the_principal_angles(seed):
    x, y = map(centred, sample(seed=seed)[0])
    left, right = leading_correlated(x.T @ x, x.T @ y, y.T @ y, 3)
    expected = np.cos(linalg.subspace_angles(x, y))[::-1][:3]
    assert (x @ left).T @ (y @ right) == pytest.approx(np.diag(expected), abs=1e-9)


def test_gradients_solve_an_easy_system_and_decline_a_hard_one():
    right = np.random.default_rng(0).normal(size=(SIZE, 3))
    easy, hard = (with_spectrum(np.geomspace(1, largest, SIZE)) for largest in (4, 1e8))
    found = solve_by_gradients(easy, right, 0 * right)
    assert found == pytest.approx(np.linalg.solve(easy, right), abs=1e-6)
    assert solve_by_gradients(hard, right, 0 * right) is None


@pytest.mark.parametrize(
    ("dimensions", "distinct"), [(20, 80), (20, 50), (3, 80), (1, 80)], ids=str
)
@pytest.mark.parametrize("size", [80, 120, 200])
def test_nystrom_features_are_those_of_the_kernels_leading_eigenvectors(dimensions, distinct, size):
    rows = np.random.default_rng(0).normal(size=(size, dimensions))
    rows[:80] = rows[np.arange(80) % distinct]
    landmarks = Landmarks.from_view(View(rows), np.arange(80), "rbf")
    kernel = np.exp(-cdist(rows, rows[:80], "sqeuclidean") / (2 * landmarks.median))
    expected = kernel @ np.linalg.pinv(kernel[:80], LANDMARK_TOLERANCE, hermitian=True) @ kernel.T
    view = landmarks.nystrom_features(2)
    for features in (view[:], view.apply(rows)):
        assert features @ features.T == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    "model",
    [
        CCA3V(dim=8, ridge=1, power=1),
        GMLDA(dim=8, ridge=1, alpha=1),
        MLCCA(dim=4, ridge=1, sigma=1),
        KCCA(dim=8, ridge=1, width=1),
        JFSSL(lambda1=100, lambda2=0.1, max_iter=3),
        LCFS(lambda1=100, lambda2=0.1, max_iter=3),
    ],
    ids=lambda model: model.name,
)
def test_a_wide_fit_is_the_same_by_iteration_as_by_decomposition(model, monkeypatch):
    views, labels = sample(700, (SIZE, SIZE), labels=5)
    by_iteration = fitted_cosines(model, views, labels)
    for limit in ("LANCZOS_FROM", "GRADIENTS_FROM"):
        monkeypatch.setattr(f"scsl_cli.numerics.linalg.{limit}", np.inf)
    assert np.allclose(by_iteration, fitted_cosines(model, views, labels), atol=1e-4)
