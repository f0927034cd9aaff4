import numpy as np
import pytest

from scsl_cli import load_model
from tests.support.photos import write_photos
from tests.support.samples import cosines


def test_an_item_gets_the_nearest_of_the_other_view(scsl, project):
    scsl("train -c run.yaml")
    model, labels = load_model("runs/run/models/scsl.h5"), project["y_test"]
    scores = cosines(model.transform([project["x_test"], project["t_test"]]))[:, 7]
    hits, best = (
        scsl.json("search -c run.yaml --item 7 --from text -k 30")["results"],
        np.argsort(-scores)[:30],
    )
    assert [int(hit["id"]) for hit in hits] == best.tolist()
    assert [hit["score"] for hit in hits] == pytest.approx(scores[best], abs=1e-6)
    assert [hit["relevant"] for hit in hits] == (labels[best] @ labels[7] > 0).tolist()
    within = scsl.json("search -c run.yaml --item 7 --to image -k 999")["results"]
    assert len(within) == 49 and "7" not in [hit["id"] for hit in within]
    assert len(scsl.json("search -c run.yaml --item 7 --split train -k 999")["results"]) == 100


def test_free_text_with_ppr_shows_probabilities(scsl):
    scsl("train -m scsl -m ppr --set methods.ppr.landmarks=100 --set dataset.subset=single-label")
    found = scsl.json("search --text Sieben")
    assert found["score"] == "probability"
    assert all(
        hit["labels"] == ["seven"] and 0.5 < hit["score"] <= 1 for hit in found["results"][:5]
    )


def test_unknown_words_are_reported(scsl, mean_colours):
    write_photos()
    scsl("train -c run.yaml")
    outcome = scsl("search -c run.yaml -k 3 --text", ["Sunset, zzqq"])
    assert "left out: zzqq" in outcome.err and outcome.out.count(" red ") == 3
    assert "Did you mean sunset?" in scsl.error("search -c run.yaml --text sunsett")


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("", "give one query"),
        ("--item 999", "no item has the id 999"),
        ("--item 1 --to txt", "Did you mean text?"),
        ("--item 1 --split gallery", "no gallery split"),
        ("--text sky", "records no vocabulary"),
        ("--image f.npz", "records no image model"),
    ],
)
def test_bad_queries(scsl, project, query, message):
    scsl("train -c run.yaml")
    assert message in scsl.error("search -c run.yaml", query)
