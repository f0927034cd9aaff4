"""Raw images and tags. Most tests replace the network by the image's mean colour."""

import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from scsl_cli.datasets.encoders import networks
from tests.support.models import SMALL_IMAGE_MODEL, require_extract
from tests.support.photos import ROWS, write_items, write_photos
from tests.support.projects import write_config
from tests.support.samples import unit


@pytest.fixture
def photos(folder):
    write_photos()


def test_a_real_model_encodes_items_and_queries_alike(photos, scsl, prepare):
    require_extract()
    options = f"--set dataset.source.image={SMALL_IMAGE_MODEL} --set dataset.source.text=sentence"
    options += " --set dataset.allow=shared-items"  # the squares of one colour are one picture
    assert prepare(options).widths == {"image": 512, "text": 384}
    assert scsl.maps("train -c run.yaml", options)["scsl"]["average"] > 0.9
    image, tags, *_ = ROWS[-1]
    for query, view in ((["--image", f"photos/{image}"], "image"), (["--text", tags], "text")):
        raw = scsl.json("search -c run.yaml", options, query)["results"]
        stored = scsl.json(f"search -c run.yaml --item 35 --from {view}", options)["results"]
        assert [hit["score"] for hit in raw] == pytest.approx(
            [hit["score"] for hit in stored], abs=1e-4
        )


def test_a_model_that_is_not_one_is_named(photos, scsl):
    require_extract()
    assert "photos cannot be read" in scsl.error(
        "prepare -c run.yaml --set dataset.source.image=photos"
    )


def test_tfidf_is_fitted_on_the_training_texts(photos, mean_colours, prepare):
    found = np.asarray(prepare("--set dataset.source.text=tfidf").test.views["text"])
    texts = [tags for _, tags, *_ in ROWS]
    expected = TfidfVectorizer().fit(texts[:24]).transform(texts[24:]).toarray()
    assert unit(found) @ unit(found).T == pytest.approx(expected @ expected.T, abs=1e-6)


@pytest.mark.parametrize(
    "change",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(",", ";"),
        lambda text: text.replace(",", "\t").replace("\n", "\t\n\t\t\n"),
        lambda text: "My photos,,,\n\n" + text.replace(",", " , "),
        lambda text: text.replace("image,tags,labels,split", "Path,CAPTION,Label,Split").replace(
            "test", "Test"
        ),
        lambda text: text.replace("images/", "images\\"),
    ],
)
def test_the_list_as_people_save_it(photos, mean_colours, prepare, change):
    clean, path = prepare().fingerprint, Path("photos/items.csv")
    path.write_bytes(change(path.read_text()).encode())
    assert prepare().fingerprint == clean


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (("gone.png", "sun", "red", "test"), "line 38: there is no image"),
        ((ROWS[0][0], "sun", "red", "tset"), "line 38: 'tset' is no split"),
        ((ROWS[0][0], "sun", "green", "train"), "other labels on line 38 than on line 2"),
        ((ROWS[0][0], "sun,fire", "red", "test"), "line 38: 5 cells"),
    ],
)
def test_a_bad_row_is_named(photos, mean_colours, scsl, row, message):
    write_items([*ROWS, row])
    assert message in scsl.error("prepare -c run.yaml")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("text={kind: sentence, max_words: 9}", "text.max_words has no effect"),
        ("text={kind: tfidf, model: a/b}", "text.model has no effect"),
        ("captions=other.csv", "two lists, csv: photos/items.csv and captions: other.csv"),
    ],
)
def test_a_key_without_effect_is_refused(photos, mean_colours, scsl, keys, message):
    assert message in scsl.error("prepare -c run.yaml --set", [f"dataset.source.{keys}"])


def test_a_row_with_a_wrong_path_does_not_leave_the_old_dataset_in_use(photos, mean_colours, scsl):
    scsl("prepare -c run.yaml")
    write_items([*ROWS[3:], ("gone.png", "sun", "red", "test")])
    assert "line 35: there is no image" in scsl.error("train -c run.yaml")
    scsl("train -c run.yaml --data data/run.h5")


def test_other_data_does_not_stand_in_for_a_list_that_is_missing(project, scsl):
    scsl("prepare -c run.yaml")
    write_config({"kind": "files", "csv": "mistyped.csv"})
    message = scsl.error("train -c run.yaml")
    assert "mistyped.csv does not exist" in message and "--data data/run.h5" in message


def test_an_unreadable_image_is_named_and_finished_batches_are_kept(photos, mean_colours, scsl):
    last = Path("photos", ROWS[-1][0])
    whole = last.read_bytes()
    last.write_bytes(whole[:60])
    assert f"{last} cannot be read as an image" in scsl.error("prepare -c run.yaml")
    last.write_bytes(whole)
    mean_colours.clear()
    scsl("prepare -c run.yaml")
    assert len(mean_colours) == len(ROWS) % 16


def test_without_the_extra_the_message_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(ValueError, match=r"pip install \"\.\[extract\]\""):
        networks.image_network(SMALL_IMAGE_MODEL)
