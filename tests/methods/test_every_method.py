"""What holds for all methods."""

import re

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from scsl_cli import SCSL, load_model, mean_average_precision
from scsl_cli.methods.model_files import save_model
from scsl_cli.methods.parameters import parameters_of
from scsl_cli.methods.registry import method_class
from tests.support.quick_methods import LEARNING_METHODS, each_of, quick, sample_for
from tests.support.samples import sample

every_method = each_of(LEARNING_METHODS)
VIEWS, LABELS = sample()


def embeddings(model, views=VIEWS):
    return np.hstack(model.transform(views))


@every_method
def test_it_retrieves_better_than_chance_on_new_items(method):
    views, labels = sample_for(method, size=300, widths=(40, 30))
    model = quick(method, epochs=15, max_iter=10, hidden=(64,))
    model.fit([view[:200] for view in views], labels[:200])
    a, b = model.transform([view[200:] for view in views])
    found = mean_average_precision(a, b, labels[200:], labels[200:], similarity=model.similarity)
    assert found > 0.05 + mean_average_precision(0 * a, b, labels[200:], labels[200:])


@every_method
def test_a_saved_model_and_a_clone_give_the_same_embeddings(method, tmp_path):
    views, labels = sample_for(method)
    model = quick(method).fit({"image": views[0], "text": views[1]}, labels)
    save_model(model, tmp_path / "model.h5")
    loaded = load_model(tmp_path / "model.h5")
    assert type(loaded) is method and loaded.get_params() == model.get_params()
    assert np.array_equal(embeddings(loaded), embeddings(model))
    assert np.array_equal(embeddings(clone(model).fit(views, labels)), embeddings(model))
    alone = loaded.transform_view("text", VIEWS[1][7:8], "gallery")
    assert alone[0] == pytest.approx(model.transform(VIEWS)[1][7], abs=1e-5)


@every_method
def test_an_empty_subclass_fits_as_its_base_does(method):
    base, subclass = (
        quick(cls).fit(*sample_for(method)) for cls in (method, type("Mine", (method,), {}))
    )
    assert np.array_equal(embeddings(subclass), embeddings(base))
    assert (subclass.notes_, subclass.effective_params_) == (base.notes_, base.effective_params_)
    assert subclass.get_state().keys() == base.get_state().keys()


@each_of([method for method in LEARNING_METHODS if not method.supervised])
def test_unsupervised_methods_ignore_the_labels(method):
    shuffled = np.random.default_rng(0).permutation(LABELS)
    assert np.array_equal(
        embeddings(quick(method).fit(VIEWS, LABELS)), embeddings(quick(method).fit(VIEWS, shuffled))
    )


@every_method
@pytest.mark.parametrize("width", [9, 70])
def test_awkward_data_gives_finite_results(method, width):
    (image, text), labels = sample_for(method, size=40, widths=(width, 6))
    image[:, 0], image[:, 1], image[3] = 5, image[:, 2], image[4]
    text = np.abs(text) / np.abs(text).sum(axis=1, keepdims=True)
    text[:2] *= width > 9  # items with no tags
    model = quick(method).fit([image, text], np.column_stack([labels, np.zeros(40)]))
    found = embeddings(model, [image, text])
    assert np.isfinite(found).all() and found.std(axis=0).max() > 0


@every_method
def test_three_views_fit_or_are_refused_by_name(method):
    views, labels = sample_for(method, widths=(7, 6, 5))
    if method.two_views_only:
        with pytest.raises(ValueError, match=f"{method.name} is made for two views"):
            quick(method).fit(views, labels)
    else:
        assert len(quick(method).fit(views, labels).transform(views)) == 3


@each_of(LEARNING_METHODS)
def test_it_has_a_title_and_a_docstring_that_names_each_parameter(method):
    assert method.title and ">>>" in method.__doc__
    (arguments,) = re.findall(r"\nArgs:\n(.*?)\n\n", method.__doc__, re.DOTALL)
    assert re.findall(r"^    (\w+): \S", arguments, re.MULTILINE) == list(parameters_of(method))


def test_sparse_and_integer_features_equal_dense_floats():
    views = [np.round(np.abs(view)) for view in VIEWS]
    other = [sparse.csr_matrix(views[0]), views[1].astype(np.uint8)]
    expected = embeddings(SCSL(dim=3).fit(views, LABELS), views)
    assert embeddings(SCSL(dim=3).fit(other, LABELS), other) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: SCSL().fit(VIEWS), "supervised"),
        (lambda: SCSL(alpha=-1).fit(VIEWS, LABELS), "alpha"),
        (lambda: SCSL().fit([VIEWS[0], VIEWS[1][1:]], LABELS), r"\(89, 8\)"),
        (lambda: SCSL().fit([VIEWS[0], VIEWS[1] * np.nan], LABELS), "NaN"),
        (lambda: SCSL().fit(VIEWS, np.ones(90)), "same for all items"),
        (lambda: SCSL().fit(VIEWS, LABELS).transform_view(0, VIEWS[1]), "12 features"),
        (lambda: SCSL().fit(VIEWS, LABELS).transform_view(2, VIEWS[1]), "no view 2"),
        (lambda: method_class("scls"), "Did you mean scsl"),
    ],
)
def test_bad_calls_name_their_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_an_unfitted_model_says_so():
    with pytest.raises(NotFittedError):
        SCSL().transform(VIEWS)
