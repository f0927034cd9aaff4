from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from scipy.special import log_softmax

from scsl_cli import PPR, SCSL, load_model, mean_average_precision
from scsl_cli.common.labels import Relevance
from scsl_cli.methods.model_files import save_model
from scsl_cli.methods.ppr import calibration, predictors
from scsl_cli.methods.ppr.closeness import SharedSpace
from scsl_cli.methods.ppr.kernel_ridge import HeldOut, kernel_ridge
from scsl_cli.methods.ppr.posteriors import fit_posteriors
from scsl_cli.methods.ppr.predictors import PredictorSettings, fit_cues
from scsl_cli.methods.ppr.teaching import ViewRows, taught_ridge, taught_targets
from scsl_cli.numerics.preprocessing import Preprocessing
from scsl_cli.numerics.training import TrainingSet
from scsl_cli.numerics.view import View
from tests.support.samples import sample

VIEWS, LABELS = sample(size=700)
TRAIN, TEST = ([view[rows] for view in VIEWS] for rows in (slice(400), slice(400, None)))
DATA = TrainingSet.from_arrays(TRAIN, LABELS[:400])


def fitted(data=DATA, **parameters):
    return PPR(**parameters).fit_shared(data, ["image", "text"])


def scores(model, views=TEST):
    queries, gallery = model.transform(views)
    return queries @ gallery.T


def map_of(model, views, labels):
    return mean_average_precision(*model.transform(views), labels, labels, "any", model.similarity)


