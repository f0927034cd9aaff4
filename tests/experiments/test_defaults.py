"""What a run does with the parameters that a row leaves to the data."""

import numpy as np
import pytest

from scsl_cli import CMFH, GMLDA, Regression, run
from scsl_cli.methods import adaptive
from scsl_cli.methods.model_files import read_model
from tests.support.projects import load_config, write_arrays_config, write_config, write_project


def test_the_chosen_values_are_recorded_and_the_test_split_has_no_say(scsl):
    arrays = write_project(methods={"gmlda": {"dim": 3}, "cca": {"ridge": 1, "dim": 3}})
    first = scsl.rows("train -c run.yaml")
    assert first["gmlda"]["chosen"].keys() == {"ridge", "alpha"} and "chosen" not in first["cca"]
    assert first["gmlda"]["params"].items() >= first["gmlda"]["chosen"].items()
    np.savez("f.npz", **arrays | {"x_test": 9 * arrays["x_test"][::-1] + 4})
    second = scsl.rows("train -c run.yaml")["gmlda"]
    assert second["chosen"] == first["gmlda"]["chosen"] and second["map"] != first["gmlda"]["map"]


def test_a_run_chooses_as_python_does(scsl):
    arrays = write_project(methods=["regression"])
    model = Regression().fit([arrays["x_train"], arrays["t_train"]], arrays["y_train"])
    assert scsl.rows("train -c run.yaml")["regression"]["chosen"] == {"ridge": model.ridge}


def test_the_runs_rule_chooses_and_so_another_rule_fits_again(scsl):
    """Two dimensions tell the classes, and ten more tell only an item's partner."""
    random, labels = np.random.default_rng(0), np.arange(200) % 3
    shared = np.hstack(
        [12 * np.eye(3)[labels] + random.normal(0, 3, (200, 3)), random.normal(0, 3, (200, 10))]
    )
    np.savez("f.npz", a=shared, b=shared + random.normal(0, 1, shared.shape), y=labels)
    write_arrays_config("f.npz:a", "f.npz:b", "f.npz:y")
    train = "train -c run.yaml --set methods=[pls] --set evaluation.relevance="
    dims = [scsl.rows(train + rule)["pls"]["chosen"]["dim"] for rule in ("any", "pair")]
    assert dims[0] <= 3 and dims[1] >= 10
    scored = scsl.rows("eval -c run.yaml --set evaluation.relevance=any")["pls"]
    assert scored["notes"] == ["it was fitted for the relevance rule pair"]


@pytest.mark.parametrize("method", ["regression", "cca"])
def test_no_row_chooses_by_the_true_labels(scsl, monkeypatch, method):
    arrays = write_project(methods=[method], training={"label_noise": 1})
    seen = []
    monkeypatch.setattr(
        adaptive, "mean_map", lambda *given: seen.append(given[3].query_labels) or 0.5
    )
    scsl("train -c run.yaml")
    first_fold = np.sort(np.random.default_rng(0).permutation(100)[:20])
    assert (seen[0] != arrays["y_train"][first_fold]).any(axis=1).all()


def test_the_protocol_and_the_table_say_what_was_chosen(scsl, folder):
    write_project(methods={"cca": {"dim": 3}}, training={"label_noise": 0.2}, figures={"draw": []})
    assert "Chosen values on run" in scsl("report -c run.yaml").out
    protocol = " ".join((folder / "runs/run/report/protocol.tex").read_text().split())
    assert "held-out training items, we choose ridge for CCA" in protocol
    assert "Parameters are chosen on training items as the study has them" in protocol
    assert "no search" not in protocol
    assert "makes no search" in scsl("report -c run.yaml --set training.row_share=0.4").out
    assert "makes no search" in " ".join(
        (folder / "runs/run/report/protocol.tex").read_text().split()
    )


def test_a_subclass_with_a_given_penalty_shows_the_fixed_values(folder):
    write_project()
    row = {"method": type("Mine", (GMLDA,), {}), "ridge": 1, "dim": 3}
    (result,) = run("run.yaml", {"methods": {"mine": row}}).to_dict()["results"]
    assert result["params"]["alpha"] == 100 and "chosen" not in result


def test_untrained_codes_of_0_and_1_keep_their_zeros(scsl):
    codes = np.eye(4)[np.arange(40) % 4]
    noisy = np.hstack([codes, codes]) * (np.random.default_rng(0).random((2, 40, 8)) < 0.7)
    np.savez("f.npz", a=noisy[0], b=noisy[1], y=np.arange(40) % 4)
    block = {"views": {"image": "f.npz:a", "text": "f.npz:b"}, "labels": "f.npz:y"}
    write_config({"kind": "arrays", "test": block}, methods={"identity": {"binarize": "sign"}})
    assert scsl.maps("train -c run.yaml")["identity"]["average"] > 0.6


@pytest.mark.parametrize(("scale", "step"), [(1e4, "l2"), (1e4, "pca"), (40, "pca")])
def test_preprocessing_does_not_hide_a_huge_column(scsl, scale, step):
    arrays = write_project(methods={"cca": {"ridge": 1, "dim": 4}}, preprocess=[step])
    for split in ("x_train", "x_test"):
        arrays[split][:, 2] = np.random.default_rng(0).normal(0, scale, len(arrays[split]))
    np.savez("f.npz", **arrays)
    assert "column 3 of view image" in scsl("train -c run.yaml", status=2).err
    scsl("train -c run.yaml", ["--set", f"preprocess=[standardize, {step}]"])


