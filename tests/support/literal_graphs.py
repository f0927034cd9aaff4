"""Graphs and their Laplacian forms, as dense n × n matrices."""

import numpy as np
from scipy import linalg
from scipy.spatial.distance import cdist


def squared_distances(rows):
    return cdist(rows, rows, "sqeuclidean") + np.diag(np.full(len(rows), np.inf))


def laplacian(graph):
    return np.diag(graph.sum(axis=1)) - graph


def gaussian_graph(rows, neighbors):
    squared = squared_distances(rows)
    near = squared.argsort(axis=1).argsort(axis=1) < neighbors
    return np.where(near | near.T, np.exp(-squared / squared[near].mean()), 0)


def joint_form(views, across, within_weight, neighbors=10):
    """XᵀLX of the 2n × 2n graph, for centred views."""
    a, b = (within_weight * gaussian_graph(rows, neighbors) for rows in views)
    stacked = linalg.block_diag(*views)
    return stacked.T @ laplacian(np.block([[a, across], [across.T, b]])) @ stacked


def share_a_label(labels):
    return labels.astype(int) @ labels.T > 0
