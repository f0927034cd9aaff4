"""Every registered method that learns, with parameters small enough for a quick test."""

from importlib.util import find_spec

import pytest

from scsl_cli.methods.parameters import choices_of, parameters_of
from scsl_cli.methods.registry import METHOD_NAMES, method_class
from tests.support.samples import sample

# By parameter name: the value in tests, and another that makes a difference on 90 rows.
SMALL = {
    "atoms": (16, 12),
    "batch_size": (45, 30),
    "bits": (16, 8),
    "chunk": (40, 30),
    "clusters": (4, 3),
    "components": (6, 4),
    "dim": (4, 3),
    "embedding_dim": (None, 2),
    "epochs": (1, 2),
    "first_rounds": (3, 2),
    "hidden": ((16,), (8,)),
    "landmarks": (40, 30),
    "max_iter": (3, 2),
    "negatives": (20, 10),
    "neighbors": (5, 3),
    "pairs": (30, 10),
    "sample": (200, 40),
    "second_landmarks": (40, 30),
    "warm_up": (0, 1),
}


def _can_run(method):
    return ".deep." not in method.__module__ or find_spec("torch") is not None


ALL_METHODS = [method_class(name) for name in METHOD_NAMES]
LEARNING_METHODS = [
    method
    for method in ALL_METHODS
    if method.trains and method.name != "precomputed" and _can_run(method)
]


def each_of(methods):
    return pytest.mark.parametrize("method", methods, ids=lambda method: method.name)


def sample_for(method, **sizes):
    """Generated views and labels, with several labels an item if the method takes them."""
    return sample(**sizes, multi=not getattr(method, "needs_one_label", False))


def fixed_values(method):
    return {name: choice.fixed for name, choice in choices_of(method).items()}


def fixed(method, **params):
    """The method with its authors' values for all that `params` leaves unset."""
    return method(**fixed_values(method) | params)


def quick(method, **params):
    """Of `params`, it takes those that the method has. Nothing is left to a search."""
    values = fixed_values(method) | {name: value for name, (value, _) in SMALL.items()} | params
    return method(**{name: values[name] for name in parameters_of(method) if name in values})
