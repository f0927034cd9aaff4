"""SCSL against the formulas written out with dense n × n matrices."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg
from scipy.spatial.distance import cdist

from scsl_cli import SCSL, Regression
from tests.support.samples import (
    centred,
    cosines,
    fitted_cosines,
    never_rises,
    ridged,
    sample,
    weights_of,
)


def label_correlation(labels):
    squared = cdist(labels.T, labels.T, "sqeuclidean")
    kernel = np.exp(-squared / squared[~np.eye(len(squared), dtype=bool)].mean())
    scale = np.diag(kernel.sum(axis=1) ** -0.5)
    return scale @ kernel @ scale


def repaired_matrices(views, labels, alpha, ridge):
    """A of each view."""
    y, correlation = centred(labels), label_correlation(labels)
    root = linalg.sqrtm(correlation).real
    hsic = y @ correlation @ y.T / linalg.eigvalsh(root @ y.T @ y @ root)[-1]
    return [
        ridged(x.T @ x, ridge) - alpha / (1 + alpha) * x.T @ hsic @ x for x in map(centred, views)
    ]


def literal_view_step(e, cross, gamma, columns):
    """The paper's Eqs. 17 and 12, on d × d matrices: P, then W."""
    inverse = np.linalg.inv(e)
    g, n = np.eye(len(e)) - gamma * inverse, inverse @ cross @ cross.T @ inverse
    p = np.linalg.qr(linalg.eigh(n, g)[1][:, -columns:])[0]
    return p, np.linalg.solve(e - gamma * p @ p.T, cross)


@pytest.mark.parametrize("widths", [(12, 8), (12, 8, 6), (120, 8)])
@pytest.mark.parametrize("multi", [True, False])
@pytest.mark.parametrize("alpha", [0, 1e-2, 1, 1e4])
def test_direct_equals_the_dense_solution(widths, multi, alpha):
    views, labels = sample(widths=widths, multi=multi)
    y, matrices = centred(labels), repaired_matrices(views, labels, alpha, ridge=0.5)
    maps = [np.linalg.solve(a, centred(x).T @ y) for a, x in zip(matrices, views, strict=True)]
    explained = sum(y.T @ centred(x) @ m for x, m in zip(views, maps, strict=True))
    span = linalg.orth(y.T)
    u = span @ linalg.eigh(span.T @ explained @ span, span.T @ y.T @ y @ span)[1][:, -3:]
    expected = np.vstack([m @ u for m in maps])
    found = np.vstack(weights_of(SCSL(alpha=alpha, ridge=0.5, dim=3).fit(views, labels)))
    assert found @ found.T == pytest.approx(expected @ expected.T, abs=1e-9)


@given(
    st.integers(0, 99),
    st.integers(1, 4),
    st.sampled_from([1e-4, 1, 1e4]),
    st.sampled_from([0.1, 100]),
)
def test_alternating_never_raises_the_objective(seed, embedding_dim, alpha, gamma):
    model = SCSL(solver="alternating", dim=4, embedding_dim=embedding_dim, alpha=alpha, gamma=gamma)
    history = model.set_params(max_iter=30, ridge=1).fit(*sample(labels=7, seed=seed)).history_
    assert len(history) > 2 and never_rises(history) and history[-1] < history[0]


def test_alternating_approaches_direct():
    views, labels = sample(labels=7)
    direct = fitted_cosines(SCSL(dim=3), views, labels)
    errors = [
        np.abs(
            fitted_cosines(SCSL(dim=3, solver="alternating", max_iter=n, tol=0), views, labels)
            - direct
        ).max()
        for n in (3, 30, 1000)
    ]
    assert errors[0] > errors[1] > errors[2] and errors[2] < 1e-5


