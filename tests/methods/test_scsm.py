import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg

from scsl_cli import SCSM
from scsl_cli.methods.subspace.clustered import k_means
from scsl_cli.numerics.training import TrainingSet
from tests.support import literal_graphs as literal
from tests.support.samples import centred, never_rises, sample, weights_of

RAW, LABELS = sample(size=30, labels=3)
VIEWS = [centred(view) for view in RAW]


def start(seed, alpha=1.0):
    random = np.random.default_rng(seed)
    problem = SCSM(alpha=alpha, gamma=2, beta=3)._problem(TrainingSet.from_arrays(RAW, LABELS))
    return (
        problem,
        random.normal(0, 0.2, (20, 3)),
        random.integers(3, size=30),
        random.random(30) < 0.7,
    )


def literal_objective(weights, groups, selected, pace):
    y, f = np.eye(3)[groups], linalg.block_diag(*VIEWS) @ weights
    losses = ((f[:30] - y) ** 2 + (f[30:] - y) ** 2).sum(axis=1)
    graph = np.trace(weights.T @ literal.joint_form(VIEWS, y @ y.T, within_weight=2) @ weights)
    return selected @ (losses - pace) + 3 / 30 * graph + 3 * np.sum(weights**2)


@given(st.integers(0, 999))
def test_each_step_lowers_the_dense_objective(seed):
    problem, weights, groups, selected = start(seed)
    states = [(weights, groups, selected)]
    for _ in range(2):
        states.append((weights := problem.best_weights(groups, selected), groups, selected))
        embeddings = problem.embed(weights)
        states.append(
            (weights, groups := problem.better_groups(embeddings, groups, selected), selected)
        )
        states.append((weights, groups, selected := problem.losses(embeddings, groups) <= 1.8))
    history = [literal_objective(*state, pace=1.8) for state in states]
    assert [problem.objective(*state, 1.8) for state in states] == pytest.approx(history, abs=1e-4)
    assert never_rises(history)


def test_regrouping_equals_brute_force():
    problem, weights, groups, selected = start(0)
    expected = groups.copy()
    for item in range(30):
        options = [np.where(np.arange(30) == item, group, expected) for group in range(3)]
        expected = min(options, key=lambda option: literal_objective(weights, option, selected, 0))
    assert (
        problem.better_groups(problem.embed(weights), groups, selected).tolist()
        == expected.tolist()
    )


def test_without_the_graph_it_is_ridge_regression_and_argmax():
    problem, _, groups, _ = start(0, alpha=0)
    weights, y = problem.best_weights(groups, np.ones(30, bool)), np.eye(3)[groups]
    ridge = [np.linalg.solve(x.T @ x + 3 * np.eye(x.shape[1]), x.T @ y) for x in VIEWS]
    assert weights == pytest.approx(np.vstack(ridge))
    a, b = problem.embed(weights)
    assert (
        problem.better_groups([a, b], groups, np.ones(30, bool)) == (a + b).argmax(axis=1)
    ).all()


def test_at_a_steady_pace_the_objective_falls_round_by_round():
    # A growing pace would lower it by itself, whatever the steps did.
    history = SCSM(clusters=3, growth=1 + 1e-13, max_iter=8).fit(RAW).history_
    assert len(history) == 8 and never_rises(history) and history[-1] < history[0] - 0.01


def test_the_last_entry_of_the_history_is_the_dense_objective():
    model = SCSM(gamma=2, beta=3, growth=1.3).fit(RAW, LABELS)
    first = SCSM(gamma=2, beta=3)._problem(data := TrainingSet.from_arrays(RAW, LABELS))
    clusters, everyone = k_means(data, 3, seed=0), np.ones(30, bool)
    losses = first.losses(first.embed(first.best_weights(clusters, everyone)), clusters)
    pace = np.median(losses) * 1.3 ** (len(model.history_) - 1)
    expected = literal_objective(np.vstack(weights_of(model)), model.groups_, everyone, pace)
    assert model.history_[-1] == pytest.approx(expected)
