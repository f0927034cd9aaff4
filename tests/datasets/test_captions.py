"""Images with several captions each, in the lists that their publishers ship."""

import json
from pathlib import Path

import numpy as np
import pytest

from scsl_cli.common.errors import InputError
from scsl_cli.datasets.encoders import networks
from scsl_cli.datasets.formats.captions import read_captions
from scsl_cli.datasets.inspecting import survey
from tests.support.publishers import write_image, write_lines

SPLITS = ["train"] * 3 + ["restval", "val"] + ["test"] * 3
IMAGES = range(len(SPLITS))


def texts(image):
    return [f'"a word{image}, take {take}' for take in range(3)]


@pytest.fixture(autouse=True)
def lists(folder):
    for image in IMAGES:
        write_image(f"photos/p{image}.png", (20 * image, 0, 0))
    pairs = [(image, take, text) for image in IMAGES for take, text in enumerate(texts(image))]
    write_lines("token.txt", [f"p{image}.png#{take}\t{text}" for image, take, text in pairs])
    rows = [f'p{image}.png,"""{text[1:]}",{image % 2}' for image, _, text in pairs]
    write_lines("labelled.csv", ["image,caption,label", *rows])
    write_lines("plain.csv", ["image,caption", *(row[:-2] for row in rows)])
    coco = {
        "images": [{"id": image, "file_name": f"p{image}.png"} for image in IMAGES],
        "annotations": [{"image_id": image, "caption": text} for image, _, text in pairs[::-1]],
    }
    karpathy = [
        {
            "filepath": "photos",
            "filename": f"p{image}.png",
            "split": split,
            "sentences": [{"raw": text} for text in texts(image)],
        }
        for image, split in enumerate(SPLITS)
    ]
    Path("coco.json").write_text(json.dumps(coco))
    Path("karpathy.json").write_text(json.dumps({"images": karpathy}))


@pytest.mark.parametrize("file", ["token.txt", "plain.csv", "labelled.csv", "coco.json"])
def test_an_image_and_its_captions_are_one_item(build, mean_colours, file):
    dataset = build(**survey(Path(file))[1])
    assert len(mean_colours) == len(IMAGES)
    assert not set(dataset.train.details["images"]) & set(dataset.test.details["images"])
    assert dataset.label_names == (["0", "1"] if "label" in file else [])
    for split in (dataset.train, dataset.test):
        assert (len(split), len(split.side("image")), len(set(split.items))) == (12, 4, 4)
        for features, text in zip(
            np.asarray(split.views["image"]), split.details["texts"], strict=True
        ):
            assert text in texts(round((features[0] - features[1]) / 20))


def test_karpathys_splits_are_kept(build, mean_colours, caplog):
    dataset = build("files", captions="karpathy.json")
    assert sorted(set(dataset.train.ids)) == ["p0", "p1", "p2", "p3"]
    assert sorted(set(dataset.test.ids)) == ["p5", "p6", "p7"]
    assert "left out 3 of 24 rows: they are validation items" in caplog.text


def test_all_items_or_only_the_test_items_may_be_tested(build, mean_colours, monkeypatch):
    monkeypatch.setattr(networks, "sentence_network", lambda name: lambda x: np.ones((len(x), 3)))
    dataset = build("files", captions="karpathy.json", only_test=True, text="joint/model")
    assert (len(dataset.train), len(dataset.test), len(mean_colours)) == (0, 9, 3)
    dataset = build("files", captions="token.txt", split={"test": "all"}, text="joint/model")
    assert (len(dataset.train), len(dataset.test)) == (0, 24)
    with pytest.raises(InputError, match="learns its words from training items"):
        build("files", captions="token.txt", split={"test": "all"})


def test_missing_images_are_refused_or_skipped(build, mean_colours):
    Path("photos/p1.png").unlink()
    with pytest.raises(InputError, match=r"line 4: there is no image.*skip_missing"):
        build("files", captions="token.txt")
    dataset = build("files", captions="token.txt", skip_missing=True)
    assert len(dataset.train) + len(dataset.test) == 21


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("p0.png#0\tone\np0.png two\n", "line 2: .* is not IMAGE#NUMBER"),
        ('{"images": [{"id": 1}], "annotations": [{"image_id": 1}]}', "lacks 'caption'"),
        ('{"images": [], "annotations": [{"image_id": 1}]}', "unlisted image 1"),
        ('{"images": [', "cannot be read"),
        ("photo,words\np0.png,one\n", "needs a header row"),
        ('image\tcaption\np0.png\t"open\np1.png\tshut\n', "line 2: a cell does not end"),
    ],
)
def test_a_faulty_list_is_named(build, text, message):
    Path("list.txt").write_text(text)
    with pytest.raises(InputError, match=f"list.txt.*{message}"):
        build("files", captions="list.txt")


@pytest.mark.parametrize("separator", [",", ";", "\t", "|", " | ", " "])
@pytest.mark.parametrize("title", ["", "Images, with a caption\n\n", "# one image; its text\n"])
def test_the_header_shows_the_separator_whatever_the_captions_hold(folder, separator, title):
    texts = ["red; green; blue", "a,b,c", "x | y", "An image with text on it"]
    rows = [separator.join([f"{number}.jpg", f'"{text}"']) for number, text in enumerate(texts)]
    Path("list.csv").write_text(title + "\n".join([f"Image{separator}CAPTION", *rows]))
    found = [(one.image, one.text) for one in read_captions(Path("list.csv")).captions]
    assert found == [(f"{number}.jpg", text) for number, text in enumerate(texts)]
