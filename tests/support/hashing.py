"""Literal, dense forms of what the hashing methods share, and small settings for quick fits."""

import numpy as np
from scipy.spatial.distance import cdist

from scsl_cli.methods.base import Items
from scsl_cli.methods.parameters import parameters_of
from tests.support.quick_methods import fixed
from tests.support.samples import centred

QUICK = {"bits": 8, "landmarks": 20, "second_landmarks": 20, "atoms": 16}


def quick(method, **settings):
    small = {name: value for name, value in QUICK.items() if name in parameters_of(method)}
    return fixed(method, **small | settings)


def sgn(values):
    return np.where(values >= 0, 1.0, -1.0)


def ridge(rows, targets, penalty):
    return np.linalg.solve(rows.T @ rows + penalty * np.eye(rows.shape[1]), rows.T @ targets)


def squared(matrix):
    return np.sum(matrix**2)


def anchor_features(rows, random, count):
    anchors = rows[np.sort(random.permutation(len(rows))[:count])]
    distances = cdist(rows, anchors, "sqeuclidean")
    return centred(np.exp(-distances / (2 * distances.mean())))


def gallery_codes(model, views, database, view=0):
    """The codes of the training rows as gallery items, in one of the modes."""
    rows = np.arange(len(views[0]))
    items = Items(dict(zip(model.view_names_, views, strict=True)), rows, "train", rows)
    return model.set_params(database=database).embed(items, model.view_names_[view], "gallery")


def balanced(wanted):
    """The V that maximises tr(VᵀZ) under VᵀV = nI and Vᵀ1 = 0, for a Z of full rank."""
    values, vectors = np.linalg.eigh(centred(wanted).T @ centred(wanted))
    return np.sqrt(len(wanted)) * centred(wanted) @ vectors / np.sqrt(values) @ vectors.T
