import re
from math import inf
from pathlib import Path

import numpy as np
import pytest

from scsl_cli import load_model
from scsl_cli.experiments.search import Embedder
from tests.support.photos import write_photos
from tests.support.projects import documented_class, write_project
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


@pytest.fixture
def slow_galleries(monkeypatch):
    monkeypatch.setattr("scsl_cli.experiments.search.SLOW_SECONDS", 0)


def stored_galleries():
    return list(Path("runs/run/store/values").glob("*.h5"))


def test_a_stored_gallery_serves_only_its_own_fit_view_and_split(scsl, project, monkeypatch):
    queries = ["", "--from text", "--split train", "-m cca"]
    for ridge in (1, 1000):
        setting = f"-c run.yaml --set methods.scsl.ridge={ridge}"
        scsl("train", setting)
        found = []
        for seconds in (inf, 0, 0):  # embedded, then stored, then read
            monkeypatch.setattr("scsl_cli.experiments.search.SLOW_SECONDS", seconds)
            found.append([scsl.json("search --item 7", setting, query) for query in queries])
        assert found[0] == found[1] == found[2]
    assert len(stored_galleries()) == 7


def test_a_stored_gallery_is_read_unless_it_is_damaged(scsl, project, slow_galleries, monkeypatch):
    scsl("train -c run.yaml")
    expected = scsl.json("search -c run.yaml --item 7")
    (path,) = stored_galleries()
    path.write_bytes(path.read_bytes()[:-300])
    assert scsl.json("search -c run.yaml --item 7") == expected
    monkeypatch.setattr(Embedder, "embed_split", lambda *_: pytest.fail("embedded again"))
    assert scsl.json("search -c run.yaml --item 7") == expected


def test_the_gallery_of_a_users_class_is_not_stored(scsl, slow_galleries):
    Path("mine.py").write_text(documented_class())
    (name,) = re.findall(r"^class (\w+)", documented_class(), re.MULTILINE)
    write_project(methods={"mine": {"method": f"mine.py:{name}"}})
    scsl("train -c run.yaml --allow-code")
    assert scsl.json("search -c run.yaml --allow-code --item 7")["results"]
    assert not stored_galleries()


def test_only_the_searched_model_is_read(scsl, project):
    scsl("train -c run.yaml")
    expected = scsl.json("search -c run.yaml --item 7")
    for path in Path("runs/run").rglob("cca.h5"):
        path.write_bytes(b"damaged")
    assert scsl.json("search -c run.yaml --item 7") == expected
    assert "cca" in scsl.error("search -c run.yaml --item 7 -m cca")
