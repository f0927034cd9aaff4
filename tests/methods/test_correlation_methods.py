"""CCA and its relatives: KCCA, MCCA, three-view CCA and multi-label CCA."""

import numpy as np
import pytest
from cca_zoo.linear import MCCA as PeerMCCA
from cca_zoo.linear import RidgeCCA
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg
from scipy.spatial.distance import cdist, pdist

from scsl_cli import CCA, CCA3V, KCCA, MCCA, MLCCA
from scsl_cli.common.labels import LabelSets
from scsl_cli.methods.subspace.cca import multiview_directions
from scsl_cli.numerics import label_neighbours
from scsl_cli.numerics.label_neighbours import nearest_in_label_space
from scsl_cli.numerics.view import View
from tests.support.samples import (
    centred,
    cosines,
    fitted_cosines,
    ridged,
    sample,
    stacked_cosines,
    unit,
    weights_of,
)

VIEWS, LABELS = sample()


def correlations(a, b):
    return np.abs(np.diag(np.corrcoef(a.T, b.T), a.shape[1]))


def literal_cca(first, cross, second, dim):
    """The stacked weights, as one generalised eigenproblem."""
    problem = np.block([[0 * first, cross], [cross.T, 0 * second]])
    return linalg.eigh(problem, linalg.block_diag(first, second))[1][:, -dim:]


def test_cca_whitens_both_views_and_agrees_with_cca_zoo():
    a, b = CCA(ridge=0, dim=5).fit(VIEWS).transform(VIEWS)
    rho = correlations(*RidgeCCA(n_components=5, shrinkage=0).fit(VIEWS).transform(VIEWS))
    expected = np.block([[np.eye(5), np.diag(rho)], [np.diag(rho), np.eye(5)]])
    assert np.cov(a.T, b.T) == pytest.approx(expected, abs=1e-8)


@given(st.integers(0, 99))
def test_cca_ignores_an_invertible_map(seed):
    mixed = [
        VIEWS[0] @ (np.random.default_rng(seed).normal(size=(12, 12)) + 8 * np.eye(12)),
        VIEWS[1],
    ]
    expected = fitted_cosines(CCA(ridge=0, dim=4), VIEWS)
    assert np.allclose(fitted_cosines(CCA(ridge=0, dim=4), mixed), expected, atol=1e-7)


@pytest.mark.parametrize("widths", [(12, 8), (120, 100)])
def test_ridge_cca_equals_the_dense_problem(widths):
    views, _ = sample(widths=widths)
    a, b = map(centred, views)
    weights = literal_cca(ridged(a.T @ a, 0.3), a.T @ b, ridged(b.T @ b, 0.3), 4)
    expected = stacked_cosines(views, weights)
    assert fitted_cosines(CCA(ridge=0.3, dim=4), views) == pytest.approx(expected, abs=1e-8)


def test_linear_kcca_is_cca():
    expected = fitted_cosines(CCA(dim=4), VIEWS)
    assert fitted_cosines(KCCA(kernel="linear", dim=4), VIEWS) == pytest.approx(expected)


@pytest.mark.parametrize("kernel", ["rbf", "chi2"])
def test_kcca_with_every_landmark_equals_the_dense_dual(kernel):
    def distance(x, z):
        return np.sum((x - z) ** 2 / (x + z if kernel == "chi2" else 1))

    views, factors = [np.abs(view[:40]) for view in VIEWS], []
    for x in views:
        k = np.exp(-cdist(x, x, distance) / np.median(pdist(x, distance)))
        k = centred(centred(k).T)
        span = linalg.orth(k, 1e-12)
        factors.append((k @ span, span.T @ (k @ k + 0.5 * np.trace(k) / 40 * k) @ span))
    (a, first), (b, second) = factors
    expected = stacked_cosines([a, b], literal_cca(first, a.T @ b, second, 3))
    found = fitted_cosines(KCCA(kernel=kernel, ridge=0.5, dim=3), views)
    assert found == pytest.approx(expected, abs=1e-6)


def test_cca_3v_equals_the_dense_problem():
    parts = [centred(rows) for rows in (*VIEWS, LABELS)]
    own = linalg.block_diag(*(x.T @ x for x in parts))
    diagonal = linalg.block_diag(*(ridged(x.T @ x, 0.1) for x in parts))
    values, weights = linalg.eigh(np.hstack(parts).T @ np.hstack(parts) - own + diagonal, diagonal)
    expected = stacked_cosines(VIEWS, (weights * values**4)[:, -5:])
    assert fitted_cosines(CCA3V(ridge=0.1, dim=5), VIEWS, LABELS) == pytest.approx(expected)


