"""Parameters that are left unset follow the data."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.metrics import average_precision_score

from scsl_cli import CCA, DLFH, GMLDA, PLS, PPR, SCSL, Regression, load_model
from scsl_cli.common.labels import Relevance
from scsl_cli.methods.choice import WORTHWHILE, Choice, climb
from scsl_cli.methods.held_out import Effort, held_out_folds, mean_map
from scsl_cli.methods.model_files import save_model
from scsl_cli.methods.parameters import choices_of, parameters_of
from scsl_cli.methods.registry import method_class
from scsl_cli.numerics.training import TrainingSet
from scsl_cli.numerics.view import View
from scsl_cli.retrieval.truth import Truth
from tests.support.quick_methods import ALL_METHODS, each_of, fixed, quick
from tests.support.samples import cosines, fitted_cosines, sample

DECADES = (0.01, 0.1, 1.0, 10.0, 100.0)


@cache
def wide_classes(scale):
    """More noisy features than training items, on which an unregularised fit learns nothing."""
    random = np.random.default_rng(0)
    labels = np.eye(3, dtype=np.uint8)[np.arange(150) % 3]
    views = [labels @ random.normal(size=(3, w)) + random.normal(0, 2, (150, w)) for w in (64, 60)]
    return [scale * view for view in views], labels


def map_on_new_items(model, views, labels, train=60):
    model.fit([view[:train] for view in views], labels[:train])
    embedded = model.transform([view[train:] for view in views])
    return mean_map(
        embedded, embedded, model.similarity, Truth(*[labels[train:]] * 2), Relevance("any")
    )


@pytest.mark.parametrize("name", ["gmlda", "cdfe", "lcmfh", "dlfh", "scm-seq", "lcfs", "sm"])
@pytest.mark.parametrize("scale", [1e-3, 1e3])
def test_a_default_is_no_straw_man_at_any_scale(name, scale):
    regression = map_on_new_items(Regression(ridge=10), *wide_classes(1))
    assert map_on_new_items(method_class(name)(), *wide_classes(scale)) > regression - 0.08


@each_of([method for method in ALL_METHODS if method.trains])
def test_whatever_tuning_searches_is_also_chosen_by_default(method):
    tuned = {name for name, declared in parameters_of(method).items() if declared.grid}
    assert choices_of(method).keys() == tuned


def test_the_ridge_is_the_one_that_a_literal_search_finds():
    views, labels = wide_classes(1)
    held = np.random.default_rng(0).permutation(150).reshape(5, 30)

    def fold_map(ridge, rows):
        fitted = np.setdiff1d(range(150), rows)
        embedded = []
        for view in views:
            peer = Ridge(ridge * len(fitted) * view[fitted].var(axis=0).mean())
            predicted = peer.fit(view[fitted], labels[fitted]).predict(view[rows])
            embedded.append(predicted - labels[fitted].mean(axis=0))
        scores, relevant = cosines(embedded), labels[rows] @ labels[rows].T
        return np.mean(
            [average_precision_score(relevant, s, average="samples") for s in (scores, scores.T)]
        )

    maps = {ridge: np.mean([fold_map(ridge, rows) for rows in held]) for ridge in DECADES}
    chosen = Regression().fit(views, labels).ridge
    assert chosen != 1 and maps[chosen] >= max(maps.values()) - WORTHWHILE


def test_the_values_used_are_recorded_and_give_the_same_fit(tmp_path):
    views, labels = wide_classes(1)
    model = GMLDA(dim=2).fit(views, labels)
    assert model.effective_params_.keys() == {"ridge", "alpha"} and model.dim == 2
    assert model.ridge == model.effective_params_["ridge"] != 1e-4
    again = GMLDA(dim=2, **model.effective_params_)
    assert np.allclose(fitted_cosines(again, views, labels), cosines(model.transform(views)))
    save_model(model, tmp_path / "model.h5")
    assert load_model(tmp_path / "model.h5").ridge == model.ridge


def test_a_fit_leaves_the_parameters_open_for_the_next():
    model = DLFH(max_iter=2).fit(*wide_classes(1))
    first = model.penalty
    assert clone(model).get_params()["penalty"] is None
    assert model.fit(*wide_classes(1e3)).penalty == pytest.approx(1e6 * first)


def test_a_given_penalty_leaves_the_other_parameters_at_their_fixed_values():
    model = GMLDA(ridge=1e-4).fit(*sample(widths=(30, 30)))
    assert (model.dim, model.alpha, model.effective_params_) == (20, 100, {})
    assert model.get_params() == {"dim": 20, "alpha": 100, "mu": 1, "ridge": 1e-4}


def test_without_labels_partners_choose_and_a_chosen_dim_is_capped_silently():
    shared = np.random.default_rng(0).normal(size=(100, 8))
    model = CCA().fit([shared, shared + np.random.default_rng(1).normal(size=(100, 8))])
    assert (model.dim, model.notes_) == (8, [])


def test_a_class_attribute_in_place_of_a_parameter_is_refused():
    with pytest.raises(ValueError, match="ridge: a class attribute"):
        type("Mine", (CCA,), {"ridge": 0.1})().fit(sample()[0])


def test_too_few_items_leave_the_choice_to_the_scale():
    views, labels = wide_classes(1e3)
    assert DLFH(max_iter=2).fit([view[:30] for view in views], labels[:30]).penalty == 1e8


def with_a_class_of_one_item():
    """The fold that holds that item out has one class left, from which nothing can be learnt."""
    return sample(size=60)[0], (np.arange(60) == 0).astype(int)


def test_a_search_in_which_every_candidate_fails_chooses_nothing():
    with pytest.raises(ValueError, match=r"no value of penalty .* learnt.* Give penalty"):
        DLFH(max_iter=2).fit(*with_a_class_of_one_item())
    assert DLFH(max_iter=2, penalty=1).fit(*with_a_class_of_one_item()).chosen_params() == {}


def test_the_search_is_not_blamed_for_a_fit_that_fails_on_all_rows():
    with pytest.raises(ValueError, match="nothing can be learnt") as refusal:
        DLFH(max_iter=2).fit(sample(size=60)[0], np.ones(60))
    assert "penalty" not in str(refusal.value)


def test_a_huge_column_is_refused_where_no_fold_can_show_it_harmless():
    views, labels = with_a_class_of_one_item()
    with pytest.raises(ValueError, match="far larger scale"):
        DLFH(max_iter=2, penalty=1).fit([views[0], views[1] * [1e6, *[1] * 7]], labels)


@given(items=st.integers(50, 400), copies=st.integers(1, 3), most=st.sampled_from([None, 30]))
def test_no_held_out_item_has_a_row_among_the_fitted(items, copies, most):
    groups = np.random.default_rng(items).permutation(np.repeat(np.arange(items), copies))
    data = TrainingSet.from_arrays([groups[:, None]], np.ones((len(groups), 1), np.uint8), groups)
    held_so_far = set()
    for fold in held_out_folds(data, Effort(items=most)):
        held, fitted = set(fold.queries.views[0][:, 0]), set(fold.training.views[0][:][:, 0])
        assert len(held) == len(fold.queries.rows) == items // 5 and not held & (
            fitted | held_so_far
        )
        assert fold.training.size == copies * (most or items - len(held))
        searched = fold.gallery.views[0][:, 0]
        assert sorted(searched) == sorted(fitted)
        assert np.array_equal(groups[fold.fitted_rows[fold.gallery.rows]], searched)
        held_so_far |= held


@pytest.mark.parametrize(
    ("grid", "value", "upward", "expected"),
    [
        ((5, 10, 15, 20), 10, False, [5, 3, 2, 1]),
        ((5, 10, 15, 20), 15, True, [20, 30, 45, 68]),
        ((1e-4, 1e-2, 1.0), 1.0, False, [0.1, 0.01, 1e-3, 1e-4]),
        ((0.0, 2.0, 4.0), 4.0, False, [2, 0]),
        ((0.0, 2.0, 4.0), 0.0, True, [2, 4, 8, 16]),
        (("a", "b"), "a", True, ["b"]),
    ],
)
def test_steps_follow_the_grid_and_go_past_its_end(grid, value, upward, expected):
    assert list(Choice(value, grid, value).beyond(value, upward))[:4] == expected


@given(x=st.integers(-6, 6), y=st.integers(-6, 6))
def test_a_climb_reaches_the_top_of_a_hill(x, y):
    def height(point):
        return -abs(np.log10(point["x"]) - x) - abs(np.log10(point["y"]) - y)

    choices = dict.fromkeys("xy", Choice(1.0, DECADES, 1.0))
    assert climb({"x": 1.0, "y": 1.0}, choices, height) == pytest.approx({"x": 10**x, "y": 10**y})


def test_only_a_patient_climb_crosses_a_plateau():
    def climbed(patience):
        choices = {"x": Choice(1.0, DECADES, 1.0)}
        return climb({"x": 1.0}, choices, lambda point: point["x"] == 1000, patience)["x"]

    assert (climbed(0), climbed(2)) == (1, 1000)


def with_a_huge_column():
    (image, text), labels = sample(size=200)
    noise = np.random.default_rng(1).normal(0, 1e6, (200, 1))
    return {"image": image, "text": np.hstack([text, noise])}, labels


@pytest.mark.parametrize("model", [CCA(ridge=1), PLS(dim=4), SCSL(ridge=1)], ids=repr)
def test_a_column_that_drowns_the_others_is_refused(model):
    with pytest.raises(ValueError, match=r"column 9 of view text .* standardize"):
        model.fit(*with_a_huge_column())


@pytest.mark.parametrize("model", [Regression(), Regression(ridge=0)], ids=repr)
def test_a_huge_column_that_does_no_harm_is_not(model):
    views, labels = with_a_huge_column()
    clean = map_on_new_items(Regression(), *sample(size=200), train=140)
    assert map_on_new_items(model, list(views.values()), labels, 140) > clean - 0.02


@pytest.mark.parametrize(
    "name",
    ["pls", "blm", "cca-3v", "gmlda", "gmmfa", "mvda", "cdfe", "ml-cca", "lcfs", "jfssl", "scsm"],
)
def test_a_wide_view_is_solved_in_its_span_as_on_its_features(name, monkeypatch):
    views, labels = sample(size=70, widths=(55, 9))
    train, model = [view[:40] for view in views], quick(method_class(name), ridge=0.5)
    found = cosines(model.fit(train, labels[:40]).transform(views))
    monkeypatch.setattr(View, "is_wide", False)
    assert np.allclose(found, cosines(model.fit(train, labels[:40]).transform(views)), atol=1e-5)


def test_an_embedding_that_depends_on_the_role_needs_one():
    views, labels = sample()
    model = quick(PPR).fit(views, labels)
    with pytest.raises(ValueError, match='role="query"'):
        model.transform_view(0, views[0])
    queries, gallery = model.transform(views)
    assert np.array_equal(queries, model.transform_view(0, views[0], "query"))
    assert np.array_equal(gallery, model.transform_view(1, views[1], "gallery"))
    learnt = fixed(DLFH, max_iter=1, database="learnt").fit(views, labels)
    assert learnt.transform_view(0, views[0]).shape == (90, 32)