@pytest.mark.parametrize("database", ["view", "fused", "learnt"])
def test_the_search_follows_a_gallery_of_training_items(scsl, monkeypatch, database):
    write_project(methods={"cmfh": {"bits": 4, "max_iter": 1, "database": database}})
    embed, modes, sizes = CMFH.embed, set(), set()

    def watched(model, items, view, role):
        modes.add((len(items.ids), role))
        return embed(model, items, view, role)

    monkeypatch.setattr(CMFH, "embed", watched)
    monkeypatch.setattr(adaptive, "mean_map", lambda *given: sizes.add(len(given[1][0])) or 0.5)
    scsl("train -c run.yaml --set evaluation.gallery=train")
    assert sizes == {80} and ((80, "gallery") in modes) == (database != "view")


def test_the_length_of_a_code_is_never_chosen(scsl):
    write_project(methods={"cca": {"binarize": "sign"}})
    row = scsl.rows("train -c run.yaml")["cca"]
    assert row["chosen"].keys() == {"ridge"} and "dim 20 is capped at 8" in row["notes"][0]


def test_tuning_goes_past_the_edge_of_a_built_in_grid_but_not_of_a_written_one(scsl):
    random, labels = np.random.default_rng(0), np.arange(120) % 2
    shared = np.hstack([random.normal(20 * labels[:, None], 6), random.normal(0, 9, (120, 24))])
    np.savez("f.npz", a=shared, b=shared + random.normal(0, 1, shared.shape), y=labels)
    write_arrays_config("f.npz:a", "f.npz:b", "f.npz:y")
    rows = "methods={pls: {tune: true}, own: {method: pls, dim: {grid: [5, 10, 15, 20]}}}"
    found = scsl.rows("train -c run.yaml", ["--set", rows])
    assert found["pls"]["tuned"]["dim"] < 5 and found["pls"]["notes"] == []
    assert found["own"]["notes"] == ["tuned to the edge of the grid: dim 5"]


def test_a_built_in_grid_reaches_the_scale_of_the_features(scsl, folder):
    arrays = write_project(methods={"cvh": {"tune": True, "bits": 4}})
    np.savez("f.npz", **{k: v if k[0] == "y" else 1e4 * v for k, v in arrays.items()})
    scsl("train -c run.yaml")
    tried = read_model(folder / "runs/run/models/cvh.h5")[1]["candidates"]
    assert 1e10 in [candidate["params"]["penalty"] for candidate in tried]


@pytest.mark.parametrize("name", ["voc", "voc-public", "nuswide", "wiki", "images", "demo"])
def test_a_packaged_config_tunes_scsl_as_it_does_the_baselines(name):
    rows = load_config(name).methods
    assert rows["scsl"].tune == rows["cca"].tune
    assert not rows["scsl"].params.keys() & {"alpha", "ridge", "gamma"}


FUSED = {"cmfh": {"bits": 16, "gamma": 0.01, "database": "fused"}}


def noise(**sizes):
    """Writes splits of two independent views and random classes, and returns their blocks."""
    random, blocks = np.random.default_rng(0), {}
    for split, size in sizes.items():
        a, b = random.normal(size=(2, size, 8))
        np.savez(f"{split}.npz", a=a, b=b, y=random.integers(20, size=size))
        views = {"image": f"{split}.npz:a", "text": f"{split}.npz:b"}
        blocks[split] = {"views": views, "labels": f"{split}.npz:y"}
    return blocks


@pytest.mark.parametrize("gallery", ["test", "gallery"])
def test_a_fused_gallery_that_holds_the_queries_is_refused(scsl, gallery):
    blocks = noise(train=60, test=30)
    source = {"kind": "arrays", **blocks, "gallery": blocks["test"]}
    write_config(source, methods=FUSED, evaluation={"gallery": gallery})
    assert "a code that was made from it" in scsl("train -c run.yaml", status=2).err
    scsl("train -c run.yaml --set evaluation.gallery=train")


def test_search_leaves_out_the_querys_own_fused_code(scsl):
    write_config(
        {"kind": "arrays", **noise(train=60, test=30)},
        methods=FUSED,
        evaluation={"gallery": "train"},
    )
    scsl("train -c run.yaml")
    hits = scsl.json("search -c run.yaml --item 3 --split test -k 30")["results"]
    assert len(hits) == 29 and "3" not in [hit["id"] for hit in hits]


def test_in_a_fold_no_query_searches_its_own_fused_code(scsl):
    write_config({"kind": "arrays", **noise(train=400, test=30, gallery=60)}, methods=FUSED)
    sweep = scsl.json("sweep gamma --values 0.01,0.1 --on folds -c run.yaml")
    assert sweep["results"][0]["map"]["average"] < sweep["chance"] + 0.05


def test_tuning_finds_the_ridge_under_which_a_huge_column_is_harmless(scsl):
    arrays = write_project(methods={"regression": {"tune": True}})
    clean = scsl.maps("train -c run.yaml")["regression"]["average"]
    for split in ("x_train", "x_test"):
        arrays[split][:, 2] *= 1e6
    np.savez("f.npz", **arrays)
    row = scsl.rows("train -c run.yaml")["regression"]
    assert row["map"]["average"] > clean - 0.02 and row["notes"] == []
