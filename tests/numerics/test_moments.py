"""Moments and preprocessing, whichever shortcut they come by."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler, normalize

from scsl_cli.numerics.moments import scatter, weighted_scatters
from scsl_cli.numerics.preprocessing import Preprocessing, preprocessed
from scsl_cli.numerics.view import View
from tests.support.samples import centred, sample

STEPS = st.lists(st.sampled_from(["l2", "sqrt", "standardize", {"pca": 4}]), max_size=3)


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr("scsl_cli.common.arrays.BLOCK_ROWS", 32)


@given(STEPS, st.integers(0, 99))
def test_a_fold_by_subtraction_equals_the_fold_from_scratch(steps, seed):
    steps, (rows, labels) = [Preprocessing.parse(step) for step in steps], sample(seed=seed)
    held = np.sort(np.random.default_rng(seed).permutation(90)[:18])
    fold, targets = preprocessed(View(rows[0]).without(held), steps), View(labels).without(held)
    plain = preprocessed(View(np.delete(rows[0], held, axis=0)), steps)[:]
    x, y = centred(fold[:]), centred(np.delete(labels, held, axis=0))
    assert fold[:] @ fold[:].T == pytest.approx(plain @ plain.T, abs=1e-7)
    assert scatter(fold) == pytest.approx(x.T @ x, abs=1e-7)
    assert scatter(fold, targets) == pytest.approx(x.T @ y, abs=1e-7)


def test_sparse_rows_and_rows_far_from_the_origin_lose_no_digits():
    random = np.random.default_rng(0)
    tags, far = (random.random((300, 40)) < 0.01).astype(np.uint8), random.normal(1e8, 1, (300, 3))
    for a, b in ((tags, tags), (tags, far), (far, far)):
        assert scatter(View(a), View(b)) == pytest.approx(centred(a).T @ centred(b), abs=1e-6)


@pytest.mark.parametrize("width", [12, 120])
@pytest.mark.parametrize(
    ("step", "peer"),
    [
        ("l2", normalize),
        ("sqrt", lambda x: np.sign(x) * np.sqrt(np.abs(x))),
        ("standardize", StandardScaler().fit_transform),
        ({"pca": 0.9}, PCA(0.9).fit_transform),
        ({"pca": 3}, PCA(3).fit_transform),
    ],
)
def test_preprocessing_agrees_with_scikit_learn(step, peer, width):
    rows = sample(widths=(width,))[0][0]
    rows[0], rows[:, 1] = 0, 0
    found, expected = Preprocessing.parse(step).fit(View(rows))[:], peer(rows)
    assert found.shape == expected.shape
    assert found @ found.T == pytest.approx(expected @ expected.T, abs=1e-7)


@given(STEPS, st.integers(0, 99), st.sampled_from([0, 1e6]))
def test_weighted_scatters_are_about_the_plain_means(steps, seed, offset):
    random, (rows, _) = np.random.default_rng(seed), sample(seed=seed)
    a = preprocessed(View(rows[0] + offset * (not steps)), list(map(Preprocessing.parse, steps)))
    b, weights = View(rows[1] * (random.random((90, 8)) < 0.1)), random.integers(4, size=90)
    pairs = [(a, a), (a, b), (b, b)]
    for (left, right), found in zip(pairs, weighted_scatters(pairs, weights), strict=True):
        expected = centred(left[:]).T @ np.diag(weights) @ centred(right[:])
        assert found == pytest.approx(expected, abs=1e-6)
