"""SePH's objective, and the kernel logistic regression that it shares with KDLFH."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import expit, xlogy
from sklearn.linear_model import LogisticRegression

from scsl_cli import SePH
from scsl_cli.common.errors import InputError
from scsl_cli.methods.hashing import seph
from scsl_cli.methods.hashing.kernels import kernel_hashes
from scsl_cli.numerics.view import View
from tests.support.hashing import gallery_codes, quick, sgn
from tests.support.samples import sample, unit

VIEWS, LABELS = sample()


def test_the_cost_and_gradient_match_the_dense_divergence(monkeypatch):
    monkeypatch.setattr(seph, "STRIP_ROWS", 7)
    labels, points = LABELS[:20].copy(), np.random.default_rng(0).normal(size=(20, 3))
    p = unit(labels) @ unit(labels).T * (1 - np.eye(20))
    labels[4] = p[4] = p[:, 4] = 0
    p /= p.sum()

    def dense(points):
        t = (1 - np.eye(20)) / (1 + cdist(points, points, "sqeuclidean") / 4)
        return -xlogy(p, t / t.sum()).sum() + 0.3 * np.mean((np.abs(points) - 1) ** 2)

    cost, gradient = seph.Divergence(labels, alpha=0.3).at(points)
    nudges = 1e-6 * np.eye(60).reshape(60, 20, 3)
    slopes = [(dense(points + nudge) - dense(points - nudge)) / 2e-6 for nudge in nudges]
    assert cost == pytest.approx(dense(points))
    assert gradient.ravel() == pytest.approx(slopes, abs=1e-8)


def test_the_descent_returns_its_cheapest_points():
    divergence = seph.Divergence(LABELS[:20], alpha=0.01)  # so few rows make the steps overshoot
    points, history = divergence.descend(np.random.default_rng(0).normal(0, 1e-4, (20, 4)), 30)
    assert divergence.at(points)[0] == min(history) < history[-1]


def test_each_class_gets_one_code():
    views, labels = sample(size=400, multi=False)
    codes = gallery_codes(quick(SePH, bits=16).fit(views, labels), views, "learnt")
    assert len(np.unique(codes, axis=0)) == len(np.unique(np.hstack([codes, labels]), axis=0)) == 5


def test_the_logits_are_those_of_logistic_regression_on_nystrom_features():
    rows, anchors, codes = VIEWS[0], np.arange(0, 90, 3), 2.0 * LABELS - 1
    distances = cdist(rows, rows, "sqeuclidean")
    kernel = np.exp(-distances / distances.mean())[:, anchors]
    nystrom = kernel @ np.linalg.inv(np.linalg.cholesky(kernel[anchors])).T
    peer = LogisticRegression(C=1 / (2 * 0.05), fit_intercept=False, solver="newton-cholesky")
    expected = np.transpose([peer.fit(nystrom, bit).decision_function(nystrom) for bit in codes.T])
    (features,), (weights,) = kernel_hashes([View(rows)], [codes], anchors, penalty=0.05)
    assert features[:] @ weights == pytest.approx(expected, abs=0.02)


def test_a_fused_bit_is_the_likelier_one_under_both_views():
    model = quick(SePH).fit(VIEWS, LABELS)
    a, b = (model.chains_[v][0](VIEWS[v]) @ model.projections_[v] for v in (0, 1))
    expected = sgn(expit(a) * expit(b) - expit(-a) * expit(-b))
    assert np.array_equal(gallery_codes(model, VIEWS, "fused"), expected)


def test_a_sample_is_all_that_it_learns_from_and_rules_out_learnt_codes():
    unused = np.random.default_rng(0).permutation(90)[50:]
    views, labels = [view.copy() for view in VIEWS], LABELS.copy()
    views[0][unused], labels[unused] = 0, 1
    model, spoilt = quick(SePH, sample=50).fit(VIEWS, LABELS), quick(SePH, sample=50)
    assert np.array_equal(model.transform(VIEWS), spoilt.fit(views, labels).transform(VIEWS))
    assert "sample of 50" in model.notes_[0]
    with pytest.raises(InputError, match=r"50 of the 90 training rows.*Raise sample"):
        quick(SePH, sample=50, database="learnt").fit(VIEWS, LABELS)


def test_steps_that_diverge_are_refused():
    with pytest.raises(InputError, match="Lower alpha"):
        quick(SePH, alpha=1000).fit(VIEWS, LABELS)


def test_labels_that_no_two_items_share_are_refused():
    with pytest.raises(InputError, match="share a label"):
        SePH().fit(VIEWS, np.arange(90))