def test_cca_3v_without_its_third_view_is_cca():
    values, weights = multiview_directions([View(view) for view in VIEWS], 0, 4)
    embeddings = CCA(ridge=0, dim=4).fit(VIEWS).transform(VIEWS)
    assert values == pytest.approx(1 + correlations(*embeddings))
    assert stacked_cosines(VIEWS, weights) == pytest.approx(cosines(embeddings))


@pytest.mark.parametrize("variant", ["full", "fast"])
@pytest.mark.parametrize("weights", ["distance", "squared", "cosine"])
def test_ml_cca_equals_the_dense_pair_weights(variant, weights):
    s = {
        "distance": np.exp(-cdist(LABELS, LABELS) / 0.5),
        "squared": np.exp(-cdist(LABELS, LABELS, "sqeuclidean") / 0.5),
        "cosine": 1 - cdist(LABELS, LABELS, "cosine"),
    }[weights]
    a, b = map(centred, VIEWS)
    first, second = (ridged(x.T @ np.diag(s.sum(axis=1)) @ x, 0.25) for x in (a, b))
    stacked = literal_cca(first, a.T @ s @ b, second, 4)
    expected = cosines([a @ unit(stacked[:12].T).T, b @ unit(stacked[12:].T).T])
    model = MLCCA(variant=variant, neighbors=90, weights=weights, sigma=0.5, ridge=0.25, dim=4)
    assert fitted_cosines(model, VIEWS, LABELS) == pytest.approx(expected, abs=1e-7)


def test_ml_cca_that_pairs_an_item_only_with_itself_has_ccas_directions_at_unit_length():
    maps = weights_of(CCA(ridge=0.25, dim=4).fit(VIEWS))
    expected = cosines([centred(x) @ unit(w.T).T for x, w in zip(VIEWS, maps, strict=True)])
    fast = fitted_cosines(MLCCA(variant="fast", neighbors=1, ridge=0.25, dim=4), VIEWS, LABELS)
    full = fitted_cosines(MLCCA(sigma=1e-2, ridge=0.25, dim=4), VIEWS, np.arange(90))
    assert np.allclose(fast, expected) and np.allclose(full, expected)


@pytest.mark.parametrize("count", [1, 4, 30, 90])
def test_fast_ml_cca_takes_an_item_itself_and_then_its_nearest(count):
    nearest = nearest_in_label_space(LabelSets.from_labels(LABELS), count, seed=0)
    distances = cdist(LABELS, LABELS, "cityblock")
    assert np.array_equal(np.take_along_axis(distances, nearest, 1), np.sort(distances)[:, :count])
    assert nearest[:, 0].tolist() == list(range(90))
    assert all(len(set(items)) == count for items in nearest)


def test_power_weights_each_component_by_its_training_correlation():
    a, b = CCA(dim=5).fit_transform(VIEWS)
    weighted = CCA(dim=5, power=2).fit_transform(VIEWS)
    assert np.allclose(weighted, np.array([a, b]) * correlations(a, b) ** 2)


@pytest.mark.parametrize("shrinkage", [0, 0.4])
def test_mcca_agrees_with_cca_zoo(shrinkage):
    # With a mean variance of 1 in each view, the two ways of stating a ridge meet.
    views = [x / np.sqrt(x.var(axis=0, ddof=1).mean()) for x in sample(widths=(12, 8, 6))[0]]
    expected = np.vstack(PeerMCCA(n_components=4, shrinkage=shrinkage).fit(views).transform(views))
    found = np.vstack(MCCA(dim=4, ridge=shrinkage / (1 - shrinkage)).fit_transform(views))
    assert np.allclose(cosines([found, found]), cosines([expected, expected]), atol=1e-7)


@pytest.mark.parametrize("widths", [(12, 8), (120, 8)])
def test_mcca_of_two_views_is_cca(widths):
    views, _ = sample(widths=widths)
    assert np.allclose(fitted_cosines(MCCA(dim=5), views), fitted_cosines(CCA(dim=5), views))


@given(st.integers(1, 40), st.integers(0, 6), st.sampled_from([0.1, 0.3, 0.6]), st.integers(0, 99))
def test_pools_find_the_neighbours_that_comparing_all_does(count, pooled, density, seed):
    labels = (np.random.default_rng(seed).random((120, 9)) < density).astype(np.uint8)
    found = []
    for size in (pooled, -1):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(label_neighbours, "largest_size_to_expand", lambda *_, size=size: size)
            found.append(nearest_in_label_space(LabelSets.from_labels(labels), count, seed))
    distances = cdist(labels, labels, "cityblock")
    assert np.array_equal(*found)
    assert np.array_equal(np.take_along_axis(distances, found[0], 1), np.sort(distances)[:, :count])
