"""GMLDA, GMMFA and CDFE, with labels and with clusters."""

import numpy as np
import pytest
from scipy import linalg
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from scsl_cli import CDFE, GMLDA, GMMFA, UCDFE, UGMLDA, UGMMFA
from scsl_cli.methods.subspace.discriminant import mean_distance_forms
from scsl_cli.numerics.graphs import gaussian_graph, laplacian_form, margin_graphs
from scsl_cli.numerics.training import TrainingSet
from scsl_cli.numerics.view import View
from tests.support import literal_graphs as literal
from tests.support.samples import (
    centred,
    cosines,
    fitted_cosines,
    ridged,
    sample,
    stacked_cosines,
    weights_of,
)

VIEWS, LABELS = sample()


def literal_gma(spread, compactness, cross, dim):
    """At the defaults: alpha 100, mu 1 and ridge 1e-4."""
    gamma = np.trace(compactness[0]) / np.trace(compactness[1])
    problem = np.block([[spread[0], 100 * cross], [100 * cross.T, spread[1]]])
    constraint = linalg.block_diag(
        ridged(compactness[0], 1e-4), gamma * ridged(compactness[1], 1e-4)
    )
    return linalg.eigh(problem, constraint)[1][:, -dim:]


def within_class_scatter(rows, classes):
    groups = [centred(rows[classes == c]) for c in np.unique(classes)]
    return sum(group.T @ group for group in groups)


def literal_margin_graphs(rows, labels, neighbors, pairs):
    squared, same = literal.squared_distances(rows), literal.share_a_label(labels)
    inside = np.where(same, squared, np.inf)
    intrinsic = (inside.argsort(axis=1).argsort(axis=1) < neighbors) & np.isfinite(inside)
    penalty = np.zeros_like(same)
    for carries in labels.T > 0:
        across = np.where(carries[:, None] & ~same, squared, np.inf)
        penalty |= (across <= np.sort(across, axis=None)[pairs - 1]) & np.isfinite(across)
    return [(graph | graph.T).astype(float) for graph in (intrinsic, penalty)]


def test_gmlda_equals_the_single_label_form_on_copied_rows():
    items, classes = np.nonzero(LABELS)
    copies = [centred(view[items]) for view in VIEWS]
    within = [within_class_scatter(x, classes) for x in copies]
    between = [x.T @ x - w for x, w in zip(copies, within, strict=True)]
    expected = stacked_cosines(copies, literal_gma(between, within, copies[0].T @ copies[1], 4))
    found = GMLDA(ridge=1e-4, dim=4).fit(VIEWS, LABELS).transform([view[items] for view in VIEWS])
    assert cosines(found) == pytest.approx(expected)


def test_uncoupled_gmlda_is_lda_on_each_view():
    views, labels = sample(multi=False)
    model = GMLDA(alpha=0, ridge=0, dim=8).fit(views, labels)
    for x, weights in zip(views, weights_of(model), strict=True):
        peer = LinearDiscriminantAnalysis().fit(x, labels.argmax(axis=1)).scalings_
        assert linalg.subspace_angles(linalg.orth(weights, 1e-8), peer) == pytest.approx(
            [0] * 4, abs=1e-6
        )


def test_blocked_graphs_equal_brute_force(monkeypatch):
    monkeypatch.setattr("scsl_cli.common.arrays.BLOCK_ROWS", 16)
    rows = VIEWS[0]
    assert gaussian_graph(View(rows), 5).toarray() == pytest.approx(
        literal.gaussian_graph(rows, 5), abs=1e-5
    )
    intrinsic, penalty = (graph.toarray() for graph in margin_graphs(View(rows), LABELS, 6, 30))
    assert np.array_equal([intrinsic, penalty], literal_margin_graphs(rows, LABELS, 6, 30))
    assert not penalty[literal.share_a_label(LABELS)].any()


def test_a_complete_intrinsic_graph_gives_the_within_class_scatter():
    (rows, _), labels = sample(multi=False)
    form = laplacian_form(View(rows), margin_graphs(View(rows), labels, 500, 10)[0])
    assert form == pytest.approx(18 * within_class_scatter(rows, labels.argmax(axis=1)))


def test_gmmfa_equals_the_dense_problem():
    a, b = map(centred, VIEWS)
    forms = [
        [x.T @ literal.laplacian(g) @ x for g in literal_margin_graphs(x, LABELS, 6, 30)]
        for x in (a, b)
    ]
    intrinsic, penalty = zip(*forms, strict=True)
    expected = stacked_cosines(VIEWS, literal_gma(penalty, intrinsic, a.T @ b, 4))
    found = fitted_cosines(GMMFA(neighbors=6, pairs=30, ridge=1e-4, dim=4), VIEWS, LABELS)
    assert found == pytest.approx(expected)


def test_cdfe_forms_give_the_mean_distances_of_the_pairs():
    u, same = np.random.default_rng(0).normal(size=(20, 3)), literal.share_a_label(LABELS)
    squared = cdist(centred(VIEWS[0]) @ u[:12], centred(VIEWS[1]) @ u[12:], "sqeuclidean")
    found = [
        np.trace(u.T @ form @ u)
        for form in mean_distance_forms(TrainingSet.from_arrays(VIEWS, LABELS))
    ]
    assert found == pytest.approx([squared[same].mean(), squared[~same].mean()])


def test_cdfe_equals_the_dense_problem():
    views, same = [centred(view) for view in VIEWS], literal.share_a_label(LABELS)
    within = literal.joint_form(views, same / same.sum(), 2 * 0.1 / (90 * 10))
    between = literal.joint_form(views, ~same / (~same).sum(), 0)
    expected = stacked_cosines(VIEWS, linalg.eigh(between, ridged(within, 1e-3))[1][:, -4:])
    assert fitted_cosines(CDFE(ridge=1e-3, dim=4), VIEWS, LABELS) == pytest.approx(
        expected, abs=1e-5
    )


def test_cdfe_needs_pairs_that_share_no_label():
    with pytest.raises(ValueError, match="every pair shares one"):
        CDFE().fit(VIEWS, np.column_stack([LABELS, np.ones(90)]))


@pytest.mark.parametrize(
    ("unsupervised", "supervised"), [(UCDFE, CDFE), (UGMLDA, GMLDA), (UGMMFA, GMMFA)]
)
def test_cluster_variants_run_the_supervised_method_on_k_means(unsupervised, supervised):
    clusters = KMeans(4, n_init=4, random_state=3).fit_predict(centred(VIEWS[1]))
    expected = fitted_cosines(supervised(ridge=0.01, dim=3), VIEWS, clusters)
    assert fitted_cosines(
        unsupervised(clusters=4, seed=3, ridge=0.01, dim=3), VIEWS
    ) == pytest.approx(expected)


@pytest.mark.parametrize("held_out", [range(0, 90, 9), range(60)], ids=["few", "most"])
def test_a_folds_graph_is_that_of_its_own_rows_in_tiles_of_any_size(held_out, monkeypatch):
    monkeypatch.setattr("scsl_cli.common.arrays.BLOCK_ROWS", 16)
    rows = sample()[0][0]
    found = gaussian_graph(View(rows).without(np.array(held_out)), 5).toarray()
    expected = literal.gaussian_graph(np.delete(rows, held_out, axis=0), 5)
    assert found == pytest.approx(expected, abs=1e-5)
