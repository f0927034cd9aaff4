"""Learnt codes under `row_share`: the gallery is the rows trained on, in every command."""

import csv
import io
from pathlib import Path

import numpy as np
import pytest

from scsl_cli import load_model, mean_average_precision, run
from tests.support.projects import GIVEN, block, write_config, write_project

TRAIN = "train -c run.yaml"
LEMON = {"bits": 8, "chunk": 20, "penalty": 1, "database": "learnt"}
STREAM = {"training": {"row_share": {"each": [0.4, 0.7, 1]}}, "evaluation": {"gallery": "train"}}


def used_rows(scsl, share):
    scsl(f"prepare -c run --set training.row_share={share} --export used.npz")
    return [int(name.split("-")[-1]) for name in np.load("used.npz")["train_ids"].astype(str)]


def literal_map(arrays, share, rows):
    model = load_model(f"runs/run/models/lemon@row_share={share}.h5")
    queries = model.transform_view("text", arrays["t_test"])
    truth = arrays["y_test"], arrays["y_train"][rows]
    found = mean_average_precision(queries, model.training_codes_[0], *truth, "any", "hamming")
    return found, mean_average_precision(0 * queries, model.training_codes_[0], *truth)


def test_each_share_searches_its_own_rows_and_the_table_says_so(scsl):
    arrays = write_project(methods={"lemon": LEMON}, **STREAM)
    results, text = scsl.json(TRAIN), scsl(TRAIN).out
    assert [row.get("gallery_items") for row in results["results"]] == [40, 70, None]
    for share, row in zip((0.4, 0.7), results["results"], strict=False):
        expected, chance = literal_map(arrays, share, used_rows(scsl, share))
        assert row["map"]["text->image"] == pytest.approx(expected)
        assert row["chance_metrics"]["map"]["average"] == pytest.approx(chance)
        assert f"{row['gallery_items']} items at row_share = {share}" in text
        assert not row["p_values"]  # no two have the same gallery
    assert "the gallery is the rows trained on" in text
    assert [r["map"] for r in scsl.json("eval -c run")["results"]] == [
        r["map"] for r in results["results"]
    ]
    lines = csv.DictReader(io.StringIO(scsl(TRAIN, "--format csv").out))
    assert [line["gallery items"] for line in lines] == ["40", "70", "", "40", "70", ""]
    assert "40 items at row_share = 0.4" in scsl("sweep row_share -c run --values 0.4,1").out


def chance_lines(text):
    table = text.split("Recall@20 on run")[1].split("\n\n")[1]
    return [line.split() for line in table.splitlines() if line.startswith("chance")]


def test_each_gallery_has_its_own_chance_level(scsl):
    rows = {"lemon": LEMON, "alech": {"bits": 8, "penalty": 1, "database": "learnt"}}
    evaluation = {"gallery": "train", "metrics": ["recall@20"]}
    write_project(methods=rows | {"cca": GIVEN}, **STREAM | {"evaluation": evaluation})
    own, whole = ["chance", "(learnt)", "0.5000", "0.2857", "0.2000"], ["chance", *["0.2000"] * 3]
    assert chance_lines(scsl(TRAIN).out) == [own, whole]
    assert chance_lines(scsl(TRAIN, "-m lemon,alech").out) == [own]
    swept = scsl("sweep row_share -c run -m lemon --values 0.4,1").out
    assert chance_lines(swept) == [["chance", "(learnt)", "0.4", *["0.5000"] * 3], whole]


def test_curves_end_within_the_gallery_and_have_its_chance_level(scsl):
    write_project(
        methods={"lemon": LEMON}, training={"row_share": 0.3}, evaluation={"gallery": "train"}
    )
    scsl("report -c run --set figures.draw=precision-scope")
    path = Path("runs/run/report/precision-scope.csv")
    lines = list(csv.reader(io.StringIO(path.read_text())))[1:]
    (row,) = scsl.json("eval -c run --set evaluation.metrics=precision@5")["results"]
    assert max(float(line[2]) for line in lines) <= 30
    levels = [float(line[3]) for line in lines if line[1] == "chance"]
    assert levels[0] == pytest.approx(row["chance_metrics"]["precision@5"]["average"])


