from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from scsl_cli import CCA, load_model, mean_average_precision
from scsl_cli.experiments.tuning import Scoreboard
from scsl_cli.methods.model_files import read_model
from scsl_cli.methods.parameters import combinations, drawn_combinations
from scsl_cli.methods.registry import METHOD_NAMES, method_class
from scsl_cli.methods.subspace.base import ClassicalMethod
from tests.support.projects import write_project

RIDGES = [0.01, 1, 100]


def literal_score(arrays, ridge, rule):
    """Everything is fitted again inside each fold, by scikit-learn."""
    views, labels, scores = [arrays["x_train"], arrays["t_train"]], arrays["y_train"], []
    for kept, held in KFold(5, shuffle=True, random_state=0).split(labels):
        views_now = [
            make_pipeline(StandardScaler(), PCA(6)).fit(v[kept]).transform(v) for v in views
        ]
        model = CCA(ridge=ridge, dim=3).fit([view[kept] for view in views_now])
        a, b = model.transform([view[held] for view in views_now])
        scores += [
            mean_average_precision(*pair, labels[held], labels[held], rule)
            for pair in ((a, b), (b, a))
        ]
    return np.mean(scores)


@pytest.mark.parametrize("rule", ["any", "exact"])
def test_equals_a_literal_cross_validation_under_the_runs_rule(scsl, folder, rule):
    row = {"ridge": {"grid": RIDGES}, "dim": 3, "preprocess": ["standardize", {"pca": 6}]}
    arrays = write_project(methods={"cca": row}, evaluation={"relevance": rule})
    expected = [literal_score(arrays, ridge, rule) for ridge in RIDGES]
    assert f"cca     ridge {RIDGES[np.argmax(expected)]}\n" in scsl("train -c run.yaml").out
    candidates = read_model(folder / "runs/run/models/cca.h5")[1]["candidates"]
    assert [candidate["map"] for candidate in candidates] == pytest.approx(expected)


def test_the_test_split_changes_neither_the_choice_nor_the_model(scsl):
    row = {"tune": True, "preprocess": ["standardize", {"pca": 0.9}]}
    arrays, found = write_project(methods={"scsl": row, "ppr": {}}), []
    for change in (
        {},
        {"x_test": 9 * arrays["x_test"][::-1] + 4, "y_test": arrays["y_test"][:, ::-1]},
    ):
        np.savez("f.npz", **arrays | change)
        for name, row in scsl.rows("train -c run.yaml").items():
            model = load_model(f"runs/run/models/{name}.h5")
            found.append(
                (row["params"], model.transform_view(0, arrays["x_train"], "query").tolist())
            )
    assert found[:2] == found[2:]


CLASSICAL = [n for n in METHOD_NAMES if issubclass(method_class(n), ClassicalMethod)]


@pytest.mark.parametrize("name", [name for name in CLASSICAL if method_class(name).trains])
def test_every_grid_runs_when_a_label_is_missing_from_a_fold(scsl, name):
    arrays = write_project(methods={name: {"tune": True}}, tuning={"folds": 2})
    arrays["y_train"][:, 4] = np.arange(100) == 7
    np.savez("f.npz", **arrays)
    row = scsl.rows("train -c run.yaml")[name]
    assert row["tuned"].items() <= row["params"].items()
    assert load_model(f"runs/run/models/{name}.h5").transform_view(0, arrays["x_test"]).shape[
        1
    ] <= row["params"].get("dim", 99)
    assert not any("failed" in note for note in row["notes"])


def candidates(metric="map"):
    return [found[metric] for found in read_model(Path("runs/run/models/cca.h5"))[1]["candidates"]]


@pytest.mark.parametrize("gallery", ["test", "train"])
def test_one_held_out_share_is_searched_as_the_run_searches(scsl, gallery):
    row = {"ridge": {"grid": RIDGES}, "dim": 3, "tune": {"holdout": 0.3}}
    arrays = write_project(methods={"cca": row}, evaluation={"gallery": gallery})
    assert scsl.rows("train -c run.yaml")["cca"]["tuning"].startswith("a held-out 30%")
    views, labels = [arrays["x_train"], arrays["t_train"]], arrays["y_train"]
    held = np.random.default_rng(0).permutation(100)[:30]
    kept = np.setdiff1d(range(100), held)
    searched, expected = held if gallery == "test" else kept, []
    for ridge in RIDGES:
        a, b = CCA(ridge=ridge, dim=3).fit([view[kept] for view in views]).transform(views)
        both = [
            mean_average_precision(asking[held], other[searched], labels[held], labels[searched])
            for asking, other in ((a, b), (b, a))
        ]
        expected.append(np.mean(both))
    assert candidates() == pytest.approx(expected)


def test_a_depth_past_the_fold_is_scaled_to_it(scsl):
    write_project(
        methods={"cca": {"ridge": {"grid": RIDGES}}}, evaluation={"metrics": "precision@25"}
    )
    assert "tuned by precision@10 for precision@25" in scsl("train -c run.yaml").out
    assert len(set(candidates("precision@10"))) == 3


