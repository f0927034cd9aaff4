"""Variants, studies, codes and the gallery."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scsl_cli import CCA, SCSL, load_model, mean_average_precision
from scsl_cli.config.choosing import with_methods
from scsl_cli.datasets.split import Split
from scsl_cli.experiments.studies import apply_study, usable_rows
from scsl_cli.experiments.trials import Study
from scsl_cli.methods.binarised import itq_rotation
from scsl_cli.methods.deep.base import DeepMethod
from scsl_cli.methods.registry import method_class
from tests.support.projects import GIVEN, OPEN, load_config, write_config, write_project

pytestmark = pytest.mark.usefixtures("project")
TRAIN = "train -c run.yaml"
BITS = {"bits": {"each": [4, 8]}}


def by_variant(found):
    return {(row["name"], *row.get("variant", {}).values()): row for row in found["results"]}


def test_each_value_is_a_full_row(scsl):
    write_project(methods={"cca": {"dim": {"each": [2, 3]}, "tune": True}}, repeats=2)
    rows = by_variant(scsl.json(TRAIN))
    fixed = scsl.rows(TRAIN, "--set methods.cca.dim=3 --set output=other")["cca"]
    assert (
        rows["cca", 3]["variant"] == {"dim": 3}
        and rows["cca", 2]["p_values"] | rows["cca", 3]["p_values"]
    )
    assert all(rows["cca", 3][key] == fixed[key] for key in ("map", "tuned_runs", "std"))
    assert load_model("runs/run/models/repeat-2/cca@dim=3.h5").dim == 3
    for command in (TRAIN, "eval -c run.yaml"):
        assert scsl.rows(command, "-m cca@dim=2")["cca"]["map"] == rows["cca", 2]["map"]
    assert "by cca@dim=3" in scsl("search -c run.yaml --item 1 -m cca@dim=3").out


def test_rows_compete_at_equal_bits_and_have_their_own_published_figures(scsl):
    published = {"map": {"cmfh@bits=8": {"average": 0.7}, "dch": {"average": 0.1}}}
    write_project(methods={"cmfh": BITS, "dch": BITS}, published=published)
    rows = by_variant(scsl.json(TRAIN))
    for bits in (4, 8):
        tested = ["average" in rows[n, bits]["p_values"].get("map", {}) for n in ("cmfh", "dch")]
        assert sorted(tested) == [False, True]
    assert [key for key, row in rows.items() if "published" in row] == [("cmfh", 8)]


def test_a_later_method_name_stays_free_for_a_row(scsl):
    write_project(methods={"batch": {"method": "cca", "dim": 2}})
    assert scsl.rows(TRAIN, "-m batch")["batch"]["method"] == "cca"


def test_all_adds_the_methods_that_can_run(scsl, monkeypatch):
    names = dict.fromkeys(["pls", "identity", "precomputed", "cca"])
    monkeypatch.setattr("scsl_cli.config.choosing.METHOD_NAMES", names)
    outcome = scsl(TRAIN, "-m all")
    assert "identity is left out" in outcome.err
    assert list(scsl.rows(TRAIN, "-m all")) == ["cca", "scsl", "pls"]


def test_the_families_divide_the_methods_among_them():
    config = load_config("demo", ["methods=[scsl]"])
    every = with_methods(config, ["all"]).methods
    subspace, hashing, deep = (
        {name: method_class(name) for name in with_methods(config, [family]).methods}
        for family in ("subspace", "Hashing", "deep")
    )
    assert sorted([*subspace, *hashing, *deep]) == sorted(every)
    assert set(deep) == {name for name in every if issubclass(method_class(name), DeepMethod)}
    assert {method.similarity for method in hashing.values()} == {"hamming"}
    assert "hamming" not in {method.similarity for method in subspace.values()}


def test_a_family_keeps_the_configs_own_rows_and_says_how_many_it_runs(scsl, monkeypatch):
    names = dict.fromkeys(["pls", "cvh", "scm-seq"])
    monkeypatch.setattr("scsl_cli.config.choosing.METHOD_NAMES", names)
    write_project(methods={"cca": GIVEN, "short": {"method": "cvh", "bits": 2}})
    notes = scsl(TRAIN, "-m all --format json").err.splitlines()
    assert notes.count(
        "note: --method all runs 5 methods on run. "
        "--method subspace runs 2, hashing runs 3, deep runs 0"
    )
    Path("all.json").write_text(Path("runs/run/results.json").read_text())
    assert list(scsl.rows("eval -c run -m subspace")) == ["cca", "pls"]
    assert "no saved model" in scsl.error("eval -c run -m deep")
    rows = scsl.rows(TRAIN, "-m hashing,cca")
    assert list(rows) == ["short", "cvh", "scm-seq", "cca"] and rows["short"]["params"]["bits"] == 2
    assert "runs 3 methods" in scsl(TRAIN, "-m hashing --check 0 --against all.json").err
    del names["scm-seq"]
    failed = scsl(TRAIN, "-m hashing --check 0 --against all.json", status=3)
    assert "scm-seq was recorded, and is missing" in failed.err
    assert "Did you mean hashing" in scsl.error(TRAIN, "-m hashng")


def test_a_sweep_leaves_out_what_a_family_adds_and_cannot_sweep(scsl, monkeypatch):
    names = dict.fromkeys(["cvh", "lemon", "ocmfh"])
    monkeypatch.setattr("scsl_cli.config.choosing.METHOD_NAMES", names)
    outcome = scsl("sweep chunk -c run -m hashing --values 20 --format json")
    assert "they lack chunk: cvh" in outcome.err and "lemon is left out: 32 bits" in outcome.err
    assert [row["name"] for row in json.loads(outcome.out)["results"]] == ["ocmfh"]
    assert "chunks is not a parameter" in scsl.error("sweep chunks -c run -m hashing")


def test_a_row_with_a_familys_name_is_that_row(scsl):
    write_project(methods={"deep": {"method": "cca", **GIVEN}, "scsl": GIVEN})
    assert list(scsl.rows(TRAIN, "-m deep")) == ["deep"]


def test_label_noise_changes_only_what_supervised_methods_learn(scsl, project):
    clean = scsl.json(TRAIN)
    noisy = scsl.json(TRAIN, "--set training.label_noise.each=0,0.6 --set evaluation.metrics=map")
    rows, (cca, scsl_row) = by_variant(noisy), clean["results"]
    assert rows["cca", 0.6]["map"] == cca["map"] and rows["scsl", 0]["map"] == scsl_row["map"]
    assert noisy["chance"] == clean["chance"]
    model, labels = load_model("runs/run/models/scsl@label_noise=0.6.h5"), project["y_test"]
    sides = model.transform([project["x_test"], project["t_test"]])
    with_true_labels = mean_average_precision(*sides, labels, labels)
    assert rows["scsl", 0.6]["map"]["image->text"] == with_true_labels
    assert with_true_labels < scsl_row["map"]["image->text"] - 0.01
    swept = scsl.json("sweep label_noise -c run.yaml --values 0.6")["results"]
    assert [row["map"] for row in swept] == [cca["map"], rows["scsl", 0.6]["map"]]


def test_rows_without_labels_still_serve_unsupervised_methods(scsl, project):
    write_project(methods=OPEN)
    scsl(TRAIN, "--set training.label_share=0.5 --set training.row_share=0.8")
    views, labels = [project["x_train"], project["t_train"]], project["y_train"]
    train = Split({"image": views[0]}, labels, np.arange(100))
    for method, count in ((CCA, 80), (SCSL, 40)):
        study = Study(label_share=0.5, row_share=0.8, labelled_only=method.supervised)
        studied = apply_study(train, study)
        used, origins = studied.select(usable_rows(studied.split, study))
        rows = origins["image"]
        expected = method(dim=4).fit([view[rows] for view in views], used.labels).transform(views)
        found = load_model(f"runs/run/models/{method.name}.h5").transform(views)
        assert len(rows) == count and found[0] == pytest.approx(expected[0], abs=1e-6)


@given(st.lists(st.integers(0, 3), min_size=4, max_size=40), st.floats(0, 1), st.integers(0, 9))
def test_noise_gives_exactly_its_share_another_training_rows_labels(classes, share, seed):
    labels = np.eye(5, dtype=np.uint8)[[*classes, 4]]
    train = Split({"image": np.eye(len(labels))}, labels.copy(), np.arange(len(labels)))
    noisy = apply_study(train, Study(label_noise=share, seed=seed)).split.labels
    assert (noisy != labels).any(axis=1).sum() == round(share * len(labels))
    assert set(map(bytes, noisy)) <= set(map(bytes, labels)) and (train.labels == labels).all()


def test_learnt_codes_need_the_training_rows_as_gallery(scsl, project):
    write_project(methods={"dch": {"bits": 8, "database": "learnt", "tune": True}})
    assert "evaluation.gallery: train" in scsl.error(TRAIN)
    row = scsl.rows(TRAIN, "--set evaluation.gallery=train")["dch"]
    model = load_model("runs/run/models/dch.h5")
    sides = model.transform_view("text", project["t_test"]), model.training_codes_[0]
    expected = mean_average_precision(
        *sides, project["y_test"], project["y_train"], "any", "hamming"
    )
    assert (row["database"], row["map"]["text->image"]) == ("learnt", expected)
    assert "learnt" in scsl.error(
        TRAIN, "--set evaluation.gallery=train --set training.label_share=0.5"
    )


def test_a_real_valued_method_becomes_codes(scsl, project):
    rows = {how: {"method": "cca", "bits": 4, "binarize": how} for how in ("sign", "itq")}
    write_project(methods=rows, evaluation={"metrics": ["map", "radius-precision@1"]})
    found = scsl.rows(TRAIN)
    views, labels = [project["x_test"], project["t_test"]], project["y_test"]
    real = CCA(dim=4).fit([project["x_train"], project["t_train"]]).transform(views)
    expected = mean_average_precision(real[0] > 0, real[1] > 0, labels, labels, "any", "hamming")
    assert found["sign"]["map"]["image->text"] == expected
    assert found["itq"]["metrics"] == scsl.rows("eval -c run.yaml")["itq"]["metrics"]

    scsl("embed -c run.yaml -m itq --split test --packed -o e.npz")
    assert np.load("e.npz")["test_text"].shape == (50, 1)
    own = {"image": "e.npz:test_image", "text": "e.npz:test_text"}
    write_project(
        methods={"mine": {"method": "precomputed", "views": own, "similarity": "hamming"}}
    )
    assert scsl.maps(TRAIN)["mine"] == found["itq"]["map"]


def test_itq_recovers_rotated_codes():
    random = np.random.default_rng(0)
    codes = random.choice([-1.0, 1.0], (500, 2))
    rotated = codes @ np.linalg.qr(random.normal(size=(2, 2))).Q
    assert np.abs(rotated @ itq_rotation(rotated, 0)) == pytest.approx(1)


def test_precomputed_embeddings_are_one_run_of_one_split(scsl, project):
    own = {"image": "e-{repeat}.npz:test_labels", "text": "e-{repeat}.npz:test_labels"}
    fixed = {view: reference.replace("{repeat}", "1") for view, reference in own.items()}
    redrawn = {"count": 3, "vary": "split"}
    ids = "e-{repeat}.npz:test_ids"
    write_project(
        methods={"mine": {"method": "precomputed", "views": own, "ids": ids}}, repeats=redrawn
    )
    scsl("prepare -c run.yaml --export e.npz")
    assert [run["average"] for run in scsl.rows(TRAIN)["mine"]["runs"]] == pytest.approx([1] * 3)
    write_project(methods={"mine": {"method": "precomputed", "views": fixed}}, repeats=redrawn)
    assert "needed for each split" in scsl.error(TRAIN)
    assert "std" not in scsl.rows(TRAIN, "--set repeats.vary=seed")["mine"]
    noisy = "--set repeats=1 --set training.label_noise=0.5"
    assert "learnt elsewhere" in scsl.error(TRAIN, noisy)
    Path("e-2.npz").replace("e-1.npz")
    assert "methods.mine: e-1.npz has changed" in scsl.error("eval -c run.yaml")


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("repeats=1000000", "less than or equal to 1000"),
        ("tuning.folds=1000000", "less than or equal to 100"),
        ("training.label_noise=2", "training.label_noise"),
        ("training.row_share=0.001", "leaves 0 of 100"),
        ("methods.scsl.dim.each=", "at least one value"),
        ("evaluation.gallery=gallery", "has no gallery items"),
    ],
)
def test_bad_settings(scsl, setting, message):
    assert message in scsl.error(TRAIN, "-m scsl --set", setting)


@pytest.mark.parametrize(
    ("key", "message"), [("grid", "100,000,000 cand"), ("each", "100,000,000 fits")]
)
def test_too_many_values_are_refused_before_they_are_expanded(scsl, key, message):
    values = {key: list(range(1, 101))}
    write_project(methods={"scsl": dict.fromkeys(["alpha", "ridge", "dim", "gamma"], values)})
    assert message in scsl.error(TRAIN)


def test_neither_another_database_mode_nor_a_tiny_test_split_is_tested(scsl):
    row = {"bits": 4, "max_iter": 2, "database": {"each": ["view", "fused"]}}
    write_project(methods={"cmfh": row}, evaluation={"gallery": "train"})
    assert not any(row["p_values"] for row in scsl.json(TRAIN)["results"])
    write_config({"kind": "synthetic", "train": 40, "test": 9}, name="tiny", methods=["cca", "pls"])
    assert not any(row["p_values"] for row in scsl.json(TRAIN)["results"])
