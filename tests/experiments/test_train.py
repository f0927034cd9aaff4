import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from scsl_cli import SCSL, load_model, mean_average_precision
from scsl_cli.methods.subspace.cca import CCA
from tests.support.projects import OPEN, block, write_config, write_project
from tests.support.samples import unit

pytestmark = pytest.mark.usefixtures("project")


def refuse(*_):
    raise FloatingPointError("broken")


def test_the_json_holds_what_the_python_api_gives(scsl, project):
    write_project(methods=OPEN)
    found = scsl.json("train -c run.yaml --set preprocess.image=l2")
    model = SCSL(dim=4).fit([unit(project["x_train"]), project["t_train"]], project["y_train"])
    a, b = model.transform([unit(project["x_test"]), project["t_test"]])
    there, back, chance = (
        mean_average_precision(*pair, project["y_test"], project["y_test"])
        for pair in ((a, b), (b, a), (0 * a, b))
    )
    row = found["results"][1]
    assert row["map"] == pytest.approx(
        {"image->text": there, "text->image": back, "average": (there + back) / 2}
    )
    assert (row["method"], row["status"], row["similarity"], row["params"]["dim"]) == (
        "scsl",
        "ok",
        "cosine",
        4,
    )
    assert row["seconds"].keys() == {"fit", "rank"}
    head = {
        "schema": 1,
        "relevance": "any",
        "ap": "full",
        "chance": pytest.approx(chance),
        "skipped_queries": 0,
    }
    assert {key: found[key] for key in head} == head
    assert json.loads(Path("runs/run/results.json").read_text()) == found
    assert load_model("runs/run/models/scsl.h5").transform_view(
        "image", project["x_test"]
    ) == pytest.approx(a)


def test_eval_gives_the_same_figures_without_a_fit_and_can_change_the_rule(scsl, monkeypatch):
    trained = scsl.maps("train -c run.yaml")
    exact = scsl.maps("train -c run.yaml --set output=other --set evaluation.relevance=exact")
    monkeypatch.setattr(SCSL, "learn", refuse)
    assert scsl.maps("eval -c run.yaml") == trained
    assert scsl.maps("eval -c runs/run/config.yaml") == trained
    assert scsl.maps("eval -c run.yaml --set evaluation.relevance=exact") == exact != trained


def test_eval_needs_a_model_of_this_dataset(scsl, project):
    assert "Run scsl train first" in scsl.error("eval -c run.yaml")
    scsl("train -c run.yaml")
    np.savez("f.npz", **project | {"x_train": -project["x_train"]})
    assert "trained on another dataset" in scsl.error("eval -c run.yaml")


def test_the_seed_decides_the_figures(scsl):
    command = "train -c run.yaml --fresh -m kcca --set methods.kcca.landmarks=20 --set"
    assert (
        scsl.maps(command, "seed=1") == scsl.maps(command, "seed=1") != scsl.maps(command, "seed=2")
    )