def test_ties_edges_caps_and_every_repeats_choice_are_said(scsl):
    write_project(methods={"scsl": {"dim": {"grid": [10, 20]}, "ridge": 1}}, repeats=2)
    row = scsl.rows("train -c run.yaml")["scsl"]
    assert row["tuned_runs"] == [{"dim": 5}] * 2 and "2 candidates tie" in " ".join(row["notes"])
    assert (
        "edge of the grid: dim 4" in scsl("train -c run.yaml --set methods.scsl.dim.grid=1,2,4").out
    )


def test_no_tie_is_said_once_a_value_past_the_grid_has_won(scsl, monkeypatch):
    monkeypatch.setattr(Scoreboard, "value", lambda _, point: float(point["ridge"] < 0.01))
    write_project(methods={"regression": {"tune": True}})
    row = scsl.rows("train -c run.yaml")["regression"]
    assert row["tuned"]["ridge"] < 0.01 and row["notes"] == []


def test_a_rank_is_tuned_downwards(scsl):
    write_project(
        methods={"cca": {"dim": {"grid": [1, 4]}, "ridge": 1}}, evaluation={"metrics": "mean-rank"}
    )
    tuned = scsl.rows("train -c run.yaml")["cca"]["tuned"]["dim"]
    assert tuned == [1, 4][np.argmin(candidates("mean-rank"))]


# Trials

FIFTEEN = {"dim": {"grid": [2, 3, 4]}, "ridge": {"grid": [0.01, 0.1, 1, 10, 100]}}


def tried(name="cca"):
    return read_model(Path(f"runs/run/models/{name}.h5"))[1]["candidates"]


def test_trials_are_seeded_draws_that_score_as_in_the_whole_grid(scsl):
    write_project(methods={"cca": FIFTEEN}, tuning={"holdout": 0.3})
    scsl("train -c run.yaml")
    whole = tried()
    row = scsl.rows("train -c run.yaml --set methods.cca.tune.trials=4")["cca"]
    drawn = tried()
    assert len(drawn) == 4 and drawn == [candidate for candidate in whole if candidate in drawn]
    assert row["tuned"] == max(drawn, key=lambda candidate: candidate["map"])["params"]
    assert (
        row["tuning"]
        == "a held-out 30% of the training items, over 4 of the grid's 15 points at random"
    )
    assert scsl.rows("eval -c runs/run/config.yaml")["cca"]["map"] == row["map"]
    scsl("train -c run.yaml --set tuning.trials=4 --fresh")
    assert tried() == drawn
    scsl("train -c run.yaml --set tuning.trials=4 --set seed=1")
    assert [c["params"] for c in tried()] != [c["params"] for c in drawn]
    assert "random" not in scsl.rows("train -c run.yaml --set tuning.trials=15")["cca"]["tuning"]


def test_trials_never_go_past_the_edge_of_a_built_in_grid(scsl):
    write_project(methods={"cca": {"dim": 3, "tune": {"trials": 1, "folds": 2}}}, seed=7)
    assert "edge of the grid: ridge" in scsl("train -c run.yaml").out
    assert len(tried()) == 1


def test_trials_draw_from_a_grid_that_is_too_large_to_try(scsl):
    grids = {name: {"grid": list(range(1, 31))} for name in ("dim", "ridge", "power")}
    write_project(methods={"cca": grids})
    assert "27,000 candidates" in scsl.error("train -c run.yaml")
    scsl("train -c run.yaml --set tuning.trials=2")
    assert len(tried()) == 2
    assert "trials" in scsl.error("train -c run.yaml --set methods.cca.tune.trials=0")


@given(st.lists(st.integers(1, 5), min_size=1, max_size=4), st.integers(1, 40), st.integers(0, 99))
def test_draws_are_distinct_points_in_order_and_more_trials_keep_them(sizes, count, seed):
    grids = {f"p{index}": range(size) for index, size in enumerate(sizes)}
    every, drawn = combinations(grids), drawn_combinations(grids, count, seed)
    assert drawn == [point for point in every if point in drawn]
    assert len(drawn) == min(count, len(every))
    assert all(point in drawn_combinations(grids, count + 1, seed) for point in drawn)


def test_a_sample_of_a_large_fold_queries_all_of_it(scsl, monkeypatch):
    monkeypatch.setattr("scsl_cli.experiments.tuning.MOST_QUERIES", 40)
    arrays = write_project(methods={"cca": {"ridge": {"grid": RIDGES}, "dim": 3}})
    for command in ("sweep dim --values 2,3 --on folds", "train"):
        said = scsl(command, "-c run.yaml").out
        assert "a sample of 8 held-out items were the queries in each fold" in said
    views, labels, scores = [arrays["x_train"], arrays["t_train"]], arrays["y_train"], []
    for kept, held in KFold(5, shuffle=True, random_state=0).split(labels):
        asking = held[np.random.default_rng(0).permutation(20) < 8]
        a, b = CCA(ridge=RIDGES[0], dim=3).fit([view[kept] for view in views]).transform(views)
        scores += [
            mean_average_precision(x[asking], y[held], labels[asking], labels[held])
            for x, y in ((a, b), (b, a))
        ]
    assert candidates()[0] == pytest.approx(np.mean(scores))
