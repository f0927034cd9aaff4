"""Rankings and embeddings on their way out, and a user's own embeddings on their way in."""

from pathlib import Path

import h5py
import numpy as np
import pytest
import pytrec_eval

from scsl_cli import mean_average_precision
from tests.support.projects import block, write_config, write_project

pytestmark = pytest.mark.usefixtures("project")
TREC_NAMES = {
    "map": "map",
    "map@10": "map_cut_10",
    "precision@10": "P_10",
    "recall@10": "recall_10",
    "ndcg@10": "ndcg_cut_10",
}
OWN = {
    "method": "precomputed",
    "views": {"image": "e.npz:test_image", "text": "e.npz:test_text"},
    "ids": "e.npz:test_ids",
}


def trec_eval(row, direction, measures):
    stem = direction.replace("->", "-to-")
    qrels = pytrec_eval.parse_qrel(Path(f"trec/{stem}.qrels").read_text().splitlines())
    run = pytrec_eval.parse_run(Path(f"trec/{row}.{stem}.run").read_text().splitlines())
    return pytrec_eval.RelevanceEvaluator(qrels, set(measures)).evaluate(run)


@pytest.mark.parametrize("rule", ["any", "contains"])
def test_metrics_agree_with_trec_eval(scsl, rule):
    directions = ["image->text", "text->image", "image->image"]
    write_project(
        evaluation={
            "metrics": list(TREC_NAMES),
            "divisor": "relevant",
            "relevance": rule,
            "directions": directions,
        }
    )
    scsl("train -c run.yaml")
    row = scsl.rows("eval -c run.yaml --trec trec")["scsl"]
    for direction in directions:
        by_query = trec_eval("scsl", direction, TREC_NAMES.values())
        for ours, theirs in TREC_NAMES.items():
            expected = np.mean([figures[theirs] for figures in by_query.values()])
            assert (row["metrics"] | {"map": row["map"]})[ours][direction] == pytest.approx(
                expected, abs=1e-6
            )
        with h5py.File("runs/run/scores/scsl.h5") as file:
            kept = dict(zip(file["ids"][()].astype(str), file[f"{direction}/map"], strict=True))
        assert [kept[query] for query in by_query] == pytest.approx(
            [v["map"] for v in by_query.values()]
        )


def test_trec_eval_reads_tied_items_in_the_order_listed(scsl, project):
    write_project(methods={"mine": OWN})
    np.savez(
        "e.npz", test_image=np.ones((50, 2)), test_text=np.ones((50, 2)), test_ids=np.arange(50)
    )
    scsl("train -c run.yaml")
    scsl("eval -c run.yaml --trec trec --depth 20")
    lines = [line.split() for line in Path("trec/mine.image-to-text.run").read_text().splitlines()]
    assert len(lines) == 50 * 20
    for query, figures in trec_eval("mine", "image->text", ["P_5"]).items():
        listed = [int(line[2]) for line in lines if line[0] == query][:5]
        assert (
            figures["P_5"] == (project["y_test"][listed] @ project["y_test"][int(query)] > 0).mean()
        )


def test_per_label_map_is_the_mean_over_the_queries_with_the_label(scsl, project):
    found = scsl.rows("train -c run.yaml --set evaluation.metrics=per-label")["scsl"]["metrics"]
    saved, labels = np.load(scsl("embed -c run.yaml").out.strip()), project["y_test"]
    expected = [
        mean_average_precision(saved["test_image"][c], saved["test_text"], labels[c], labels)
        for c in labels.T > 0
    ]
    assert list(found["per-label"]["image->text"].values()) == pytest.approx(expected)


def test_own_embeddings_are_matched_by_id(scsl):
    write_project(methods={"scsl": {}, "mine": OWN})
    scsl("train -c run.yaml -m scsl")
    scsl("embed -c run.yaml -m scsl --split test -o e.npz")
    saved = {name: values[::-1] for name, values in np.load("e.npz").items()}
    np.savez("e.npz", **saved)
    found = scsl.maps("train -c run.yaml")
    assert found["mine"] == found["scsl"] == scsl.maps("eval -c run.yaml")["mine"]
    np.savez("e.npz", **{name: values[1:] for name, values in saved.items()})
    assert "lacks 1 of the test ids" in scsl.error("train -c run.yaml -m mine")
    np.savez("e.npz", **saved | {"test_text": np.nan * saved["test_text"]})
    assert scsl.error("train -c run.yaml -m mine").startswith(
        "error: mine: the gallery embeddings hold NaN"
    )


def test_hash_codes_made_from_the_exported_rows(scsl):
    write_project(methods={"mine": OWN | {"similarity": "hamming"}})
    scsl("prepare -c run.yaml --set dataset.subset=multi-label --export rows.npz")
    rows = np.load("rows.npz")
    a, b, labels = rows["test_image"][:, :8] > 1, rows["test_text"] > 1, rows["test_labels"]
    np.savez("e.npz", test_image=a, test_text=2 * b - 1, test_ids=rows["test_ids"])
    found = scsl.maps("train -c run.yaml --set dataset.subset=multi-label")["mine"]
    assert found["image->text"] == mean_average_precision(a, b, labels, labels, "any", "hamming")


@pytest.mark.parametrize("database", ["fused", "learnt"])
def test_queries_get_no_codes_that_were_made_from_both_their_views(scsl, database):
    splits = {"train": block("train"), "test": block("test"), "gallery": block("test")}
    row = {"bits": 4, "gamma": 0.01, "max_iter": 2, "database": database}
    write_config(
        {"kind": "arrays", **splits}, methods={"cmfh": row}, evaluation={"gallery": "train"}
    )
    scsl("train -c run.yaml")
    assert "test_image, test_text cannot be written" in scsl("embed -c run.yaml -o e.npz").err
    names = set(np.load("e.npz"))
    assert names >= {"train_image", "train_text", "test_image_query", "test_text_query"}
    assert not names & {"test_image", "test_text", "gallery_image", "gallery_text"}


def test_an_empty_id_is_still_a_field_in_trec_files(scsl, project):
    np.savez("f.npz", **project, ids=["", "a b", *(f"n{row}" for row in range(48))])
    scsl("train -c run.yaml --set dataset.source.test.ids=f.npz:ids")
    scsl("eval -c run.yaml --trec trec")
    assert len(trec_eval("scsl", "image->text", ["map"])) == 50


@pytest.mark.parametrize("command", ["embed -c run.yaml --output", "prepare -c run.yaml --export"])
def test_no_export_replaces_a_source_file(scsl, project, command):
    scsl("train -c run.yaml")
    before = Path("f.npz").read_bytes()
    assert "is a source of the dataset" in scsl.error(command, [Path("f.npz").absolute()])
    assert Path("f.npz").read_bytes() == before
    for _ in range(2):
        scsl(command, "other.npz")


def test_nor_while_another_source_file_is_missing(scsl, project):
    np.save("y.npy", project["y_test"])
    options = "-c run.yaml --set dataset.source.test.labels=y.npy"
    scsl("prepare", options)
    Path("y.npy").unlink()
    assert "is a source of the dataset" in scsl.error("prepare --export f.npz", options)
    for _ in range(2):
        scsl("prepare --export half.npz", options)
