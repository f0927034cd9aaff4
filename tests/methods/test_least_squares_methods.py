"""PLS, kernel PLS, the bilinear model and ridge regression."""

import numpy as np
import pytest
from cca_zoo.linear import PLS as ZooPLS
from scipy.spatial.distance import cdist, pdist
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge

from scsl_cli import BLM, GMBLM, KPLS, PLS, Regression
from tests.support.samples import (
    centred,
    cosines,
    fitted_cosines,
    sample,
    stacked_cosines,
    unit,
    weights_of,
)

VIEWS, LABELS = sample()


def parallel(found, expected):
    return np.abs(np.sum(unit(found.T) * unit(expected.T), axis=1)) == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize("widths", [(12, 8), (110, 105)])
def test_pls_agrees_with_scikit_learn(widths):
    views, _ = sample(150, widths)
    model = PLS(dim=4).fit(views)
    peer = PLSRegression(4, scale=False, tol=1e-14, max_iter=9999).fit(*views)
    first, second = weights_of(model)
    assert parallel(first, peer.x_rotations_) and parallel(second, peer.y_loadings_)
    scores = unit(model.transform_view(0, views[0]).T)
    assert scores @ scores.T == pytest.approx(np.eye(4), abs=1e-9)


def test_pls_svd_agrees_with_cca_zoo():
    expected = cosines(ZooPLS(n_components=4).fit(VIEWS).transform(VIEWS))
    assert fitted_cosines(PLS(variant="svd", dim=4), VIEWS) == pytest.approx(expected)


def test_linear_kpls_is_pls():
    expected = fitted_cosines(PLS(dim=4), VIEWS)
    assert fitted_cosines(KPLS(kernel="linear", dim=4), VIEWS) == pytest.approx(expected)


def test_kpls_scores_equal_those_of_the_dual_iteration():
    kernels = (
        np.exp(-cdist(x, x, "sqeuclidean") / np.median(pdist(x, "sqeuclidean"))) for x in VIEWS
    )
    first, second = (centred(centred(k).T) for k in kernels)
    scores = []
    for _ in range(3):
        values, vectors = np.linalg.eig(first @ second)
        scores.append(vectors[:, values.real.argmax()].real)
        deflation = np.eye(90) - np.outer(scores[-1], scores[-1])
        first, second = deflation @ first @ deflation, deflation @ second @ deflation
    assert parallel(KPLS(width=1, dim=3).fit(VIEWS).transform_view(0, VIEWS[0]), np.array(scores).T)


def test_blm_is_pca_of_the_views_side_by_side():
    expected = stacked_cosines(VIEWS, PCA(4).fit(np.hstack(VIEWS)).components_.T)
    assert fitted_cosines(BLM(dim=4), VIEWS) == pytest.approx(expected)
    assert fitted_cosines(GMBLM(alpha=1, dim=4), VIEWS) == pytest.approx(expected)


def test_gmblm_tends_to_pls_svd():
    expected = fitted_cosines(PLS(variant="svd", dim=4), VIEWS)
    assert fitted_cosines(GMBLM(alpha=1e7, dim=4), VIEWS) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("widths", [(12, 8), (120, 8)])
def test_regression_agrees_with_scikit_learn(widths):
    views, labels = sample(widths=widths)
    for x, found in zip(
        views, Regression(ridge=2).fit(views, labels).transform(views), strict=True
    ):
        peer = Ridge(alpha=2 * np.sum(centred(x) ** 2) / x.shape[1]).fit(x, centred(labels))
        assert found == pytest.approx(peer.predict(x))


@pytest.mark.parametrize("rank", range(1, 6))
def test_pls_stops_once_the_cross_product_is_used_up(rank):
    latent = sample(150, (rank,))[0][0]
    views = [
        latent @ np.random.default_rng(width).normal(size=(rank, width)) for width in (110, 105)
    ]
    assert PLS(dim=9).fit_transform(views)[0].shape == (150, rank)
