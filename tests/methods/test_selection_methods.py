"""LCFS and JFSSL."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg

from scsl_cli import JFSSL, LCFS
from tests.support import literal_graphs as literal
from tests.support.samples import centred, never_rises, sample, weights_of

RAW, LABELS = sample(size=60)
VIEWS, Y = [centred(view) for view in RAW], centred(LABELS)


def row_lengths(weights, smoothing):
    return np.sqrt((weights**2).sum(axis=1) + smoothing)


@pytest.mark.parametrize("method", [LCFS, JFSSL])
def test_without_penalties_it_is_least_squares(method):
    model = method(lambda1=0, lambda2=0).fit(RAW, LABELS)
    for x, found in zip(VIEWS, weights_of(model), strict=True):
        assert found == pytest.approx(np.linalg.lstsq(x, Y)[0])


@pytest.mark.parametrize("method", [LCFS, JFSSL])
@given(st.integers(0, 99), st.sampled_from([0.1, 10, 100]), st.sampled_from([1e-3, 0.1]))
def test_the_objective_never_rises(method, seed, lambda1, lambda2):
    model = method(lambda1=lambda1, lambda2=lambda2, max_iter=15).fit(*sample(seed=seed))
    assert len(model.history_) > 1 and never_rises(model.history_)


def test_lcfs_equals_the_dense_iteration():
    weights, penalties = [np.eye(x.shape[1], 5) for x in VIEWS], [np.eye(x.shape[1]) for x in VIEWS]
    for _ in range(3):
        f = np.hstack([x @ u for x, u in zip(VIEWS, weights, strict=True)])
        values, vectors = np.linalg.eigh(f @ f.T + 1e-7 * np.eye(60))
        coupling = vectors / np.sqrt(values) @ vectors.T
        weights = [
            np.linalg.solve(x.T @ x + 2 * p + 0.01 * x.T @ coupling @ x, x.T @ Y)
            for x, p in zip(VIEWS, penalties, strict=True)
        ]
        penalties = [np.diag(0.5 / row_lengths(u, 1e-7)) for u in weights]
    model = LCFS(lambda1=2, lambda2=0.01, max_iter=3).fit(RAW, LABELS)
    assert np.vstack(weights_of(model)) == pytest.approx(np.vstack(weights), abs=1e-6)
    f = np.hstack(model.transform(RAW))
    fit, selection = (
        np.sum((f - np.hstack([Y, Y])) ** 2) / 2,
        row_lengths(np.vstack(weights), 1e-7).sum(),
    )
    assert model.history_[-1] == pytest.approx(fit + selection + 0.01 * linalg.svdvals(f).sum())


def test_jfssl_equals_the_dense_iteration():
    same = literal.share_a_label(LABELS).astype(float)
    graph = 0.5 / same.sum(axis=1).mean() * literal.joint_form(VIEWS, same, within_weight=2)
    x, y, penalties = linalg.block_diag(*VIEWS), np.vstack([Y, Y]), np.eye(20)
    for _ in range(3):
        u = np.linalg.solve(x.T @ x + 10 * penalties + graph, x.T @ y)
        penalties = np.diag(0.5 / row_lengths(u, 1e-8))
    model = JFSSL(lambda1=10, lambda2=0.5, beta=2, max_iter=3).fit(RAW, LABELS)
    assert np.vstack(weights_of(model)) == pytest.approx(u, abs=1e-6)
    objective = (
        np.sum((x @ u - y) ** 2) + 10 * row_lengths(u, 1e-8).sum() + np.trace(u.T @ graph @ u)
    )
    assert model.history_[-1] == pytest.approx(objective)
