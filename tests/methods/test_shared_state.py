"""Fits on one training set reuse each other's work. None may differ from a fresh fit for that."""

import numpy as np
from sklearn.base import clone

from scsl_cli import CCA
from scsl_cli.methods.parameters import parameters_of
from scsl_cli.numerics.training import TrainingSet
from tests.support.quick_methods import LEARNING_METHODS, SMALL, each_of, quick, sample_for
from tests.support.samples import sample

SIGNED, _ = sample()
VIEWS = [np.abs(view) for view in SIGNED]  # as the chi2 kernel needs
WITHOUT_ANOTHER_VALUE = {"device", "database"}


def new_training_set(method=CCA):
    return TrainingSet.from_arrays(VIEWS, sample_for(method)[1])


def outcome(model, data):
    """Both views' embeddings in both roles, and the arrays that it would save."""
    fitted = clone(model).fit_shared(data, ["image", "text"])
    embeddings = [
        fitted.transform_view(view, VIEWS[view], role)
        for view in (0, 1)
        for role in ("query", "gallery")
    ]
    saved = [array for array in fitted.get_state().values() if array.dtype.kind in "biuf"]
    return np.concatenate([np.ravel(array) for array in embeddings + saved], dtype=float)


def assert_as_if_fresh(model, shared, tolerance=1e-6):
    found, expected = outcome(model, shared), outcome(model, new_training_set(model))
    assert found.shape == expected.shape and np.allclose(found, expected, atol=tolerance), model


def other_values(model, name):
    value = getattr(model, name)
    if name in SMALL:
        return [SMALL[name][1]]
    if isinstance(value, bool):
        return [not value]
    others = [other for other in parameters_of(type(model))[name].sweep if other != value]
    if isinstance(value, str):
        return others
    if others:
        return others[-1:]
    return [type(value)(value / 2) if value else 1]


def changed(model, name, value):
    return clone(model).set_params(**{name: value})


def where_it_counts(model, name):
    """The model itself or, if this parameter is idle there, one that differs in one other."""
    near = [
        changed(model, other, value)
        for other in model.get_params()
        for value in other_values(model, other)
    ]
    return next(each for each in [model, *near] if name not in each.idle_parameters())


@each_of(LEARNING_METHODS)
def test_after_a_fit_that_differs_in_any_one_parameter(method):
    for name in parameters_of(method):
        before = where_it_counts(quick(method), name)
        values = other_values(before, name)
        assert values or name in WITHOUT_ANOTHER_VALUE
        for value in values:
            shared = new_training_set(method)
            clone(before).fit_shared(shared, ["image", "text"])
            assert_as_if_fresh(changed(before, name, value), shared)


def test_after_the_fits_of_other_methods():
    sets = {}
    for method in LEARNING_METHODS:
        shared = sets.setdefault(sample_for(method)[1].tobytes(), new_training_set(method))
        # Moments summed in another pass differ in rounding, which an optimiser can magnify.
        assert_as_if_fresh(quick(method), shared, tolerance=1e-3)


def test_a_subclass_never_gets_the_directions_of_its_base_or_of_other_parameters():
    class Reversed(CCA):
        def __init__(self, **inherited):  # which hides them from get_params
            super().__init__(**inherited)

        def directions(self, data, count):
            reverse = np.eye(4)[::-1]
            return [view.project(reverse) for view in super().directions(data, 4)]

    shared = new_training_set()
    for method, ridge in [(CCA, 1.0), (Reversed, 1.0), (Reversed, 100.0)]:
        found, expected = (
            method(dim=2, ridge=ridge).fit_shared(data, ["image", "text"]).transform(VIEWS)
            for data in (shared, new_training_set())
        )
        assert np.allclose(found, expected)
