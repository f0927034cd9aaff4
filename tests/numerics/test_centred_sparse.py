"""Wide sparse features give what the same features give when dense, in far less memory."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse

from scsl_cli import CCA, SCSL, Regression
from scsl_cli.common.arrays import as_rows
from scsl_cli.numerics.preprocessing import Preprocessing
from scsl_cli.numerics.training import TrainingSet
from tests.support.samples import cosines, sample

MODELS = [SCSL(dim=3, ridge=1), Regression(ridge=1e-4), CCA(dim=3, ridge=0.1, power=1)]
every_model = pytest.mark.parametrize("model", MODELS, ids=lambda model: model.name)


@pytest.fixture
def always_iterative(monkeypatch):
    monkeypatch.setattr("scsl_cli.numerics.view.LARGEST_DENSE_SOLVE", 0)


def fold_cosines(model, views, labels, steps):
    data = TrainingSet.from_arrays([as_rows(view) for view in views], labels).without(np.arange(10))
    data = data.preprocessed([[Preprocessing.parse(step) for step in steps]] * 2)
    return cosines(model.fit_shared(data, ["a", "b"]).transform(views))


def counts(rows):
    return np.floor(np.maximum(rows - 2, 0))


@every_model
@pytest.mark.usefixtures("always_iterative")
@pytest.mark.parametrize("width", [30, 150])
@pytest.mark.parametrize("steps", [[], ["sqrt", "l2"], ["l2", "standardize"], [{"pca": 5}]])
def test_sparse_equals_dense(model, width, steps):
    (image, text), labels = sample(widths=(8, width))
    text = counts(text)
    text[20], text[:, 0], text[:, 1] = 0, 0, 3
    expected = fold_cosines(model, [image, text], labels, steps)
    found = fold_cosines(model, [image, sparse.csr_array(text.astype(np.uint8))], labels, steps)
    assert np.allclose(found, expected, atol=1e-7)


@pytest.mark.usefixtures("always_iterative")
@pytest.mark.parametrize("widths", [(140, 110), (110, 140)])
def test_cca_of_two_sparse_views_by_lanczos_equals_dense(widths):
    views, labels = sample(size=130, widths=widths)
    views = [counts(view) for view in views]
    found = fold_cosines(CCA(ridge=1), [sparse.csr_array(view) for view in views], labels, [])
    assert np.allclose(found, fold_cosines(CCA(ridge=1), views, labels, []), atol=1e-6)


@every_model
def test_wide_text_is_never_made_dense(model):
    random = np.random.default_rng(0)
    text = sparse.random_array((1000, 50_000), density=2e-4, rng=random, format="csr")
    image, labels = random.normal(size=(1000, 2)), sample(size=1000)[1]
    tracemalloc.start()
    fold_cosines(model, [image, text], labels, ["l2"])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 8 * 1000 * 50_000 / 10


@pytest.mark.usefixtures("always_iterative")
def test_a_solve_that_does_not_converge_is_refused(monkeypatch):
    monkeypatch.setattr("scsl_cli.numerics.centred_sparse.MOST_STEPS", 2)
    (image, text), labels = sample()
    with pytest.raises(ValueError, match="did not converge in 2 steps"):
        Regression(ridge=1).fit([image, sparse.csr_array(text)], labels)
