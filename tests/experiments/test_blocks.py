"""`evaluation.blocks`, against each block ranked by itself in NumPy."""

from pathlib import Path

import numpy as np
import pytest
import pytrec_eval

from scsl_cli.results.significance import Sample
from scsl_cli.retrieval.metrics import Metric
from tests.support.literal_metrics import average_precision, first_rank
from tests.support.projects import write_config, write_project
from tests.support.samples import unit

ITEMS, BLOCKS = 62, 4
METRICS = {
    "map": lambda lists: np.mean([average_precision(grades) for grades in lists]),
    "hit@1": lambda lists: np.mean([grades[0] for grades in lists]),
    "median-rank": lambda lists: np.floor(np.median([first_rank(grades) for grades in lists])),
}


@pytest.fixture
def ranked(folder):
    """A config of images with 1 to 6 shuffled captions. Gives each block's ranked lists."""
    random = np.random.default_rng(0)
    ids = random.permutation(ITEMS)
    owners = random.permutation(np.repeat(np.arange(ITEMS), 1 + np.arange(ITEMS) // 11))
    image = random.normal(size=(ITEMS, 6))
    text = image[owners] + random.normal(0, 1.5, (len(owners), 6))
    np.savez("f.npz", image=image, text=text, a=ids, b=ids[owners])
    views = {"image": "f.npz:image", "text": "f.npz:text"}
    write_config(
        {
            "kind": "arrays",
            "test": {"views": views, "ids": {"image": "f.npz:a", "text": "f.npz:b"}},
        },
        methods=["identity"],
        evaluation={"blocks": BLOCKS, "metrics": list(METRICS)},
    )
    lists = {"image->text": [], "text->image": []}
    for items in np.array_split(np.arange(ITEMS), BLOCKS):
        own = np.isin(owners, items)
        cosines, hits = unit(image[items]) @ unit(text[own]).T, items[:, None] == owners[own]
        lists["image->text"].append(np.take_along_axis(hits, np.argsort(-cosines), 1))
        lists["text->image"].append(np.take_along_axis(hits.T, np.argsort(-cosines.T), 1))
    return lists


def test_each_score_is_the_mean_over_the_blocks(scsl, ranked):
    found = scsl.json("train -c run")
    (row,) = found["results"]
    for direction, blocks in ranked.items():
        for name, metric in METRICS.items():
            value = ({"map": row["map"]} | row["metrics"])[name][direction]
            assert value == pytest.approx(np.mean(list(map(metric, blocks))))
            low, high = row["intervals"][name][direction]
            assert low <= value <= high
        chance = np.mean([grades.mean() for grades in blocks])
        assert found["chance_metrics"]["hit@1"][direction] == pytest.approx(chance)
    assert "own block of 15 or 16 consecutive test items" in scsl("eval -c run").out
    assert found["blocks"] == BLOCKS and ",blocks" in scsl("eval -c run -f csv").out


def test_trec_files_hold_the_rankings_within_the_blocks(scsl, ranked):
    scsl("train -c run")
    scsl("eval -c run --trec trec")
    qrels = pytrec_eval.parse_qrel(Path("trec/image-to-text.qrels").read_text().splitlines())
    run = pytrec_eval.parse_run(Path("trec/identity.image-to-text.run").read_text().splitlines())
    found = pytrec_eval.RelevanceEvaluator(qrels, {"map"}).evaluate(run)
    expected = [average_precision(g) for block in ranked["image->text"] for g in block]
    assert [query["map"] for query in found.values()] == pytest.approx(expected)


def test_labels_and_curves_are_those_of_each_block_alone(scsl):
    arrays = write_project()
    metrics = "--set evaluation.metrics=map,per-label,pr-curve"
    metrics += " --set evaluation.directions=image->text,image->image"
    scsl("train -c run")
    whole = scsl.rows("eval -c run --set evaluation.blocks=2", metrics)
    halves = []
    for rows in (slice(25), slice(25, 50)):
        np.savez("f.npz", **{k: v[rows] if "test" in k else v for k, v in arrays.items()})
        halves.append(scsl.rows("train -c run --set output=half", metrics)["cca"])
    for direction in ("image->text", "image->image"):
        mean = np.mean([half["map"][direction] for half in halves])
        assert whole["cca"]["map"][direction] == pytest.approx(mean)
        curves = [half["metrics"]["pr-curve"][direction] for half in halves]
        assert whole["cca"]["metrics"]["pr-curve"][direction] == pytest.approx(np.mean(curves, 0))
        for label, value in whole["cca"]["metrics"]["per-label"][direction].items():
            own = [half["metrics"]["per-label"][direction][label] for half in halves]
            assert value == pytest.approx(np.mean(own))


def test_a_block_with_more_queries_weighs_no_more_in_intervals_and_tests():
    scores = np.array([1, 1, 1, 1, np.nan, 0, 0.0])
    blocks = {"a->b": [np.arange(5), np.arange(5, 7)]}
    sample = Sample({"a->b": np.array([0, 0, 0, 1, 1, 2, 3])}, 4, ["a->b"], blocks)
    assert sample.by_item([{"a->b": {"map": scores}}], Metric("map"))["a->b"].mean() == 0.5


def test_other_blocks_are_another_protocol(scsl):
    write_project(published={"relevance": "any", "map": {"cca": {"average": 0.5}}})
    Path("whole.json").write_text(scsl("train -c run -f json").out)
    blocks = "--set evaluation.blocks=2"
    assert "difference" not in scsl.rows("train -c run -m cca", blocks)["cca"]
    assert list(scsl.rows("eval -c run")) == ["cca"]
    refused = scsl("train -c run --check 1 --against whole.json", blocks, status=2)
    assert "in 2 blocks" in refused.err
    on_folds = "sweep dim -c run -m cca --values 2 --on folds"
    assert scsl.json(on_folds, blocks) == scsl.json(on_folds)


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("blocks=26", "50 test items have the view image, too few for two in each of 26"),
        ("blocks=2 --set evaluation.gallery=train", "these search the train split"),
        ("blocks=0", "evaluation.blocks"),
    ],
)
def test_blocks_that_cannot_be_made_are_refused(scsl, project, option, message):
    assert message in scsl.error(f"train -c run --set evaluation.{option}")
