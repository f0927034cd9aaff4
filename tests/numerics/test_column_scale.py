"""The scale of a column changes no method that is invariant to it, and costs no rank."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA

from scsl_cli import CCA, CCA3V, CDFE, JFSSL, LCFS, MCCA, SCM, SCSL, MvDA, Regression
from scsl_cli.numerics.preprocessing import Preprocessing
from scsl_cli.numerics.regression import principal_axes
from scsl_cli.numerics.view import View
from tests.support.samples import centred, fitted_cosines, sample

INVARIANT = [
    CCA(ridge=0, dim=4),
    CCA3V(ridge=0, dim=4),
    MCCA(ridge=0, dim=4),
    MvDA(ridge=0, dim=3),
    CDFE(ridge=0, beta=0, dim=3),
    SCM(ridge=0, dim=4, C=1),
    SCSL(ridge=0, dim=3),
    Regression(ridge=0),
    LCFS(lambda1=0, lambda2=0),
    JFSSL(lambda1=0, beta=0),
]


@pytest.mark.parametrize("model", INVARIANT, ids=lambda model: model.name)
@pytest.mark.parametrize("is_singular", [False, True])
@pytest.mark.parametrize("scale", [1e-9, 1e6, 1e11])
def test_one_rescaled_column_changes_nothing(model, is_singular, scale):
    (image, text), labels = sample(multi=not is_singular)
    if is_singular:
        image[:, 0], image[:, 1] = 0.1, image[:, 2] - image[:, 7]
    expected = fitted_cosines(model, [image, text], labels)
    image[:, 5] *= scale
    assert np.allclose(fitted_cosines(model, [image, text], labels), expected, atol=1e-4)


@given(st.lists(st.integers(-5, 5), min_size=12, max_size=12))
def test_cca_ignores_the_scale_of_every_column(exponents):
    (image, text), _ = sample()
    expected = fitted_cosines(CCA(ridge=0, dim=8), [image, text])
    found = fitted_cosines(CCA(ridge=0, dim=8), [image * 10.0 ** np.array(exponents), text])
    assert np.allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("width", [12, 120])
def test_pca_keeps_the_components_beside_a_large_column(width):
    (rows,), _ = sample(widths=(width,))
    rows[:, 3] *= 1e7
    found = Preprocessing.parse({"pca": 5}).fit(View(rows))[:]
    assert np.allclose(abs(found), abs(PCA(5, svd_solver="full").fit_transform(rows)), atol=1e-5)
    assert len(principal_axes(View(rows))[0]) == min(width, 89)


def test_a_wide_regression_beside_a_large_column_still_fits_every_item():
    (image, text), labels = sample(widths=(120, 8))
    image[:, 3] *= 1e7
    found, _ = Regression(ridge=0).fit_transform([image, text], labels)
    assert np.allclose(found, centred(labels), atol=1e-6)