@pytest.mark.parametrize("key", ["row_share", "label_share", "paired_share"])
def test_shares_are_not_compared_on_folds_of_other_sizes(scsl, project, key):
    assert f"{key} changes the items" in scsl.error(f"sweep {key} -c run --on folds")


def test_rows_that_encode_the_gallery_still_search_all_of_it(scsl):
    arrays = write_project(methods={"lemon": LEMON | {"database": "view"}}, **STREAM)
    row = scsl.json(TRAIN)["results"][0]
    model = load_model("runs/run/models/lemon@row_share=0.4.h5")
    sides = model.transform([arrays["x_test"], arrays["t_train"]])
    expected = mean_average_precision(*sides, arrays["y_test"], arrays["y_train"], "any", "hamming")
    assert row["map"]["image->text"] == expected and "gallery_items" not in row


def test_a_gallery_of_the_training_items_in_another_order_narrows_alike(scsl):
    arrays = write_project(methods={"lemon": LEMON}, **STREAM)
    expected = [row["map"] for row in scsl.json(TRAIN)["results"]]
    np.savez("g.npz", **{f"{key}_gallery": arrays[f"{key}_train"][::-1] for key in "xty"})
    blocks = {"train": block("train"), "test": block("test"), "gallery": block("gallery", "g.npz")}
    write_config(
        {"kind": "arrays", **blocks}, methods={"lemon": LEMON}, training=STREAM["training"]
    )
    found = [row["map"] for row in scsl.json(TRAIN)["results"]]
    assert found == [pytest.approx(each) for each in expected]


def test_search_embed_and_trec_have_the_same_gallery(scsl):
    write_project(methods={"lemon": LEMON}, **STREAM)
    rows, row = used_rows(scsl, 0.4), "-m lemon@row_share=0.4"
    scsl(TRAIN)
    hits = scsl.json("search -c run --item test-3 -k 100", row)["results"]
    assert sorted(int(hit["id"]) for hit in hits) == rows
    scsl("embed -c run --output out.npz", row)
    written = np.load("out.npz")
    assert written["train_ids"].tolist() == [f"train-{index}" for index in rows]
    model = load_model("runs/run/models/lemon@row_share=0.4.h5")
    assert np.array_equal(written["train_image"], model.training_codes_[0])
    scsl("eval -c run --trec trec")

    def items(name):
        return {int(line.split()[2]) for line in Path("trec", name).read_text().splitlines()}

    assert items("lemon@row_share=0.4.image-to-text.qrels") == set(rows)
    assert len(items("image-to-text.qrels")) == 100


def test_queries_whose_class_has_not_arrived_are_counted_and_move_no_other_rows_interval(scsl):
    rows = {"lemon": LEMON | {"bits": 2}, "cca": {"dim": 2, "ridge": 1}}
    evaluation = {"gallery": "train", "relevance": "exact"}
    arrays = write_project(methods=rows, training={"row_share": 0.1}, evaluation=evaluation)
    found, sets = scsl.rows(TRAIN), set(map(bytes, arrays["y_train"][used_rows(scsl, 0.1)]))
    lacking = sum(bytes(labels) not in sets for labels in arrays["y_test"])
    assert f"{lacking} queries have no relevant item among its rows" in found["lemon"]["notes"][0]
    assert found["cca"]["intervals"] == scsl.rows(TRAIN, "-m cca")["cca"]["intervals"]


class Labels:
    """Its training codes are the labels themselves."""

    similarity = "dot"

    def fit(self, views, labels):
        self.labels = labels

    def transform_view(self, view, rows):
        return rows[:, :5]

    def training_codes(self, view):
        return self.labels


def test_a_users_class_joins_the_stream(scsl):
    arrays = write_project(training={"row_share": 0.4}, evaluation={"gallery": "train"})
    methods = {"mine": {"method": Labels, "database": "learnt"}}
    (row,) = run("run.yaml", {"methods": methods}).to_dict()["results"]
    labels = arrays["y_train"][used_rows(scsl, 0.4)]
    sides = arrays["x_test"][:, :5], labels * 1.0
    expected = mean_average_precision(*sides, arrays["y_test"], labels, "any", "dot")
    assert (row["gallery_items"], row["map"]["image->text"]) == (40, pytest.approx(expected))
