"""Small generated views, and ways to compare embeddings that ignore rotations."""

import numpy as np


def sample(size=90, widths=(12, 8), labels=5, multi=True, seed=0):
    """Views that carry the labels' signal, away from the origin, and their 0/1 labels."""
    random = np.random.default_rng(seed)
    y = np.eye(labels, dtype=np.uint8)[random.permutation(size) % labels]
    if multi:
        y |= random.random(y.shape) < 0.2
    views = [y @ random.normal(size=(labels, w)) + random.normal(1, 1, (size, w)) for w in widths]
    return views, y


def centred(rows):
    return rows - rows.mean(axis=0)


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def cosines(embeddings):
    return unit(embeddings[0]) @ unit(embeddings[1]).T


def fitted_cosines(model, views, labels=None):
    return cosines(model.fit(views, labels).transform(views))


def weights_of(model):
    """The linear map of each view, read off from what the model does."""
    maps = [model.transform_view(v, np.eye(w + 1, w)) for v, w in enumerate(model.widths_)]
    return [rows[:-1] - rows[-1] for rows in maps]


def stacked_cosines(views, weights):
    parts = np.split(weights, np.cumsum([view.shape[1] for view in views]))
    return cosines([centred(view) @ part for view, part in zip(views, parts, strict=False)])


def ridged(matrix, ridge):
    return matrix + ridge * np.trace(matrix) / len(matrix) * np.eye(len(matrix))


def never_rises(history):
    return (np.diff(history) <= 1e-9 * np.abs(history[:-1])).all()