@pytest.mark.parametrize("groups", [np.arange(30), np.arange(30) * 2 // 3], ids=["rows", "items"])
@pytest.mark.parametrize("landmarks", [30, 12])
def test_held_out_predictions_equal_refits_without_the_item(landmarks, groups):
    x, y = VIEWS[0][:30], LABELS[:30].astype(float)
    fit = kernel_ridge(View(x), y, [5, 0.3], np.arange(landmarks), HeldOut.drawn(groups, 30, 0))
    squared = ((x[:, None] - x[:landmarks]) ** 2).sum(axis=2)
    columns = np.exp(-squared / np.median(squared[np.triu_indices(landmarks, 1)]))
    features = columns @ np.linalg.inv(np.linalg.cholesky(columns[:landmarks])).T
    design = np.column_stack([features, np.ones(30)])
    penalty = np.diag([0.3 * (1 - columns[:landmarks].mean())] * landmarks + [0])

    def predict(kept):
        weights = np.linalg.solve(design[kept].T @ design[kept] + penalty, design[kept].T @ y[kept])
        return design @ weights - y[kept].mean(axis=0) + y.mean(axis=0)

    found = fit.regression(View(x, fit.features)[:])
    assert found[:, 5:] == pytest.approx(predict(slice(None)), abs=1e-7)
    refits = [predict(groups != groups[row])[row] for row in range(30)]
    assert fit.held_out[:, 5:] == pytest.approx(np.array(refits), abs=1e-7)


@pytest.mark.parametrize("landmarks", [60, 20])
def test_a_row_is_not_taught_its_own_label(landmarks):
    views, y = [View(view[:60]) for view in VIEWS], LABELS[:60].astype(float)
    held, rows = HeldOut.drawn(np.arange(60), 60, 0), np.arange(landmarks)
    own, *of_its_fold = np.flatnonzero(held.folds(5) == 2)
    other = next(row for row in of_its_fold if (y[row] != y[own]).any())
    swapped = y.copy()
    swapped[[own, other]] = y[[other, own]]

    def prediction(labels, share):
        targets, _ = taught_targets(
            [ViewRows(v, np.arange(60), rows, held) for v in views], labels, share
        )
        return taught_ridge(views[0], targets, [1, 10], rows, held).held_out[own]

    def change(share):
        return prediction(swapped, share) - prediction(y, share)

    # The other row's label reaches it directly, but neither does through the teacher.
    assert change(0.4) == pytest.approx(0.6 * change(0), abs=1e-9)
    assert np.abs(prediction(y, 0.4) - prediction(y, 0)).max() > 0.01


def test_held_out_predictions_know_nothing_of_random_labels():
    random = np.random.default_rng(0)
    content, y = random.normal(size=(400, 30)), np.eye(8, dtype="u1")[random.integers(8, size=400)]
    views = [random.normal(content, 0.1) for _ in "ab"]
    found = fit_posteriors(TrainingSet.from_arrays(views, y), 400, 0, PredictorSettings())
    for predictions in np.hsplit(found.fits[0].predictions, 4):
        centred = [(rows - rows.mean(axis=0)).ravel() for rows in (predictions, y)]
        assert abs(np.corrcoef(centred)[0, 1]) < 0.05


def test_teaching_fades_with_the_rows_whatever_the_landmarks(monkeypatch):
    shares = []

    def recording(*arguments):
        shares.append(arguments[-1])
        return taught_targets(*arguments)

    monkeypatch.setattr(predictors, "taught_targets", recording)
    monkeypatch.setattr(predictors, "FULLY_TAUGHT_ROWS", 30)
    monkeypatch.setattr(predictors, "HELD_OUT_ROWS", 50)
    for size in (30, 31, 49, 60):
        PPR(landmarks=30).fit([view[:size] for view in VIEWS], LABELS[:size])
    assert shares == pytest.approx([0.4, 0.38, 0.02, 0])


def test_the_calibration_loss_equals_a_literal_one_and_its_gradient_finite_differences():
    random = np.random.default_rng(0)
    known = calibration.KnownSets.from_training_set(TrainingSet.from_arrays([], LABELS[:20]))
    terms, blended = random.random((20, 5, 6)), random.random((20, 5))
    loss = calibration.Likelihood(terms, blended, known.of_row, known)
    point = random.normal(0, 0.3, 1 + 6 + 30 + 5 + 25)
    w = loss.unflattened(point)

    expected = sum(calibration.PENALTIES[k] * np.sum(v**2) / 2 for k, v in w._asdict().items())
    for row, true in enumerate(known.of_row):
        counts = np.bincount(np.delete(known.of_row, row), minlength=len(known.sets))
        slopes = np.r_[w.slopes, w.corrections] + w.own_slopes
        support = (terms[row] * slopes).sum(axis=1) + blended[row] @ w.mixing + w.bias
        logits = [
            support[labels == 1].sum() + w.frequency[0] * np.log(n + 0.5)
            for labels, n in zip(known.sets, counts, strict=True)
        ]
        expected -= log_softmax(logits)[true]
    assert loss(point)[0] == pytest.approx(expected)
    assert loss(point)[1] == pytest.approx(approx_fprime(point, lambda p: loss(p)[0]), abs=1e-3)


def test_cues_equal_literal_counts_without_the_fold():
    tags = np.random.default_rng(0).random((60, 40)) < 0.06
    y, held = LABELS[:60].astype(float), HeldOut.drawn(np.arange(60) // 2, 60, 0)
    _, found = fit_cues(View(3.0 * tags), y, held)
    prior = (y.sum(axis=0) + 0.5) / 61
    for row in np.flatnonzero(tags.any(axis=1)):
        others = held.folds(10) != held.folds(10)[row]
        sharing = [y[others & tag] for tag in tags.T[tags[row]]]
        rates = np.array([(rows.sum(axis=0) + 2 * prior) / (len(rows) + 2) for rows in sharing])
        strongest = np.linalg.norm(np.maximum(rates - prior, 0), 8, axis=0)
        odds = np.log(rates / (1 - rates) * (1 - prior) / prior).sum(axis=0)
        assert found[row] == pytest.approx(np.r_[strongest, odds / 4 / len(rates) ** 0.5])
    assert fit_cues(View(VIEWS[0][:60]), y, held) is None


def test_the_shared_space_of_two_views_is_that_of_a_singular_value_decomposition():
    a, b = TRAIN
    space = SharedSpace.from_components([a, b], HeldOut.drawn(np.arange(400), 400, 0).items)
    left, values, right = np.linalg.svd(a.T @ b, full_matrices=False)
    expected = left * values**2 @ right / 2
    assert space.directions[0] @ space.directions[1].T == pytest.approx(expected)


@pytest.mark.parametrize(
    "rule", ["any", "exact", "contains", "first", {"shared": 2}, {"jaccard": 0.5}]
)
def test_scores_are_calibrated_probabilities_of_relevance(rule):
    model, alone = fitted(relevance=rule), scores(fitted(relevance=rule, closeness=0))
    assert alone.min() >= 0 and alone.max() <= 1 + 1e-9
    found, others = scores(model), ~np.eye(300, dtype=bool)
    assert np.abs(found - alone).max() <= 2 * model.effective_params_["closeness_weight"] <= 0.2
    relevant = Relevance.parse(rule).holds(LABELS[400:], LABELS[400:])
    for low in (-1, 0.25, 0.5):
        chosen = others & (found >= low)
        assert relevant[chosen].mean() == pytest.approx(found[chosen].mean(), abs=0.08)


def test_a_shortened_inner_product_stays_close():
    short = fitted(dim=14, closeness=0)
    assert len(short.label_sets_) > 14 == short.transform(TEST)[0].shape[1]
    assert np.abs(scores(short) - scores(fitted(closeness=0))).mean() < 0.01


@pytest.mark.parametrize("dim", [1, 7, 16, 40])
def test_closeness_fits_within_dim(dim):
    assert fitted(dim=dim).transform(TEST)[0].shape[1] == dim


@pytest.mark.parametrize("landmarks", [3000, 100])
def test_it_beats_scsl_on_features_with_negative_values(landmarks):
    ours, scsl = fitted(landmarks=landmarks), SCSL(dim=5).fit(TRAIN, LABELS[:400])
    assert map_of(ours, TEST, LABELS[400:]) > map_of(scsl, TEST, LABELS[400:])


def test_among_items_of_one_class_the_partner_comes_first():
    random, classes = np.random.default_rng(0), np.arange(500) % 2
    content = np.column_stack([6 * classes, random.normal(size=(500, 6))])
    views = [content @ random.normal(size=(7, 20)) + random.normal(size=(500, 20)) for _ in "ab"]
    data = TrainingSet.from_arrays(
        [view[:300] for view in views], np.eye(2, dtype="u1")[classes[:300]]
    )

    def median_rank(**parameters):
        found = scores(fitted(data, **parameters), [view[300:] for view in views])
        return np.median(np.sum(found >= np.diag(found)[:, None], axis=1))

    assert median_rank() <= 3 and median_rank(closeness=0) > 30


def test_unrelated_views_give_closeness_no_weight():
    noise = np.random.default_rng(0).normal(size=(400, 8))
    model = PPR().fit([TRAIN[0], noise], LABELS[:400])
    assert model.effective_params_["closeness_weight"] < 0.002


@cache
def small_classes(classes, noise):
    random, y = np.random.default_rng(0), np.arange(500) % classes
    centres = [random.normal(size=(classes, 32)) for _ in "ab"]
    return [rows[y] + noise * random.normal(size=(500, 32)) for rows in centres], y


@pytest.mark.parametrize(("classes", "size"), [(50, 149), (50, 151), (50, 148), (10, 149), (2, 41)])
def test_nearly_balanced_classes_do_as_well_as_balanced_ones(classes, size):
    views, y = small_classes(classes, 1.5)

    def score(rows):
        model = PPR().fit([view[:rows] for view in views], y[:rows])
        return map_of(model, [view[200:] for view in views], y[200:])

    assert score(size) > 0.9 * score(round(size / classes) * classes)


@pytest.mark.parametrize("copies", [1, 5])
@pytest.mark.parametrize("size", [100, 99])
def test_features_that_say_nothing_give_no_confidence(size, copies):
    """Neither leaving a row out nor its item's other rows may give its label away."""
    random = np.random.default_rng(0)
    items = np.repeat(np.arange(size), copies)
    views = [random.normal(size=(size, 200))[items], np.ones((len(items), 3))]
    model = fitted(
        TrainingSet.from_arrays(views, np.eye(10, dtype="u1")[items % 10], items), closeness=0
    )
    for view, rows in enumerate([random.normal(size=(50, 200)), np.ones((1, 3))]):
        assert model.transform_view(view, rows, "gallery").max(axis=1).mean() < 0.25


def test_rows_of_rare_sets_are_left_out_of_the_calibration(monkeypatch):
    monkeypatch.setattr(calibration, "MOST_SETS", 8)
    model = PPR().fit(TRAIN, LABELS[:400])
    assert len(model.label_sets_) == 8 and map_of(model, TEST, LABELS[400:]) > 0.8


def test_a_saved_model_keeps_its_preprocessing_cues_and_shortening(tmp_path):
    tags = (np.random.default_rng(0).random((400, 60)) < 0.04).astype(float)
    tags[:, :5] = LABELS[:400]
    steps = [[Preprocessing.parse({"pca": 6})], []]
    model = fitted(
        TrainingSet.from_arrays([TRAIN[0], tags], LABELS[:400]).preprocessed(steps), dim=16
    )
    save_model(model, tmp_path / "model.h5")
    found = scores(load_model(tmp_path / "model.h5"), [TRAIN[0], tags])
    assert np.array_equal(found, scores(model, [TRAIN[0], tags]))


def test_constant_labels_are_refused():
    with pytest.raises(ValueError, match="same for all items"):
        PPR().fit(TRAIN, np.ones(400))


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.integers(2, 25), st.integers(1, 30), st.integers(1, 30), st.integers(0, 99))
def test_tiny_and_repetitive_data_gives_scores_in_range(size, width, landmarks, seed):
    random = np.random.default_rng(seed)
    views = [random.poisson(rate, (size, width)) for rate in (0.05, 2)]
    found = scores(PPR(landmarks=landmarks).fit(views, np.arange(size) % 3), views)
    assert found.min() >= -0.1 and found.max() <= 1 + 1e-9