def test_a_narrow_embedding_matches_the_papers_steps_and_objective():
    views, labels = sample(labels=7)
    model = SCSL(dim=4, embedding_dim=2, gamma=30, ridge=1, solver="alternating").fit(views, labels)
    target, objective = centred(labels) @ model.label_weights_, 0
    assert target.T @ target == pytest.approx(np.eye(4))
    matrices = repaired_matrices(views, labels, alpha=1, ridge=1)
    for a, x, found in zip(matrices, map(centred, views), weights_of(model), strict=True):
        p, w = literal_view_step(a + 30 * np.eye(len(a)), x.T @ target, 30, columns=2)
        assert found == pytest.approx(p @ p.T @ w, abs=1e-9)
        fit = np.trace(w.T @ a @ w) - 2 * np.vdot(x @ w, target) + np.sum(target**2)
        objective += fit + 30 * np.sum((w - p @ p.T @ w) ** 2)
    assert model.history_[-1] == pytest.approx(objective)


def test_paper_follows_algorithm_1_as_printed():
    views, labels = sample()
    y, alpha, gamma = labels.astype(float), 1e-3, 5.0
    hsic = centred(y) @ label_correlation(labels) @ centred(y).T
    matrices = [x.T @ x + gamma * np.eye(x.shape[1]) - alpha * x.T @ hsic @ x for x in views]
    u = np.random.default_rng(0).standard_normal((5, 3))
    for _ in range(4):
        steps = [
            literal_view_step(e, x.T @ y @ u, gamma, 2)
            for e, x in zip(matrices, views, strict=True)
        ]
        u = np.linalg.solve(
            2 * y.T @ y, sum(y.T @ x @ w for x, (_, w) in zip(views, steps, strict=True))
        )
    model = SCSL(solver="paper", alpha=alpha, gamma=gamma, dim=3, embedding_dim=2, max_iter=4)
    for found, x, (p, w) in zip(
        model.fit(views, labels).transform(views), views, steps, strict=True
    ):
        assert found == pytest.approx(x @ p @ p.T @ w, abs=1e-8)


@pytest.mark.parametrize("alpha", [1e-4, 1e-2, 1, 1e4])
def test_paper_degenerates_and_says_so(alpha, caplog):
    views, labels = sample()
    embeddings = SCSL(solver="paper", alpha=alpha, dim=4).fit(views, labels).transform(views)
    assert "degenerated" in caplog.text
    assert np.isfinite(embeddings).all()


def test_alpha_0_is_regression_in_a_whitened_label_space():
    views, labels = sample()
    whiten = linalg.inv(linalg.sqrtm(centred(labels).T @ centred(labels)))
    expected = cosines([rows @ whiten for rows in Regression().fit(views, labels).transform(views)])
    assert fitted_cosines(SCSL(alpha=0, dim=5), views, labels) == pytest.approx(expected)


def test_dim_is_capped_at_the_rank_of_the_labels(caplog):
    views, labels = sample(multi=False)
    assert SCSL(dim=20).fit(views, labels).transform(views)[0].shape[1] == 4
    assert "capped at 4" in caplog.text


def test_the_history_starts_at_the_initial_point():
    views, labels = sample(labels=7)
    direct = SCSL(dim=3).fit(views, labels).history_
    alternating = SCSL(dim=3, solver="alternating").fit(views, labels).history_
    # At W = 0, each view leaves ‖YU‖², which the constraint makes dim.
    assert direct[0] == alternating[0] == 2 * 3
    assert direct[1:] == pytest.approx(alternating[-1:])

    printed = SCSL(dim=3, solver="paper", max_iter=4).fit(views, labels).history_
    first_target = labels @ np.random.default_rng(0).standard_normal((7, 3))
    assert len(printed) == 5 and printed[0] == pytest.approx(2 * np.sum(first_target**2))


@pytest.mark.parametrize("multi", [True, False])
@pytest.mark.parametrize(
    "params",
    [{}, {"dim": 3}, {"solver": "alternating"}, {"embedding_dim": 2}, {"embedding_dim": 4}],
)
def test_it_names_a_setting_that_iterates(params, multi):
    views, labels = sample(labels=7, multi=multi)
    others = SCSL(**params).fit(views, labels).diagnostics().iterative_params
    model = SCSL(**params | others).fit(views, labels)
    assert others and model.history_[1] > model.history_[2] > model.history_[3] + 1e-6
    assert model.diagnostics().iterative_params == {}