def test_a_failing_method_loses_no_other_and_finished_ones_are_reused(scsl, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(CCA, "learn", refuse)
        rows = scsl.rows("train -c run.yaml", status=1)
    assert (rows["cca"]["status"], rows["cca"]["error"]) == ("failed", "FloatingPointError: broken")
    monkeypatch.setattr(SCSL, "learn", refuse)
    assert scsl.maps("train -c run.yaml")["scsl"] == rows["scsl"]["map"]
    for change in (
        "--fresh",
        "--set methods.scsl.alpha=2",
        "--set preprocess=l2",
        "--set dataset.subset=multi-label",
    ):
        assert scsl.rows("train -c run.yaml", change, status=1)["scsl"]["status"] == "failed"


def test_capped_and_idle_parameters_get_a_note(scsl):
    outcome = scsl(
        "train -c run.yaml -m scsl -f json --set methods.scsl.dim=20 --set methods.scsl.gamma=1"
    )
    assert "capped at 5" in outcome.err and "gamma has no effect" in outcome.err
    assert json.loads(outcome.out)["results"][0]["params"]["dim"] == 5


def test_queries_with_no_relevant_item_are_counted(scsl, project):
    command = ["train", "-c", "run.yaml", "--set"]
    lone = int((project["y_test"].sum(axis=1) < 2).sum())
    assert (
        f"{lone} queries have no relevant item"
        in scsl(command, ["evaluation.relevance={shared: 2}"]).out
    )
    assert "no query has a relevant item" in scsl.error(
        command, ["evaluation.relevance={shared: 9}"]
    )


def test_queries_search_a_separate_gallery(scsl, project):
    write_config(
        {
            "kind": "arrays",
            "train": block("train"),
            "test": block("test"),
            "gallery": block("train"),
        }
    )
    found = scsl.maps("train -c run.yaml")["scsl"]["text->image"]
    gallery, queries = load_model("runs/run/models/scsl.h5").transform(
        [project["x_train"], project["t_test"]]
    )
    assert found == pytest.approx(
        mean_average_precision(queries, gallery, project["y_test"], project["y_train"])
    )


@pytest.mark.parametrize("vary", ["seed", "split"])
def test_repeats_give_a_mean_and_a_deviation(scsl, vary):
    options = f"-c run.yaml -m scsl --set repeats.count=3 --set repeats.vary={vary}"
    row = scsl.rows("train", options)["scsl"]
    runs = [run["average"] for run in row["runs"]]
    assert row["repeats"] == 3 and len(set(runs)) == (3 if vary == "split" else 1)
    assert [row["map"]["average"], row["std"]["average"]] == pytest.approx(
        [np.mean(runs), np.std(runs, ddof=1)]
    )
    assert (f"{np.mean(runs):.4f} ± " in scsl("eval", options).out) == (vary == "split")


def test_each_repeat_has_its_own_seed(scsl):
    command = "train -c run.yaml -m kcca --set methods.kcca.landmarks=20 --set"
    alone = [scsl.maps(command, f"seed={seed}")["kcca"] for seed in (7, 8, 9)]
    assert scsl.rows(command, "seed=7 --set repeats=3")["kcca"]["runs"] == alone
    assert len({run["average"] for run in alone}) == 3


def test_redrawn_splits_get_the_corrected_test(scsl):
    found = scsl.json("train -c run.yaml --set repeats.count=4 --set repeats.vary=split")
    cca, best = found["results"]
    raw = []
    for direction in cca["map"]:
        gaps = [a[direction] - b[direction] for a, b in zip(best["runs"], cca["runs"], strict=True)]
        t = np.mean(gaps) / np.sqrt((1 / 4 + 50 / 100) * np.var(gaps, ddof=1))
        raw.append(2 * stats.t.sf(t, 3))
    assert min(cca["p_values"]["map"].values()) == pytest.approx(3 * min(raw))
    assert "Nadeau and Bengio" in found["significance"] and not cca["intervals"]


def test_a_check_against_a_recorded_run(scsl):
    scsl("train -c run.yaml")
    command = "train -c run.yaml --against runs/run/results.json --check 1e-9"
    scsl(command, "--fresh")
    for _ in range(2):  # a failed check must not replace its own record
        assert "check failed: cca" in scsl(command, "--set methods.cca.dim=1", status=3).err
    assert "nothing to compare" in scsl("train -c run.yaml --check 0.1", status=2).err


def test_generated_data_says_so_and_overwrites_nothing(scsl, folder):
    write_project(published={"source": "A paper", "map": {"scsl": {"average": 0.3}}})
    scsl("train -c run.yaml")
    before = {path: path.read_bytes() for path in folder.rglob("*.*")}
    table = scsl("train -c run.yaml --synthetic").out
    assert "generated" in table and "100 training and 50 test" in table and "ublished" not in table
    assert before == {path: path.read_bytes() for path in before}


def test_three_views_give_six_directions(scsl):
    write_config({"kind": "synthetic", "train": 80, "test": 40, "views": {"c": 5, "a": 6, "b": 7}})
    rows = scsl.rows("train -c run.yaml -m scsl -m cca", status=1)
    assert list(rows["scsl"]["map"]) == ["c->a", "c->b", "a->c", "a->b", "b->c", "b->a", "average"]
    assert "made for two views" in rows["cca"]["error"]
